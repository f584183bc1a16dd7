"""MPE, MAP, sensitivity and sampling, each beside the fastest peer that has it."""

from __future__ import annotations

import gzip
import math
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import netpoly
from benchmarks.harness import Report, run_process, timed

_ROWS = 100
_OBSERVED = 0.3
_PEER_SECONDS = 3.0
_MAP_NETWORKS = ("alarm", "hepar2", "win95pts", "hailfinder")
_MAP_VARIABLES = 20
_QUICK = ("alarm", "hepar2")
_SAMPLED = ("alarm", "hepar2", "hailfinder", "andes", "pigs", "pathfinder")


def measure(data: Path, quick: bool) -> list[Report]:
    paths = {path.name.split(".")[0]: path for path in sorted(data.glob("networks/*.bif*"))}
    paths = {name: path for name, path in paths.items() if name in _QUICK or not quick}
    networks = {name: netpoly.load(path, threads=1) for name, path in paths.items()}
    return [
        _mpe(networks),
        _map({name: paths[name] for name in _MAP_NETWORKS if name in paths}),
        _sensitivity(networks),
        _sampling({name: paths[name] for name in _SAMPLED if name in paths}),
    ]


def _cases(network: netpoly.Network, count: int, observed: float) -> np.ndarray:
    """Return samples of which only some cells are left."""
    codes = network.sample(count, seed=1).codes
    return np.where(np.random.default_rng(1).random(codes.shape) < observed, codes, -1)


def _named(network: netpoly.Network, row: np.ndarray) -> dict[str, str]:
    cells = zip(network.variables, row.tolist(), strict=True)
    return {name: network.states(name)[state] for name, state in cells if state >= 0}


def _mpe(networks: dict[str, netpoly.Network]) -> Report:
    import pandas as pd

    report = Report(
        "Most probable explanations",
        f"CPU time a row of `mpe_many` on {_ROWS} rows with {_OBSERVED:.0%} of the cells observed, "
        "once compiled. toulbar2's time is its solving alone, without loading the network, on as "
        f"many of the rows as it does in {_PEER_SECONDS:g} s. The values must agree.",
        ("network", "netpoly, µs", "toulbar2, µs", "ratio"),
    )
    for name, network in networks.items():
        cases = _cases(network, _ROWS, _OBSERVED)
        frame = pd.DataFrame(
            {
                variable: pd.Categorical.from_codes(column, network.states(variable))
                for variable, column in zip(network.variables, cases.T, strict=True)
            }
        )
        ours, best = timed(lambda network=network, frame=frame: network.mpe_many(frame), repeats=3)
        seconds, values = zip(*_toulbar2(network, cases), strict=True)
        np.testing.assert_allclose(best.log_probability[: len(values)], values, atol=1e-3)
        ours, theirs = ours / _ROWS, statistics.mean(seconds)
        report.rows.append((name, 1e6 * ours, 1e6 * theirs, theirs / ours))
    mean = statistics.geometric_mean(row[-1] for row in report.rows)
    report.rows.append(("geometric mean", None, None, mean))
    return report


def _toulbar2(network: netpoly.Network, cases: np.ndarray) -> Iterator[tuple[float, float]]:
    """Yield the seconds and the log-probability for some of the cases."""
    import pytoulbar2

    numbers = {name: number for number, name in enumerate(network.variables)}
    impossible = 1e5
    with np.errstate(divide="ignore"):
        functions = [
            (
                [numbers[member] for member in (*network.parents(name), name)],
                np.minimum(-np.log(network.table(name)), impossible).ravel().tolist(),
            )
            for name in network.variables
        ]

    def load() -> pytoulbar2.CFN:
        problem = pytoulbar2.CFN(ubinit=impossible, resolution=7, verbose=-1)
        for name, number in numbers.items():
            problem.AddVariable(f"v{number}", range(len(network.states(name))))
        for scope, costs in functions:
            problem.AddFunction(scope, costs)
        return problem

    def solve(problem: pytoulbar2.CFN, row: np.ndarray) -> float:
        for number in np.flatnonzero(row >= 0).tolist():
            problem.Assign(number, int(row[number]))
        return -problem.Solve()[1]

    spent = 0.0
    for row in cases:
        loading, problem = timed(load)
        seconds, value = timed(lambda problem=problem, row=row: solve(problem, row))
        yield seconds, value
        if (spent := spent + loading + seconds) > _PEER_SECONDS:
            return


def _map_question(network: netpoly.Network) -> tuple[list[str], dict[str, str]]:
    evidence = _named(network, _cases(network, 1, 0.1)[0])
    free = [name for name in network.variables if name not in evidence]
    return np.random.default_rng(2).choice(free, _MAP_VARIABLES, replace=False).tolist(), evidence


def _map(paths: dict[str, Path]) -> Report:
    report = Report(
        "Marginal MAP",
        f"CPU time of a loaded network's first `map`, planning included, over {_MAP_VARIABLES} "
        "random variables with 10% of the variables observed, beside pgmpy's `map_query`. A dash "
        "means that pgmpy ran out of its 30 s or 12 GB. The values must agree.",
        ("network", "netpoly, ms", "pgmpy, ms", "ratio"),
    )
    for name, path in paths.items():
        network = netpoly.load(path, threads=1)
        query, evidence = _map_question(netpoly.load(path))
        ours, best = timed(lambda n=network, q=query, e=evidence: n.map(q, e))
        peer = run_process([sys.executable, "-m", __name__, path], cpu_limit=30)
        if peer.status:
            report.rows.append((name, 1e3 * ours, None, None))
            continue
        theirs, value = map(float, peer.output.split())
        assert math.isclose(value, best.log_probability, abs_tol=1e-6), name
        report.rows.append((name, 1e3 * ours, 1e3 * theirs, theirs / ours))
    return report


def _print_pgmpy_map(path: str) -> None:
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    network, engine = netpoly.load(path), VariableElimination(BIFReader(path).get_model())
    query, evidence = _map_question(network)
    seconds, best = timed(lambda: engine.map_query(query, evidence, show_progress=False))
    print(seconds, network.infer([], evidence | best).log_evidence)


def _sensitivity(networks: dict[str, netpoly.Network]) -> Report:
    report = Report(
        "Sensitivity to every parameter",
        "CPU time of `sensitivity`, which gives all derivatives and here names the steepest ten, "
        "over that of one `infer` of all marginals with no evidence and `simplify=False`. Both "
        "run on the sliced executor, already planned.",
        ("network", "parameters", "sensitivity, ms", "inference, ms", "inferences"),
    )
    for name, loaded in networks.items():
        network = loaded.configured(executor="sliced")
        evidence = _named(network, _cases(network, 1, 0.1)[0])
        asked = next(variable for variable in network.variables if variable not in evidence)
        query = {asked: max(table := network.infer(asked, evidence)[asked], key=table.get)}
        plain, _ = timed(network.configured(simplify=False).infer, repeats=4)
        ours, _ = timed(
            lambda n=network, q=query, e=evidence: n.sensitivity(q, e).steepest(10), repeats=4
        )
        count = len(network.source.parameters) - 2
        report.rows.append((name, count, 1e3 * ours, 1e3 * plain, ours / plain))
    mean = statistics.geometric_mean(row[-1] for row in report.rows)
    report.rows.append(("geometric mean", None, None, None, mean))
    return report


def _sampling(paths: dict[str, Path]) -> Report:
    import pyagrum

    report = Report(
        "Sampling",
        "CPU time a row of `sample` from the prior, beside pyAgrum's `BNDatabaseGenerator`. Both "
        "leave their rows in memory, as numbers of states.",
        ("network", "netpoly, µs", "pyAgrum, µs", "ratio"),
    )
    for name, path in paths.items():
        network = netpoly.load(path, threads=1)
        with tempfile.TemporaryDirectory() as folder:
            plain = Path(folder, "network.bif")
            content = path.read_bytes()
            plain.write_bytes(gzip.decompress(content) if path.suffix == ".gz" else content)
            peer = pyagrum.loadBN(str(plain))
        generator, count = pyagrum.BNDatabaseGenerator(peer), 4_000_000 // len(network.variables)
        ours, _ = timed(lambda network=network, count=count: network.sample(count), repeats=2)
        theirs, _ = timed(lambda generator=generator, count=count: generator.drawSamples(count))
        report.rows.append((name, 1e6 * ours / count, 1e6 * theirs / count, theirs / ours))
    return report


if __name__ == "__main__":
    _print_pgmpy_map(sys.argv[1])
