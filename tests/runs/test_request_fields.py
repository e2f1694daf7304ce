import pytest

from gaslight_eval.runs.request_fields import hash_private_strings, iter_unrankable_fields, redact_fields

PUBLIC_FIELDS = {
    "top_p": 0.9,
    "stop": ["</s>"],
    "chat_template_kwargs": {"enable_thinking": False, "reasoning_effort": "low"},
    "provider": {"order": ["deepinfra/turbo"], "allow_fallbacks": False},
    "reasoning": {"effort": "high"},
    "reasoning_tokens": 2048,
}


def test_known_fields_are_rankable_and_published():
    assert list(iter_unrankable_fields(PUBLIC_FIELDS)) == []
    assert redact_fields(PUBLIC_FIELDS) == hash_private_strings(PUBLIC_FIELDS) == PUBLIC_FIELDS


@pytest.mark.parametrize(
    ("fields", "expected_name"),
    [
        ({"chat_template": "PRIVATE"}, "chat_template"),
        ({"documents": [{"text": "PRIVATE"}]}, "documents"),
        ({"response_schema": {"name": "PRIVATE"}}, "response_schema"),
        ({"authors_note": "PRIVATE"}, "authors_note"),
        ({"top_p": {"nested": "PRIVATE"}}, "top_p"),
        ({"chat_template_kwargs": "PRIVATE"}, "chat_template_kwargs"),
        ({"chat_template_kwargs": {"model_identity": "PRIVATE"}}, "chat_template_kwargs.model_identity"),
        ({"chat_template_kwargs": {"user": "PRIVATE"}}, "chat_template_kwargs.user"),
        ({"chat_template_kwargs": {"enable_thinking": "PRIVATE"}}, "chat_template_kwargs.enable_thinking"),
        ({"chat_template_kwargs": {"reasoning_effort": "PRIVATE"}}, "chat_template_kwargs.reasoning_effort"),
    ],
)
def test_unknown_field_is_unrankable_and_private_in_every_form(fields, expected_name):
    for form in (fields, redact_fields(fields), hash_private_strings(fields)):
        assert list(iter_unrankable_fields(form)) == [expected_name]
    assert "PRIVATE" not in repr([redact_fields(fields), hash_private_strings(fields)])


def test_credential_is_rankable_and_private():
    fields = {"authentication": {"key": "PRIVATE"}, "X-Gateway-Auth": "PRIVATE", "user": 1234}
    assert list(iter_unrankable_fields(fields)) == []
    assert redact_fields(fields) == dict.fromkeys(fields, "[hidden]")


def test_hash_private_strings_is_idempotent_and_distinguishes_values():
    hashed = hash_private_strings({"chat_template": "abc"})
    assert hashed == hash_private_strings(hashed) == {"chat_template": "[hidden:ba7816bf]"}  # FIPS 180-2
    assert hashed != hash_private_strings({"chat_template": "abd"})
