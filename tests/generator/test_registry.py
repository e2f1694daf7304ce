import pytest
from msgspec import Struct

from gaslight_eval.errors import GaslightError
from gaslight_eval.generator import registry


class Town(Struct):
    name: str


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('towns = [{name = "Ely}]', "line 1|end of document"),
        ('twons = [{name = "Ely"}]', "missing array `towns`"),
        ('towns = [{nmae = "Ely"}]', "missing required field `name`"),
    ],
)
def test_load_facts_reports_file_and_cause_of_invalid_table(tmp_path, monkeypatch, text, cause):
    monkeypatch.setattr(registry, "FACTS_DIRECTORY", tmp_path)
    (tmp_path / "fens.toml").write_text(text, encoding="utf-8")
    with pytest.raises(GaslightError, match=rf"fens\.toml: .*({cause})"):
        registry.load_facts("fens", "towns", Town)
