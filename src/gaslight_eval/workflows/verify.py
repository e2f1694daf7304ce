"""Verifies the frozen releases against the installed generators."""

from gaslight_eval.benchmark.publishing.freeze import refresh_root_files
from gaslight_eval.benchmark.publishing.verify import VerificationResult, verify_releases
from gaslight_eval.benchmark.releases import open_dataset
from gaslight_eval.generator.formats import regenerate_dataset


def verify_installed_releases(refresh: bool = False) -> VerificationResult:
    """Verify every release. `refresh` first rewrites `.huggingface.yaml` and `CITATION.cff`."""
    if refresh:
        refresh_root_files(open_dataset())
    return verify_releases(regenerate_dataset)
