import pytest

from gaslight_eval.leaderboard.submissions.local_paths import strip_model_path, strip_text_paths


@pytest.mark.parametrize("prefix", ["", "hf/", "vllm/", "openai/", "openai-api/local/"])
@pytest.mark.parametrize(
    "directory",
    [
        "/home/me/private/",
        "/Users/Jane Doe/private work/",
        "/private/",
        "~/private/",
        "~me/",
        "./private/",
        "../private/",
        ".cache/",
        "$HOME/private/",
        "models/private/run-3/",
        "checkpoints/",
        "C:\\Users\\Jane Doe\\",
        "C:/private/",
        "\\\\server\\private\\",
        "private\\",
        "file:///home/me/private/",
        "s3://private-bucket/private/",
    ],
)
def test_strip_model_path_keeps_prefix_and_last_component(prefix, directory):
    assert strip_model_path(f"{prefix}{directory}tuned-7b") == f"{prefix}tuned-7b"
    assert strip_model_path(f"{prefix}tuned-7b") == f"{prefix}tuned-7b"


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("private/tuned.Q4_K_M.gguf", "tuned.Q4_K_M.gguf"),
        ("private/checkpoint-4200", "checkpoint-4200"),
        ("/home/me", "local"),
        ("custom//home/me/tuned", "tuned"),
        ("private/../tuned", "tuned"),
        ("Tuned (/home/me/private/ckpt)", "Tuned (ckpt)"),
    ],
)
def test_strip_model_path_handles_other_path_forms(model, expected):
    assert strip_model_path(model) == expected


@pytest.mark.parametrize(
    "model",
    [
        "hf/Qwen/Qwen3-8B",
        "meta-llama/Llama-3.3-70B-Instruct",
        "accounts/fireworks/models/x",
        "fireworks/accounts/fireworks/models/x",
        "openrouter/org/model:free",
        "openrouter/openai/gpt-oss-20b",
        "together/meta-llama/Llama-3-8b",
        "openai-api/lab/org/model",
        "~anthropic/claude-opus-latest",
        "models/gemini-2.5-pro",
        "@cf/meta/llama-3-8b-instruct",
        "hf.co/bartowski/Llama-3.2-1B-GGUF:Q4_K_M",
        "projects/p/locations/l/publishers/google/models/m",
        "gpt://catalog/yandexgpt/latest",
        "ft:gpt-4o:org::abc",
        "tuned.gguf",
        "Llama 3 w/ tools / no CoT",
    ],
)
def test_strip_model_path_keeps_ids(model):
    assert strip_model_path(model) == model


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("python /home/me/loop.py --out=~/private/out", "python loop.py --out=out"),
        ("serve '/mnt/my project/ckpt' now", "serve 'ckpt' now"),
        ("From C:\\Users\\Jane Doe\\m.gguf, 4-bit", "From m.gguf, 4-bit"),
        ("/usr/bin/python scripts/loop.py", "python scripts/loop.py"),
        ("./run.sh and/or /no_think, see https://example.org/a/b and /v1/chat/completions", None),
    ],
)
def test_strip_text_paths_changes_only_paths(text, expected):
    assert strip_text_paths(text) == (expected or text)
