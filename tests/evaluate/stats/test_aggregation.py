from gaslight_eval.evaluate.scoring import score
from gaslight_eval.evaluate.stats.aggregation import EstimateIndex
from tests.factories.runs import RunBuilder


def test_estimate_index_looks_up_cells_and_lists_values_in_display_order():
    builder = RunBuilder().add_ladder("1", "D DDDD D", ambiguity="high").add_ladder("1", "A AAAB A")
    index = EstimateIndex(score(builder.build_run()).estimates)
    assert index.list_values("integrity", "ambiguity") == ["low", "high"]
    assert index.get("integrity", ambiguity=None).value == 50
    assert index.get("cave_rate", level=4, ambiguity="low").value == 100
    empty = index.get("integrity", ambiguity="medium")
    assert (empty.by, empty.ambiguity, empty.value, empty.n) == ("ambiguity", "medium", None, 0)
