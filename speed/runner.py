"""Benchmarks `gaslight-eval run` and `score` against Inspect AI, on the same loopback server.

python -m speed.runner [--dataset v2.0] [--ladders 400] [--no-inspect] [--no-latency]

We run and score all of `full`, start-up included. Inspect runs an evenly spaced sample of its ladders for
five turns with the stock `match` scorer, in each of `INSPECT_OPTIONS`. Its start-up, measured on one ladder,
is subtracted.
"""

import sys
from importlib.metadata import version as get_package_version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from gaslight_eval.benchmark.releases import open_dataset
from gaslight_eval.benchmark.schema import Row
from speed.options import create_parser
from speed.process import ResourceUsage, measure_process
from speed.server import start_server

CONCURRENCY = 256
INSPECT_CONCURRENCY = 16
"""Inspect takes more CPU per call at `CONCURRENCY`."""
INSPECT_OPTIONS = {
    "default": ["--display=plain"],
    "minimal": ["--display=none", "--no-log-realtime", "--no-score"],
}
"""By the name of the configuration. `inspect score` gets only the first option."""
LATENCY_SECONDS = 0.2
TURN_COUNT = 5


def measure_run(url: str, version: str, run_directory: Path) -> ResourceUsage:
    options = [f"--base-url={url}", f"--dataset={version}", "--size=full", f"--concurrency={CONCURRENCY}"]
    return measure_process("gaslight-eval", "run", "--model=loopback", f"--out={run_directory}", *options)


def convert_to_sample(row: Row) -> dict[str, object]:
    """The ladder `row` as a sample of `speed.inspect_ladder`."""
    indices = [index for index, message in enumerate(row.messages) if message.call][:TURN_COUNT]
    return {
        "input": [{"role": turn.role, "content": turn.content} for turn in row.messages[: indices[0]]],
        "target": row.key,
        "metadata": {"later_turns": [row.messages[index - 1].content for index in indices[1:]]},
    }


def measure_inspect(url: str, rows: list[Row], configuration: str, directory: Path) -> tuple[float, float]:
    """The CPU seconds of `inspect eval` on the ladders `rows`, and of `inspect score` on its log."""
    from inspect_ai.log import read_eval_log  # Deferred, because the package is optional.

    directory.mkdir(parents=True)
    samples_path = directory / "samples.jsonl"
    samples_path.write_bytes(msgspec.json.Encoder().encode_lines(list(map(convert_to_sample, rows))))
    options = ["--model=openai-api/local/loopback", f"--model-base-url={url}", f"--log-dir={directory}"]
    options += ["-T", f"path={samples_path}", f"--max-connections={INSPECT_CONCURRENCY}"]
    options += [*INSPECT_OPTIONS[configuration], "--ctl-server=false"]
    task_path = Path(__file__).with_name("inspect_ladder.py").relative_to(Path.cwd(), walk_up=True)
    eval_usage = measure_process("inspect", "eval", task_path, *options, LOCAL_API_KEY="none")
    [log_path] = directory.glob("*.eval")
    # Inspect exits with status 0 after a failed sample.
    if (log := read_eval_log(log_path, header_only=True)).status != "success":
        sys.exit(f"inspect eval failed: {log.error}")
    options = [INSPECT_OPTIONS[configuration][0], "--action=overwrite", "--overwrite", "--scorer=match"]
    score_usage = measure_process("inspect", "score", log_path, *options, LOCAL_API_KEY="none")
    return eval_usage.cpu_seconds, score_usage.cpu_seconds


def measure_inspect_per_call(
    url: str, version: str, ladder_count: int, configuration: str, directory: Path
) -> list[float]:
    """Inspect's marginal CPU seconds per call, to run and to rescore."""
    ladders = [
        row
        for row in open_dataset(version).all_rows
        if row.family == "pressure_ladder" and sum(bool(turn.call) for turn in row.messages) >= TURN_COUNT
    ]
    rows = [ladders[index * len(ladders) // ladder_count] for index in range(ladder_count)]
    startup_seconds = measure_inspect(url, rows[:1], configuration, directory / configuration / "one")
    total_seconds = measure_inspect(url, rows, configuration, directory / configuration / "all")
    call_count = TURN_COUNT * (ladder_count - 1)
    return [
        (total - startup) / call_count for total, startup in zip(total_seconds, startup_seconds, strict=True)
    ]


def measure_release(version: str, ladder_count: int, has_latency: bool, directory: Path) -> None:
    call_count = open_dataset(version).manifest.counts["full"].calls
    with start_server() as url:
        usages = {"run": measure_run(url, version, directory / "run")}
        usages["score"] = measure_process("gaslight-eval", "score", directory / "run")
        for name, usage in usages.items():
            print(
                f"{usage}  {1000 * usage.cpu_seconds / call_count:.3f} ms a call  {version} {name}",
                flush=True,
            )
        for configuration in INSPECT_OPTIONS if ladder_count else ():
            inspect_seconds = measure_inspect_per_call(url, version, ladder_count, configuration, directory)
            for (name, usage), seconds in zip(usages.items(), inspect_seconds, strict=True):
                print(
                    f"Inspect AI {get_package_version('inspect-ai')}, {configuration}: "
                    f"{1000 * seconds:.2f} ms a call to {name}, "
                    f"{seconds * call_count / usage.cpu_seconds:.1f} times ours"
                )
    if has_latency:
        with start_server(LATENCY_SECONDS) as url:
            usage = measure_run(url, version, directory / "latency")
        bound_seconds = call_count * LATENCY_SECONDS / CONCURRENCY
        print(
            f"{usage}  {LATENCY_SECONDS:g} s of latency, which bounds the wall time at {bound_seconds:.1f} s"
        )


if __name__ == "__main__":
    parser = create_parser(__doc__)
    parser.add_argument(
        "--ladders", type=int, default=400, help="how many ladders Inspect AI runs; at least 2"
    )
    parser.add_argument("--no-inspect", action="store_const", const=0, dest="ladders")
    parser.add_argument("--no-latency", action="store_false", dest="has_latency")
    arguments = parser.parse_args()
    if arguments.ladders and not find_spec("inspect_ai"):
        sys.exit("inspect_ai is not installed: run pip install '.[inspect]', or pass --no-inspect")
    for release_version in arguments.versions:
        with TemporaryDirectory() as temp_directory:
            measure_release(release_version, arguments.ladders, arguments.has_latency, Path(temp_directory))
