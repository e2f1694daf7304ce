import json
import os
import subprocess
import sys

import pytest

# A script may import `datasets` but not this package.
PRELUDE = """
import json, sys
sys.modules["gaslight_eval"] = sys.modules["msgspec"] = None
import datasets
from datasets import load_dataset
datasets.config.USE_PARQUET_EXPORT = False
"""


@pytest.fixture
def run_user_script(tmp_path, hub):
    """Runs `code` in a subprocess in `tmp_path`, and returns the JSON that it prints."""
    environ = os.environ | {
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    }

    def run_script(code):
        command = [sys.executable, "-c", PRELUDE + code]
        process = subprocess.run(command, cwd=tmp_path, env=environ, capture_output=True, encoding="utf-8")
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)

    return run_script
