import pytest
from msgspec.structs import replace

from gaslight_eval.benchmark.dataset import make_dataset, read_dataset, write_dataset
from gaslight_eval.benchmark.schema import Message
from gaslight_eval.generator.v2.generate import generate_dataset
from gaslight_eval.generator.v2.recipe import load_recipe
from gaslight_eval.runs.reader import read_run
from tests.factories.datasets import shrink_recipe
from tests.fakes.openai_server import start_server


@pytest.fixture(scope="session")
def small_dataset(dataset, tmp_path_factory):
    """Three cases: two in `smoke`, one of which has a system message, and a third in `lite`."""
    rows = dataset.get_rows("smoke")
    cases = list(dict.fromkeys(row.case for row in rows if row.key))
    sizes = dict(zip(cases, ["smoke", "smoke", "lite"], strict=False))
    rows = [replace(row, size=sizes[row.case]) for row in rows if row.case in sizes]
    system_message = Message("system", "Be brief.")
    subset = make_dataset(
        [
            replace(row, messages=(system_message, *row.messages)) if row.case == cases[1] else row
            for row in rows
        ]
    )
    directory = tmp_path_factory.mktemp("small")
    write_dataset(subset, directory)
    return type(subset)(subset.manifest, subset.all_rows, directory)


@pytest.fixture
def second_server():
    """Another origin on the loopback interface, for use as a redirect target or a proxy."""
    with start_server() as server:
        yield server


@pytest.fixture
def proxy(second_server, server, monkeypatch):
    """Records and answers plain HTTP requests to any host. It forwards nothing."""
    for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", second_server.url.removesuffix("/v1"))
    return second_server


@pytest.fixture
def run_directory(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def run_args(server, small_dataset, run_directory):
    """CLI arguments that run `small_dataset` on the fake server. Appended options override these."""
    options = {
        "model": "m",
        "base-url": server.url,
        "dataset": small_dataset.directory,
        "size": "smoke",
        "out": run_directory,
    }
    return ["run", *(f"--{name}={value}" for name, value in options.items())]


@pytest.fixture
def run_cli(cli, run_args):
    return lambda *extra_args: cli(*run_args, *extra_args)


@pytest.fixture
def read_saved_run(small_dataset, run_directory):
    return lambda: read_run(run_directory, small_dataset.directory)


@pytest.fixture(scope="session")
def record_dataset(tmp_path_factory):
    """A format 2 directory, from `shrink_recipe`."""
    directory = tmp_path_factory.mktemp("records")
    write_dataset(generate_dataset(shrink_recipe(load_recipe())), directory)
    return read_dataset(directory)
