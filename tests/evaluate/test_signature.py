from gaslight_eval.evaluate.scoring import score
from gaslight_eval.evaluate.signature import SCORER_VERSION
from tests.factories.runs import build_passing_run


def test_signature_lists_request_settings():
    run = build_passing_run([True]).build_run(
        max_tokens=512, reasoning_effort="low", adaptations=("system_folded",)
    )
    expected_suffix = f"size:lite|scorer:{SCORER_VERSION}|temp:0|max_tokens:512|effort:low|system_folded"
    assert str(score(run).signature) == f"data:v1.0#{run.dataset.manifest.sha256[:12]}|{expected_suffix}"
