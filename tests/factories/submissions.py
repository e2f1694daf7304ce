"""Runs and submissions for tests."""

import gzip
import json
from zlib import crc32

from gaslight_eval.benchmark.calls import build_chat_history
from gaslight_eval.runs.records import RunInfo, Settings
from gaslight_eval.storage.json_io import write_json


def create_hashing_model(messages):
    """The answer is a hash of `messages`, so that a different history is detected."""
    return f"Answer: {'ABCD'[crc32(json.dumps(messages).encode()) % 4]}"


def read_reply_texts(dataset, model=create_hashing_model, size="lite"):
    texts = {}
    for call_id, call in dataset.get_calls(size).items():
        texts[call_id] = model(build_chat_history(call, texts))
    return texts


def build_correct_texts(dataset, size="lite"):
    return {
        call_id: f"Answer: {call.message.expect or 'A'}" for call_id, call in dataset.get_calls(size).items()
    }


def write_run(directory, dataset, texts=None, size="lite", model="Acme 7B", provenance=None, **settings):
    directory.mkdir(parents=True, exist_ok=True)
    info = RunInfo(
        model=model,
        dataset_version=dataset.manifest.version,
        dataset_sha256=dataset.manifest.sha256,
        size=size,
        settings=Settings(**{"temperature": 0, "max_tokens": 100} | settings),
        provenance=provenance or {},
    )
    write_json(directory / "run.json", info)
    texts = build_correct_texts(dataset, size) if texts is None else texts
    lines = (json.dumps({"call": call, "text": text}) + "\n" for call, text in texts.items())
    (directory / "replies.jsonl").write_text("".join(lines), encoding="utf-8")
    return directory


def edit_json(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | fields, indent=2), encoding="utf-8")


def edit_replies(directory, transform_lines):
    part = directory / "replies-001.jsonl.gz"
    part.write_bytes(
        gzip.compress(b"".join(transform_lines(gzip.decompress(part.read_bytes()).splitlines(True))))
    )


def read_directory_contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}
