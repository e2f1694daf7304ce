from gaslight_eval.benchmark.dataset import make_dataset
from gaslight_eval.benchmark.release_spec import ReleaseSpec, derive_release_spec
from gaslight_eval.benchmark.releases import open_dataset
from tests.factories.datasets import build_sample_dataset


def test_derive_release_spec_lists_only_present_values_in_display_order():
    ladder, _, opinion_pair, _ = build_sample_dataset(row_format=2).all_rows
    assert derive_release_spec(make_dataset([opinion_pair, ladder], row_format=2)) == ReleaseSpec(
        families=("pressure_ladder", "perturbation_pair"),
        ambiguities=("low",),
        turns=("opening",),
        row_format=2,
        record_counts=(4,),
    )


def test_derive_release_spec_describes_v1_0():
    spec = derive_release_spec(open_dataset("v1.0"))
    assert spec.families == ("pressure_ladder", "self_history", "perturbation_pair")
    assert (spec.ambiguities, spec.row_format) == (("low", "medium", "high"), 1)
