import pytest
import yaml

from gaslight_eval.benchmark import releases
from gaslight_eval.errors import GaslightError
from tests.factories.datasets import freeze_sample_release


def test_freeze_release_updates_citation_file(sample_release, empty_checkout):
    newer_release = freeze_sample_release("v1.1", "Fine?")
    citation = yaml.safe_load((empty_checkout / "CITATION.cff").read_bytes())
    assert (citation["version"], citation["date-released"]) == ("v1.1", "2030-05-17")
    assert citation["identifiers"][0]["value"] == newer_release.manifest.sha256


@pytest.mark.parametrize(
    ("version", "message"),
    [("v1.0", "never overwritten"), ("v0.9", "before the newest"), ("1.1", "vX.Y"), ("v1.01", "vX.Y")],
)
def test_freeze_command_rejects_existing_earlier_or_malformed_version(sample_release, cli, version, message):
    result = cli("freeze", version)
    assert (result.exit_code, releases.list_versions()) == (1, ["v1.0"])
    assert message in result.output


def test_freeze_release_leaves_no_files_on_failure(empty_checkout, monkeypatch):
    def raise_disk_full(directory):
        raise OSError("No space left on device")

    monkeypatch.setattr("gaslight_eval.benchmark.publishing.freeze.write_checksums", raise_disk_full)
    with pytest.raises(GaslightError, match="No space"):
        freeze_sample_release("v1.0")
    assert [path.name for path in releases.RELEASES_DIRECTORY.iterdir()] == ["releases.toml"]


def test_freeze_release_requires_checkout(empty_checkout):
    (empty_checkout / "pyproject.toml").unlink()
    with pytest.raises(GaslightError, match="from a clone"):
        freeze_sample_release("v1.0")
