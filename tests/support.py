"""Paths, the command line and plain answers, for tests."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from netpoly.cli.main import main

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"

needs_shared = pytest.mark.skipif(not DATA.is_dir(), reason="the reference data is absent")


def run(*arguments):
    """Run the command in this process. The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)


def run_json(*arguments):
    """Run a command that must succeed, and return its JSON."""
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def truths(program, *arguments, **keywords):
    """Return the probability of each atom that `infer` answers."""
    return {key: states["true"] for key, states in program.infer(*arguments, **keywords).items()}


def local_cluster(workers, **options):
    """Return a Dask cluster on this machine, or skip the test if Dask is not installed."""
    return pytest.importorskip("distributed").LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=50,
        **options,
    )
