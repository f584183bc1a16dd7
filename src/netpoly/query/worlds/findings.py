"""Evidence on a netlist, built into its draws where it can be, so that no world is lost to it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, distinct
from netpoly.graph.netlist import AND, Netlist
from netpoly.graph.walks import reached
from netpoly.query.case import Case


class Finding(NamedTuple):
    """A literal, and the weight, at most 1, of the worlds in which it fails."""

    literal: int
    reprieve: float


def findings_of(case: Case, literals: Mapping[str, int]) -> list[Finding]:
    """Return a case's evidence, with the larger likelihood of each name scaled to 1."""
    findings = [Finding(literals[name] + state, 0.0) for name, state in case.observed.items()]
    for name, weights in case.soft.items():
        low, high = sorted(weights.tolist())
        findings.append(Finding(literals[name] + int(weights.argmax()), low and low / high))
    return findings


def log_scale(case: Case, netlist: Netlist, weights: FloatArray) -> float:
    """Return the log of what scaling and tilting have taken out of the weight of every world."""
    owners = np.repeat(np.arange(len(netlist.sizes)), netlist.sizes)
    changed = distinct(owners[weights != netlist.parameters[netlist.slots]])
    factors = np.append(np.bincount(owners, weights)[changed], list(map(max, case.soft.values())))
    with np.errstate(divide="ignore"):
        return float(np.log(factors).sum())


def tilted(netlist: Netlist, findings: list[Finding]) -> tuple[FloatArray, list[Finding]]:
    """Return the weights of the outcomes under some evidence, and what is left to test."""
    weights, tests = netlist.parameters[netlist.slots], []
    for finding in _traced(netlist, findings):
        signal, is_negated = divmod(finding.literal, 2)
        if (outcome := netlist.kinds[signal]) < 0:
            tests.append(finding)
        elif is_negated:
            weights[outcome] *= finding.reprieve
        else:
            first, end = netlist.first_outcomes[netlist.draws[signal] + np.arange(2)]
            weights[first:outcome] *= finding.reprieve
            weights[outcome + 1 : end] *= finding.reprieve
    return weights, tests


def _traced(netlist: Netlist, findings: list[Finding]) -> Iterator[Finding]:
    """Yield findings that say the same, with as many as possible on outcomes."""

    def implied(literal: int) -> list[int]:
        signal, is_negated = divmod(literal, 2)
        inputs = netlist.inputs[netlist.offsets[signal] : netlist.offsets[signal + 1]]
        needs_all = len(inputs) == 1 or (netlist.kinds[signal] == AND) != is_negated
        return (inputs ^ is_negated).tolist() if needs_all else []

    hard = dict.fromkeys(literal for literal, reprieve in findings if not reprieve)
    for literal in reached(hard, implied):
        if literal in hard or netlist.kinds[literal >> 1] >= 0:
            yield Finding(literal, 0.0)
    for literal, reprieve in findings:
        if reprieve:
            *_, same = reached([literal], lambda each: _only(implied(each)))
            yield Finding(same, reprieve)


def _only(literals: list[int]) -> list[int]:
    return literals if len(literals) == 1 else []
