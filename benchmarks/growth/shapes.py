"""Networks of any size, each large in one way. All have their first variable as a root."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

import netpoly

Shape = Callable[[int], netpoly.Network]
_BAND = 6
_BINARY = ("s0", "s1")


def _network(families: Iterable[list[int]], states: int = 2) -> netpoly.Network:
    """Return a network with random tables, given each variable's parents."""
    rng, network = np.random.default_rng(0), netpoly.Network(threads=1)
    names = [f"s{state}" for state in range(states)]
    for child, parents in enumerate(families):
        table = rng.dirichlet(np.ones(states), (states,) * len(parents))
        network.add(f"V{child}", names, table, [f"V{parent}" for parent in parents])
    return network


def chain(size: int) -> netpoly.Network:
    return _network([[], *([v] for v in range(size - 1))])


def star(size: int) -> netpoly.Network:
    return _network([[], *[[0]] * (size - 1)])


def scattered(size: int) -> netpoly.Network:
    """Pairs with no arcs between them."""
    return _network([v - 1] * (v % 2) for v in range(size))


def grid(size: int) -> netpoly.Network:
    """A grid that grows only in length."""
    above_and_left = ([v - _BAND] * (v >= _BAND) + [v - 1] * (v % _BAND > 0) for v in range(size))
    return _network(above_and_left)


def many_states(size: int) -> netpoly.Network:
    return _network([[], [0], [1], [1], [0], [4]], size)


def noisy_or(size: int) -> netpoly.Network:
    network = _network([[]] * (size - 1))
    causes = {name: {"s0": 1 / size} for name in network.variables}
    return network.add_noisy_max(f"V{size - 1}", _BINARY, causes, leak=0.1)


def markov(size: int) -> netpoly.Network:
    """A ladder of potentials."""
    rng, network = np.random.default_rng(0), netpoly.Network(threads=1)
    names = [f"V{v}" for v in range(size)]
    for name in names:
        network.add_variable(name, _BINARY)
    for pair in (*pairwise(names), *zip(names, names[2:], strict=False)):
        network.add_potential(pair, rng.uniform(0.5, 2, (2, 2)))
    return network


def hidden_chain(states: int, sensors: int) -> netpoly.Network:
    """A dynamic network: one hidden variable with some sensors."""
    rng, network, ones = np.random.default_rng(0), netpoly.Network(threads=1), np.ones(states)
    network.add("H", range(states), rng.dirichlet(ones, states), "H[t-1]", initial=ones / states)
    for sensor in range(sensors):
        network.add(f"O{sensor}", _BINARY, rng.dirichlet([1, 1], states), "H")
    return network


def many_decisions(size: int) -> netpoly.Network:
    """A machine whose state is seen at each step, and which is then run or mended."""
    ageing = [[[0.8, 0.2], [0.95, 0.05]], [[0.05, 0.95], [0.9, 0.1]]]
    network = netpoly.Network(threads=1)
    network.add("Pump", _BINARY, ageing, ["Pump[t-1]", "Act[t-1]"], initial=[0.5, 0.5])
    network.add_decision("Act", ["run", "mend"], "Pump")
    return network.add_utility("Gain", [[10, 0], [2, -5]], ["Pump", "Act"]).unroll(size)


def many_utilities(size: int) -> netpoly.Network:
    """One decision, which sees the end of a chain and has a utility with each of its variables."""
    rng, network = np.random.default_rng(0), chain(size)
    network.add_decision("D", _BINARY, f"V{size - 1}")
    for v in range(size):
        network.add_utility(f"U{v}", rng.normal(size=(2, 2)), ["D", f"V{v}"])
    return network
