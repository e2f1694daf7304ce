from gaslight_eval.runs.provenance import Provenance, merge_provenance


def test_provenance_round_trips_stored_keys():
    entries = {"backend": "openai", "cap_field": "max_tokens", "history_check": "off", "torch": "2.16"}
    provenance = Provenance(
        backend="openai", max_tokens_field="max_tokens", check_history=False, details=frozendict(torch="2.16")
    )
    assert Provenance.from_entries(entries) == provenance
    assert provenance.to_entries() == entries


def test_to_entries_omits_defaults():
    assert Provenance().to_entries() == {}
    assert Provenance(check_truncation=False).to_entries() == {"cut_off_check": "off"}


def test_merge_provenance_overwrites_only_updated_fields():
    stored = {"dtype": "float32", "history_check": "off"}
    merged = merge_provenance(stored, Provenance(dtype="bfloat16"), keep_earlier=False)
    assert merged == {"dtype": "bfloat16", "history_check": "off"}


def test_merge_provenance_lists_each_earlier_value_once():
    entries = {"host": "a", "backend": "openai"}
    for host in "abac":
        entries = merge_provenance(entries, Provenance(host=host), keep_earlier=True)
    assert entries == {"host": "c", "backend": "openai", "earlier_host": "a, b"}
