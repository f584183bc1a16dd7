import pkgutil
import socket
import sys

import dask.dataframe
import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly.cluster import connection
from netpoly.cluster.shares import sharing
from netpoly.rows import open_table
from netpoly.settings import Settings
from tests.rows.models import PROGRAM, clinic
from tests.support import local_cluster, run, run_json


@pytest.fixture(scope="module")
def client():
    with (
        local_cluster(2, memory_limit="1GiB") as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cases(tmp_path, monkeypatch):
    """Possible rows in five partitions, named relative to a folder that the workers are not in."""
    monkeypatch.chdir(tmp_path)
    clinic().save("m.bif")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "Fever": rng.choice(["none", "mild", None], 200, p=[0.5, 0.3, 0.2]),
            "Home": rng.choice(["yes", "no", None], 200),
            "Flu": rng.choice(["yes", "no", None], 200),
        }
    )
    (tmp_path / "rows").mkdir()
    for number in range(5):
        frame[40 * number : 40 * number + 40].to_csv(f"rows/{number}.csv")
    return frame


@pytest.mark.parametrize("name", ["out.csv.gz", "out.parquet"])
def test_inference_to_a_file(client, cases, tmp_path, name):
    (tmp_path / "rows/5.csv").write_text("Flu,Fever,Home\nyes,,\nno,high,\n")
    read = pd.read_csv if "csv" in name else pd.read_parquet
    command = ["infer", "m.bif", "--data", "rows", "-o", name, "-q", "Flu=no", "-q", "Fever"]
    alone = run(*command)
    expected = read(name)
    (tmp_path / name).unlink()
    shared = run(*command, "--scheduler", client.scheduler.address)
    assert "1 of 202 rows is impossible; the first is rows/5.csv:3" in alone.stderr
    assert (shared.exit_code, shared.stderr) == (0, alone.stderr)
    pd.testing.assert_frame_equal(read(name), expected, rtol=0, atol=1e-9)
    assert {path.name for path in tmp_path.iterdir()} == {"m.bif", "rows", name}


def test_inference_in_python(client, cases):
    model, given = clinic(), {"soft": {"Flu": [1, 2]}}
    expected = model.infer_many(cases, **given)
    for rows in ("rows", cases, dask.dataframe.from_pandas(cases, npartitions=3)):
        shared = model.infer_many(rows, **given, client=client)
        assert_allclose(shared.log_evidence, expected.log_evidence, atol=1e-9)
        assert_allclose(shared.probabilities, expected.probabilities, atol=1e-9)


def test_a_program(client, tmp_path):
    (tmp_path / "p.pl").write_text(PROGRAM)
    program = netpoly.load(tmp_path / "p.pl").configured(executor="numpy")
    frame = pd.DataFrame({"path(a,c)": [1, 0, 1, 1, 0], "edge(a,b)": [1, 0, None, 0, 1]})
    shared = program.infer_many(frame, "edge(a,X)", client=client).to_frame()
    pd.testing.assert_frame_equal(shared, program.infer_many(frame, "edge(a,X)").to_frame())
    fits = [program.fit(frame, max_iter=5, tol=0, client=where) for where in (None, client)]
    assert fits[1].log_likelihood == pytest.approx(fits[0].log_likelihood, abs=1e-9)


@pytest.mark.parametrize(
    "command", [["score"], ["learn", "--method", "em", "--max-iter", 5, "--tol", 0]]
)
def test_scoring_and_learning(client, cases, command):
    alone = run_json(*command, "m.bif", "rows/*.csv")
    shared = run_json(*command, "m.bif", "rows/*.csv", "--scheduler", client.scheduler.address)
    assert shared["examples"] == 200
    assert shared["log_likelihood"] == pytest.approx(alone["log_likelihood"], abs=1e-9)


@pytest.mark.parametrize("kind", ["network", "program"])
def test_fixed_numbers_and_a_model_prior(client, cases, kind):
    model, rows, fixed = clinic(), cases, "Flu"
    if kind == "program":
        model = netpoly.Program("0.3::flu. 0.6::home :- flu. 0.2::home.")
        rows, fixed = rows[["Flu", "Home"]].rename(columns=str.lower), "flu"
    options = {"fixed": fixed, "prior": "model:50"}
    alone, shared = (model.fit(rows, **options, client=where) for where in (None, client))
    assert shared.log_likelihood == pytest.approx(alone.log_likelihood, abs=1e-5)
    assert shared.log_likelihood < model.fit(rows, fixed=fixed).log_likelihood - 1e-3
    assert shared.model.infer(fixed)[fixed] == pytest.approx(model.infer(fixed)[fixed])


def test_the_bottleneck_with_a_hidden_variable(client, cases):
    rows, options = cases.drop(columns="Flu"), {"method": "ib", "max_iter": 5, "restarts": 1}
    alone, shared = (clinic().fit(rows, **options, client=where) for where in (None, client))
    assert shared.log_likelihood == pytest.approx(alone.log_likelihood, abs=1e-9)


@pytest.mark.parametrize("values", [0, 3], ids=["empty", "filled in one share"])
@pytest.mark.parametrize("kind", ["network", "program"])
def test_a_column_is_hidden_only_if_it_is_empty_in_every_share(client, cases, kind, values):
    model, rows = clinic(), cases.assign(Flu=["yes"] * values + [None] * (200 - values))
    if kind == "program":
        model = netpoly.Program("t(_)::flu. t(_)::home :- flu. t(_,X)::home :- between(1, 2, X).")
        rows = rows[["Flu", "Home"]].rename(columns=str.lower)
    options = {"max_iter": 3, "restarts": 1, "init": "random"}
    alone, shared = (model.fit(rows, **options, client=where) for where in (None, client))
    assert (shared.method, shared.hidden) == ("em" if values else "ib", alone.hidden)
    assert shared.log_likelihood == pytest.approx(alone.log_likelihood, abs=1e-9)


def test_faults_on_workers_keep_their_place(client, cases, tmp_path):
    cases.loc[150, "Flu"] = "maybe"
    with pytest.raises(netpoly.InputError, match="row 151: 'Flu' has no state 'maybe'"):
        clinic().infer_many(cases, client=client)
    (tmp_path / "rows/5.csv").write_text("Flu,Fever,Home\nyes,,\nno,high,\n")
    result = run("score", "m.bif", "rows", "--scheduler", client.scheduler.address)
    assert result.exit_code == 3
    assert "5.csv:3" in result.stderr


def test_each_worker_prepares_its_own_share_once(client, cases):
    table = open_table("rows", clinic().source.vocabulary())

    def prepare(share, settings):
        return [part.path.name for part in share.parts], distributed.get_worker().address, []

    def visit(share):
        share.state[2].append(None)
        return share.state

    with sharing(client, table, prepare, Settings()) as shares:
        for _ in range(10):
            names, workers, visits = zip(*shares.map(visit), strict=True)
    assert [*names[0], *names[1]] == [f"{number}.csv" for number in range(5)]
    assert (len(set(workers)), list(map(len, visits))) == (2, [10, 10])


def test_a_worker_keeps_to_its_own_limits(client, cases):
    table = open_table("rows", clinic().source.vocabulary())

    def resources(share, settings):
        return settings.memory_budget, settings.thread_count

    for settings, expected in [
        (Settings(), (2**29, 1)),
        (Settings(max_memory="2G", threads=3), (2**31, 3)),
    ]:
        assert settings.memory_budget > 2**29
        with sharing(client, table, resources, settings) as shares:
            assert shares.map(lambda share: share.state) == [expected] * 2


@pytest.mark.parametrize(
    ("package", "cause"),
    [
        (
            {"__init__.py": "raise ModuleNotFoundError(\"No module named 'netpoly'\")"},
            "has no netpoly",
        ),
        ({"__init__.py": "import absent"}, "cannot import netpoly (No module named 'absent')"),
        ({"__init__.py": "", "cluster/__init__.py": ""}, "has an older version"),
        (
            {"__init__.py": "", "cluster/release.py": "RELEASE = '9.0'"},
            "has another version of netpoly, 9.0",
        ),
    ],
)
def test_a_worker_with_other_code_is_named_and_lives(client, cases, tmp_path, package, cause):
    for name, text in package.items():
        (path := tmp_path / "site/netpoly" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def swap(site):
        ours = [name for name in sys.modules if name.partition(".")[0] == "netpoly"]
        distributed.hidden = {name: sys.modules.pop(name) for name in ours}
        sys.path.insert(0, site)

    def restore():
        del sys.path[0]
        for name in [name for name in sys.modules if name.partition(".")[0] == "netpoly"]:
            del sys.modules[name]
        sys.modules.update(distributed.hidden)

    workers = sorted(client.nthreads())
    client.run(swap, str(tmp_path / "site"), workers=workers[1:])
    try:
        result = run("score", "m.bif", "rows", "--scheduler", client.scheduler.address)
    finally:
        client.run(restore, workers=workers[1:])
    assert result.exit_code == 2
    assert f"the worker at {workers[1]} {cause}" in result.stderr
    assert sorted(client.nthreads()) == workers


def test_a_scheduler_with_other_code_is_named(client, cases, monkeypatch):
    monkeypatch.setattr(pkgutil, "resolve_name", str)  # an answer that is not this release
    with pytest.raises(netpoly.InputError, match="the scheduler has another version"):
        clinic().infer_many("rows", client=client)


def test_a_worker_killed_mid_run_changes_nothing(client, cases):
    worker = next(iter(client.cluster.workers.values()))
    killed = []

    def kill_once(stage, done, total):
        if stage not in ("rows", "table") and done >= 2 and not killed:
            killed.append(worker.pid)
            psutil.Process(worker.pid).kill()

    options = {"method": "em", "max_iter": 8, "tol": 0}
    shared = clinic().configured(progress=kill_once).fit("rows", **options, client=client)
    alone = clinic().fit("rows", **options)
    assert killed
    assert shared.log_likelihood == pytest.approx(alone.log_likelihood, abs=1e-9)
    assert_allclose(shared.model.table("Home"), alone.model.table("Home"), atol=1e-9)


def test_a_note_from_a_worker_reaches_the_caller(cases, client, tmp_path):
    (tmp_path / "rows" / "5.csv").write_bytes(b"caf\xe9,Fever,Home,Flu\n,mild,yes,no\n")
    with pytest.warns(netpoly.DataWarning, match="5.csv: not Unicode"):
        clinic().infer_many("rows", client=client)


def test_an_unreachable_scheduler(cases, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        result = run("score", "m.bif", "rows", "--scheduler", address)
    assert result.exit_code == 2
    assert f"cannot reach a Dask scheduler at {address}" in result.stderr


def test_a_cluster_without_workers(cases, monkeypatch):
    monkeypatch.setattr(connection, "WORKER_SECONDS", 0.2)
    with local_cluster(0) as cluster, pytest.raises(netpoly.Error, match="no worker"):
        clinic().infer_many("rows", client=cluster.scheduler_address)


def test_the_missing_extra_is_named(cases, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(netpoly.InputError, match=r"netpoly\[dask\]; run: pip install .dask\["):
        clinic().infer_many("rows", client="never reached")
