"""Reads run directories, submissions and replies files, and checks them against their dataset."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import ValidationError, convert, field
from msgspec.structs import astuple, replace

from gaslight_eval.benchmark.calls import MAX_EPOCHS, QualifiedIds, split_epoch
from gaslight_eval.benchmark.dataset import UNRELEASED, Dataset, Manifest
from gaslight_eval.benchmark.releases import list_versions, open_dataset, resolve_dataset
from gaslight_eval.benchmark.schema import SIZES, Size
from gaslight_eval.errors import ErrorHandler, FileError, Parameter, raise_error
from gaslight_eval.runs.abridgement import abridge_reply
from gaslight_eval.runs.call_selection import select_calls
from gaslight_eval.runs.finish_reasons import STANDARD_FINISH_REASONS, FinishReason, normalize_finish_reason
from gaslight_eval.runs.records import (
    REPLIES_FILENAME,
    RUN_INFO_FILENAME,
    LazyReplies,
    Reply,
    Run,
    RunInfo,
    get_abridged_replies,
)
from gaslight_eval.runs.reply_faults import mark_truncated_replies
from gaslight_eval.runs.scope import DEFAULT_SCOPE, Scope, infer_scope
from gaslight_eval.storage.json_io import (
    JSON_DECODE_ERRORS,
    TRUNCATED_RECORD,
    create_line_decoder,
    read_json,
    read_jsonl,
)
from gaslight_eval.storage.line_store import LineStore
from gaslight_eval.storage.tables import TableReader, is_json_lines

UNKNOWN_CALL_ID = "unknown_call_id"
DUPLICATE_CALL_ID = "duplicate_call_id"
_REPLY_FIELD_COUNT = len(Reply.__struct_fields__)


class _ReplyLine(Reply, frozen=True, gc=False):
    """A reply with other APIs' names for `finish_reason`. They are untyped: vLLM's may be a token id."""

    stop_reason: object = None  # Anthropic, Inspect
    done_reason: object = None  # Ollama
    bedrock_reason: object = field(default=None, name="stopReason")
    gemini_reason: object = field(default=None, name="finishReason")

    def convert_to_reply(self) -> Reply:
        reply = Reply(*astuple(self)[:_REPLY_FIELD_COUNT])
        alias = self.stop_reason or self.done_reason or self.bedrock_reason or self.gemini_reason
        return (
            replace(reply, finish_reason=alias)
            if isinstance(alias, str) and not self.finish_reason
            else reply
        )


_decode_reply_line = create_line_decoder(Reply, lenient=True)


def abridge_current_line(reply: Reply, store: LineStore) -> Reply:
    """Apply `abridge_reply` to `reply`, which was decoded from the line that `store` last yielded."""

    def create_loader() -> Callable[[], Reply]:
        return partial(_load_reply, store, *store.keep_line(), reply.call)

    return abridge_reply(reply, create_loader)


def _load_reply(store: LineStore, offset: int, length: int, call_id: str) -> Reply:
    with suppress(*JSON_DECODE_ERRORS):
        if (reply := _decode_reply_line(store.read_line(offset, length))).call == call_id:
            return reply
    raise FileError(store.path, f"was modified after it was read: call {call_id} has moved; read it again")


def list_reply_files(path: Path) -> list[Path]:
    """`path` if it is a file, else the directory's `replies.jsonl` and its gzipped parts."""
    if not path.is_dir():
        return [path]
    return sorted([*path.glob(REPLIES_FILENAME), *path.glob("replies*.jsonl.gz")])


def find_run_info_path(path: Path) -> Path | None:
    """The `run.json` of a run directory or of its journal. Any other replies file is bare."""
    if not path.is_dir() and path.name != REPLIES_FILENAME:
        return None
    run_info_path = (path if path.is_dir() else path.parent) / RUN_INFO_FILENAME
    return run_info_path if run_info_path.is_file() else None


def infer_smallest_size(call_ids: Set[str], dataset: Dataset) -> Size:
    """The smallest size of `dataset` that contains all of `call_ids`."""
    base_ids = {split_epoch(call_id)[0] for call_id in call_ids}
    return next(size for size in SIZES if base_ids <= dataset.get_calls(size).keys())


def restrict_run_to_size(
    size: Size,
    dataset: Dataset,
    replies: Mapping[str, Reply],
    info: RunInfo | None,
    path: Path | None,
    scope: Scope | None = None,
) -> Run:
    """A run of `size` and `scope` (default: that in `info`), without the `replies` outside them."""
    calls = select_calls(dataset, size, scope=scope or (info.get_scope() if info else DEFAULT_SCOPE))
    filtered_replies = {
        call_id: reply for call_id, reply in get_abridged_replies(replies).items() if call_id in calls
    }
    # Unfiltered `replies` may be marked already, which saves `Run` a pass over their text.
    selected_replies = replies if len(filtered_replies) == len(replies) else filtered_replies
    return Run(dataset, size, selected_replies, info, path, scope_override=scope)


def restrict_run(run: Run, size: Size | None = None, scope: Scope | None = None) -> Run:
    """The part of `run` in `size` and `scope`, which default to its own."""
    restricted = restrict_run_to_size(
        size or run.size, run.dataset, run.replies, run.info, run.path, scope or run.scope_override
    )
    return replace(restricted, size_inferred=run.size_inferred and not size)


def _iter_table_records(path: Path, on_error: ErrorHandler) -> Iterator[tuple[int, _ReplyLine]]:
    """Yield the replies of a JSON array, or of a CSV, Excel or Parquet file."""
    for line_number, record in TableReader(path, {"call"}, on_error).read_records():
        # An empty cell is a missing value, and a spreadsheet stores a reply such as 42 as a number.
        fields = {name: value for name, value in record.items() if name == "text" or value not in ("", None)}
        if isinstance(fields.get("text"), int | float):
            fields["text"] = str(fields["text"])
        try:
            yield line_number, convert(fields, _ReplyLine, strict=False)
        except ValidationError as error:
            on_error(FileError(path, str(error), line_number))


def iter_replies(
    path: Path, on_error: ErrorHandler = raise_error, skip_truncated: bool = False, abridge: bool = False
) -> Iterator[tuple[int, Reply]]:
    """Yield the line number and reply of each line in `path`, with `finish_reason` normalized.

    With `abridge`, a reply that has long reasoning is an `AbridgedReply`.
    """

    def add_resume_hint(error: FileError) -> None:
        if error.code == TRUNCATED_RECORD and find_run_info_path(path):
            message = t"{error.cause}; resuming the run with the same command repairs it"
            error = FileError(path, message, error.line, error.code)
        on_error(error)

    store = LineStore(path)
    if is_json_lines(path):
        records = read_jsonl(
            path,
            _ReplyLine,
            add_resume_hint,
            skip_truncated=skip_truncated,
            lenient=True,
            lines=store.iter_lines(),
        )
    else:
        # A table has no line from which to reload long reasoning.
        records, abridge = _iter_table_records(path, on_error), False
    for line_number, line in records:
        reply = line.convert_to_reply()
        if reply.finish_reason not in STANDARD_FINISH_REASONS:
            if (finish_reason := normalize_finish_reason(reply.finish_reason)) == FinishReason.ERROR:
                message = (
                    f"finish_reason {reply.finish_reason!r:.40} means that the call failed; "
                    "remove this line and the later turns of its conversation, then rerun those calls"
                )
                on_error(FileError(path, message, line_number))
                continue
            reply = replace(reply, finish_reason=finish_reason)
        yield line_number, abridge_current_line(reply, store) if abridge else reply


def iter_valid_replies(
    paths: Iterable[Path],
    valid_ids: Container[str] | None = None,
    on_error: ErrorHandler = raise_error,
    skip_truncated: bool = False,
    abridge: bool = False,
) -> Iterator[Reply]:
    """Yield the replies in `paths`. A duplicate call id, or one not in `valid_ids`, goes to `on_error`.

    `valid_ids=None` accepts any id. `skip_truncated` ignores an incomplete last line.
    """
    first_locations: dict[str, tuple[Path, int]] = {}
    for path in paths:
        for line_number, reply in iter_replies(path, on_error, skip_truncated, abridge):
            if valid_ids is not None and reply.call not in valid_ids:
                message = f"call {reply.call[:40]!r} is not in this run's dataset"
                on_error(FileError(path, message, line_number, UNKNOWN_CALL_ID))
            elif reply.call in first_locations:
                first_path, first_line = first_locations[reply.call]
                message = f"call {reply.call} is repeated (first at {first_path.name}:{first_line})"
                on_error(FileError(path, message, line_number, DUPLICATE_CALL_ID))
            else:
                first_locations[reply.call] = path, line_number
                yield reply


def get_epoch_limit(info: RunInfo | None) -> int:
    """The number of epochs that the replies of a run with `info` may have. A bare file has no `info`."""
    return info.get_scope().epochs if info else MAX_EPOCHS


def read_replies(
    path: Path, dataset: Dataset, on_error: ErrorHandler = raise_error, epochs: int = 1
) -> LazyReplies:
    """The replies to at most `epochs` epochs of `dataset` in the file or directory `path`, by call id."""

    def add_dataset_hint(error: FileError) -> None:
        if error.code == UNKNOWN_CALL_ID:
            hint = t"if the replies are to another dataset, specify it with {Parameter('dataset')}"
            message = t"{error.cause} ({dataset.manifest.version}); {hint}"
            error = FileError(error.path, message, error.line, error.code)
        on_error(error)

    valid_ids = QualifiedIds(dataset.get_calls(), epochs)
    replies = iter_valid_replies(list_reply_files(path), valid_ids, add_dataset_hint, abridge=True)
    return LazyReplies({reply.call: reply for reply in replies})


def check_dataset_hash(
    info: RunInfo, manifest: Manifest, run_info_path: Path, on_error: ErrorHandler = raise_error
) -> None:
    """Call `on_error` unless `info`, read from `run_info_path`, records the hash in `manifest`."""
    if info.dataset_sha256 != manifest.sha256:
        message = (
            f"the dataset's hash does not match: the run records {info.dataset_version[:20]!r} with "
            f"{info.dataset_sha256[:64]!r}, but {manifest.version} has {manifest.sha256!r}"
        )
        on_error(FileError(run_info_path, message))


def _open_run_dataset(info: RunInfo, run_info_path: Path, name: str | Path | None) -> Dataset:
    if not name and info.dataset_version == UNRELEASED:
        message = t"this run used an unreleased dataset; specify its directory with {Parameter('dataset')}"
        raise FileError(run_info_path, message)
    dataset = resolve_dataset(name) if name else open_dataset(info.dataset_version)
    check_dataset_hash(info, dataset.manifest, run_info_path)
    return dataset


def infer_release(path: Path) -> Dataset:
    """The newest of the releases that contain the most calls in `path`. Releases share some call ids."""
    versions = list_versions()
    if len(versions) == 1:
        return open_dataset()
    replies = iter_valid_replies(list_reply_files(path), None, lambda error: None)
    call_ids = {split_epoch(reply.call)[0] for reply in replies}
    # Loading a release is slow, so stop at the first that has every call.
    match_counts = {}
    for release in map(open_dataset, reversed(versions)):
        match_counts[release] = len(call_ids & release.get_calls().keys())
        if match_counts[release] == len(call_ids):
            break
    return max(match_counts, key=match_counts.__getitem__)


def read_run(path: str | Path, dataset: str | Path | None = None, size: Size | None = None) -> Run:
    """Read a run directory, a submission or a bare replies file, and check it against its dataset.

    `dataset` (a version or a directory) and `size` default to those in `run.json`. For a bare file they
    default to the release and the smallest size that contain its calls, and `infer_scope` gives its scope.
    """
    path = Path(path)
    if not path.exists():
        raise FileError(path, "no such file or directory")
    if run_info_path := find_run_info_path(path):
        info = read_json(run_info_path, RunInfo)
        run_dataset, size = _open_run_dataset(info, run_info_path, dataset), size or info.size
    else:
        info, run_dataset = None, resolve_dataset(dataset) if dataset else infer_release(path)
    replies: Mapping[str, Reply] = read_replies(path, run_dataset, epochs=get_epoch_limit(info))
    if not replies:
        raise FileError(path, "contains no replies", 1 if path.is_file() else None)
    replies = mark_truncated_replies(replies, info)
    run_size = size or infer_smallest_size(replies.keys(), run_dataset)
    scope = None if info else infer_scope(run_dataset, replies.keys())
    run = restrict_run_to_size(run_size, run_dataset, replies, info, path, scope)
    return replace(run, size_inferred=not size)
