"""A network wired as a layer: its inputs are soft evidence, and its answers are states."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from netpoly.api.network import Network
from netpoly.arrays import FloatArray
from netpoly.errors import InputError
from netpoly.learn.networks import table_parameters
from netpoly.learn.parameters.keeping import slots_of
from netpoly.network import Definition
from netpoly.settings import Settings
from netpoly.torch.wiring import Learning, Wiring


def wire_network(
    network: Network, query: Sequence[str] | None, inputs: Sequence[str], learn: bool
) -> Wiring:
    """Lower a network. By default it is asked for every variable that is no input."""
    definition = network.source
    for name in definition.decisions:
        raise InputError(f"a network with decisions is no layer, and {name!r} is one")
    learning = _learning(definition, network.settings) if learn else None
    if learning:
        definition = definition.with_parameters(learning.parameters.values)
    lowered = definition.lower()

    def states(name: str) -> list[tuple[str, int, int]]:
        labels = enumerate(lowered.states(name))
        return [(f"{name}={label}", lowered.variables[name], state) for state, label in labels]

    names = [lowered.resolve(name) for name in inputs]
    asked = [each for name in lowered.answers(query, names) for each in states(name)]
    return Wiring(
        lowered.graph,
        inputs={
            written: tuple(label for label, _, _ in states(name))
            for written, name in zip(inputs, names, strict=True)
        },
        entries=[(variable, state) for name in names for _, variable, state in states(name)],
        rests={},
        answers=[label for label, _, _ in asked],
        conditions=[[(variable, 1 << state)] for _, variable, state in asked],
        given=(),
        log_scale=None,
        learning=learning,
    )


def _learning(definition: Definition, settings: Settings) -> Learning:
    if definition.markov:
        raise InputError("learning needs a Bayesian network, and this is a Markov network")
    blank = slots_of(definition, definition.placeholders)
    parameters = replace(table_parameters(definition), unset=blank)
    return Learning(parameters, np.arange(len(blank)), partial(_learned, definition, settings))


def _learned(definition: Definition, settings: Settings, values: FloatArray) -> Network:
    return Network(definition.with_parameters(values), settings)
