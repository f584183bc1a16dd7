"""A layer that adds numbers from their digits' probabilities, beside KLay and DeepProbLog."""

from __future__ import annotations

import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import torch

import netpoly
from benchmarks.harness import Report, shown, timed
from benchmarks.races import Race, summary
from netpoly.torch import Layer

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From digits (2 n, rows, 10), each number's units first, and sums to the log-likelihood."""

_DIGIT = "nn(net,[X],Y,[0,1,2,3,4,5,6,7,8,9])::digit(X,Y).\n"
_CARRIES = """
    column(I,S) :- digit(a(I),U), digit(b(I),V), carry(I,C), S is U+V+C.
    carry(0,0).
    carry(I,C) :- I > 0, J is I-1, column(J,S), C is S//10.
    place(I,D) :- column(I,S), D is S mod 10.
    from(N,N,C) :- carry(N,C).
    from(I,N,Z) :- I < N, place(I,D), J is I+1, from(J,N,R), Z is D+10*R.
"""
_USUAL = """
    number([],0).
    number([H|T],N) :- digit(H,D), number(T,R), N is D+10*R.
    add(A,B,Z) :- number(A,U), number(B,V), Z is U+V.
"""
_DEEPPROBLOG_ROWS = 4
_CASES = (
    ("carries", 1, 32),
    ("usual", 2, 32),
    ("carries", 4, 32),
    ("carries", 2, 1024),
    ("carries", 4, 1024),
)


class _Seconds(NamedTuple):
    building: float
    ours: float
    peers: dict[str, float]


def measure(data: Path, quick: bool) -> list[Report]:
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", module="deepproblog")
    _race("carries", 1, 16)  # which loads the modules and kernels
    return [_report({case: _race(*case) for case in _CASES[: 1 if quick else None]})]


def _report(results: dict[tuple[str, int, int], _Seconds]) -> Report:
    method = (
        "Time for the log-probability of the sum of two numbers of one to four digits, and its "
        "gradient in the digits' probabilities: float32, best of 30 with the systems taking turns. "
        "A layer is built, and has run twice, within "
        f"{shown(max(seconds.building for seconds in results.values()))} s. KLay runs a circuit of "
        "the carry chain, written by hand with the sum's digits as inputs, in the faster of its "
        "real and log semirings, without `torch.compile`. It wins or draws on small batches, where "
        "netpoly's time is nearly all Python. DeepProbLog runs the same program as netpoly on its "
        "exact engine, with its circuits compiled and cached beforehand; its time is scaled from "
        f"{_DEEPPROBLOG_ROWS} rows. All gradients agree to 1e-3."
    )
    races = (
        Race(f"{rows:,} rows", peer, f"{digits}-digit", seconds.ours, seconds.peers[peer])
        for peer in ("KLay", "DeepProbLog")
        for (_, digits, rows), seconds in results.items()
    )
    return summary("PyTorch layers", method, races)


def _race(kind: str, digits: int, rows: int) -> _Seconds:
    torch.manual_seed(0)
    images = torch.randn(2 * digits, rows, 10).softmax(-1)
    sums = torch.randint(10**digits, (2, rows)).sum(0)

    def step(loss: Loss, count: int = rows) -> Callable[[], torch.Tensor]:
        given = images[:, :count].clone().requires_grad_()
        return lambda: torch.autograd.grad(loss(given, sums[:count]), given)[0]

    build, ours = timed(lambda: step(_netpoly(kind, digits)))
    build += timed(ours)[0] + timed(ours)[0]
    steps = [ours, *(step(_klay(digits, semiring)) for semiring in ("real", "log"))]
    turns = [[timed(each, 5)[0] for each in steps] for _ in range(6)]
    own, *klay = map(min, zip(*turns, strict=True))
    for each in steps[1:]:
        torch.testing.assert_close(each(), ours(), rtol=1e-3, atol=1e-3)
    few = _DEEPPROBLOG_ROWS
    theirs = step(_deepproblog(kind, digits), few)
    torch.testing.assert_close(theirs(), ours()[:, :few], rtol=1e-3, atol=1e-3)
    slow = timed(theirs)[0] * rows / few
    return _Seconds(build, own, {"KLay": min(klay), "DeepProbLog": slow})


def _names(digits: int) -> list[str]:
    return [f"{number}({place})" for number in "ab" for place in range(digits)]


def _program(kind: str, digits: int) -> str:
    """Return a program whose `sum/1` is that of the numbers a and b."""
    if kind == "carries":
        return f"{_DIGIT}{_CARRIES}sum(Z) :- from(0,{digits},Z)."
    first, second = ",".join(_names(digits)[:digits]), ",".join(_names(digits)[digits:])
    return f"{_DIGIT}{_USUAL}sum(Z) :- add([{first}],[{second}],Z)."


def _netpoly(kind: str, digits: int) -> Loss:
    program = netpoly.Program(_program(kind, digits), threads=1)
    layer = Layer(program, "sum(Z)", [f"digit({name},_)" for name in _names(digits)])
    return lambda images, sums: layer(*images, answer=sums).sum()


def _klay(digits: int, semiring: str) -> Loss:
    import klay

    circuit = klay.Circuit()

    def leaf(group: int, value: int) -> Any:
        return circuit.literal_node(1 + 10 * group + value)

    def gathered(products: list[tuple[int, list[Any]]]) -> dict[int, Any]:
        terms = defaultdict(list)
        for key, factors in products:
            terms[key].append(circuit.and_node(factors))
        return {key: circuit.or_node(own) for key, own in terms.items()}

    carries = {0: circuit.true_node()}
    for place in range(digits):
        pairs = itertools.product(range(10), repeat=2)
        totals = gathered([(u + v, [leaf(place, u), leaf(digits + place, v)]) for u, v in pairs])
        carries = gathered(
            [
                (
                    (total + carry) // 10,
                    [one, other, leaf(2 * digits + place, (total + carry) % 10)],
                )
                for total, one in totals.items()
                for carry, other in carries.items()
            ]
        )
    circuit.set_root(gathered([(0, [n, leaf(3 * digits, c)]) for c, n in carries.items()])[0])
    module = circuit.to_torch_module(semiring, compile=False)

    def loss(images: torch.Tensor, sums: torch.Tensor) -> torch.Tensor:
        places = sums[:, None] // 10 ** torch.arange(digits + 1) % 10
        labels = torch.nn.functional.one_hot(places, 10).flatten(1).float()
        weights = torch.cat([*images, labels], 1)
        if semiring == "real":
            return module(weights, torch.zeros_like(weights)).log().sum()
        return module(weights.clamp(min=1e-30).log(), torch.zeros_like(weights)).sum()

    return loss


def _deepproblog(kind: str, digits: int) -> Loss:
    from deepproblog.engines import ExactEngine
    from deepproblog.model import Model
    from deepproblog.network import Network
    from deepproblog.query import Query
    from problog.logic import Constant, Term

    given: dict[str, torch.Tensor] = {}
    network = Network(torch.nn.Identity(), "net")
    network.function = lambda name: (given[str(name)],)
    model = Model(_program(kind, digits), [network], load=False)
    with redirect_stdout(None):
        model.set_engine(ExactEngine(model), cache=True)

    def loss(images: torch.Tensor, sums: torch.Tensor) -> torch.Tensor:
        total = torch.zeros(())
        for row, value in enumerate(sums.tolist()):
            given.update(zip(_names(digits), images[:, row], strict=True))
            goal = Term("sum", Constant(value))
            total = total + model.solve([Query(goal)])[0].result[goal].log()
        return total

    return loss
