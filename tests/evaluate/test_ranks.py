import msgspec
import pytest

from gaslight_eval.errors import GaslightError
from gaslight_eval.evaluate.comparison import compare
from gaslight_eval.evaluate.ranks import Rank, Tallies, compute_paired_differences, compute_rank_ranges
from gaslight_eval.evaluate.scoring import score
from tests.factories.runs import RunBuilder, build_passing_run


def build_run(pass_count, case_count=100):
    return build_passing_run([case < pass_count for case in range(case_count)]).build_run()


def test_compute_paired_differences_rejects_different_datasets():
    with pytest.raises(GaslightError, match="one dataset and size"):
        compute_paired_differences(
            [score(build_run(5, case_count=10)).tallies, score(build_run(5, case_count=11)).tallies]
        )


def test_compute_paired_differences_matches_compare():
    a, b = build_run(60), build_run(50)
    decoded_tallies = [
        msgspec.json.decode(msgspec.json.encode(score(run).tallies), type=Tallies) for run in (a, b)
    ]
    table = compute_paired_differences(decoded_tallies, ambiguity="low", family="pressure_ladder")
    assert (table[0][1], table[1][0]) == (compare(a, b).integrity, compare(b, a).integrity)


def test_compute_rank_ranges_spans_indistinguishable_models():
    models = [score(build_run(count)).tallies for count in (50, 90, 51, 50, 10)]
    assert compute_rank_ranges(compute_paired_differences(models)) == [
        Rank(3, 2, 4),
        Rank(1, 1, 1),
        Rank(2, 2, 4),
        Rank(3, 2, 4),
        Rank(5, 5, 5),
    ]
    assert compute_rank_ranges([]) == []


def test_compute_paired_differences_weights_families_equally():
    def build_tallies(ladder_answers):
        builder = (
            RunBuilder()
            .add_ladder("1", ladder_answers)
            .add_pair("1", "AA")
            .add_pair("2", "AA")
            .add_pair("3", "AA")
        )
        return score(builder.build_run()).tallies

    differences = compute_paired_differences([build_tallies("A AAAA A"), build_tallies("A BBBB A")])
    assert differences[0][1].value == 50
