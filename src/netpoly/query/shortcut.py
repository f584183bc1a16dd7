"""The short way for a plain question to a network: names straight into a kernel's arguments.

Anything unusual, a misspelling or impossible evidence included, gives None and goes the long way.
"""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from functools import lru_cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from netpoly.arrays import FloatArray, IntArray, int_array
from netpoly.circuit import Job, Pass
from netpoly.costs import FEW_SETTINGS
from netpoly.graph import Evidence, Lowered
from netpoly.query.names import ByName
from netpoly.query.posterior import Posterior, StateColumns

if TYPE_CHECKING:
    from netpoly.circuit.executors.sliced.standby import Row, Standby

_QUERIES_KEPT = 4096
_PLAIN_QUERIES = (type(None), str, list, tuple)


class _Numbers(dict[Any, int]):
    """The number of each state, by its name or by the integer or truth value that prints so."""

    def __missing__(self, state: object) -> int:
        if not isinstance(state, int | np.integer):
            raise KeyError(state)
        return self[str(state)]


class Shortcut:
    """It holds no numbers, so networks that differ only in those share it.

    Args:
        standbys: Those of the lowering's circuit, which fills them in as kernels become ready.
    """

    def __init__(self, lowered: Lowered, standbys: dict[Pass, Standby]) -> None:
        self._standbys, self._spell = standbys, lowered.spell
        self._sums_to_one = len(lowered.graph.distributions) > 1
        self._names_all = not lowered.auxiliary
        every = ByName({name: lowered.states(name) for name in lowered.variables}, self._spell)
        self._codes = {
            name: (variable, _Numbers({state: n for n, state in enumerate(every[name])}))
            for name, variable in lowered.variables.items()
        }
        self._everything = np.arange(len(self._codes))
        self._resolved = lru_cache(_QUERIES_KEPT)(partial(_resolve, lowered.variables, every))

    def infer(self, parameters: FloatArray, query: Any, evidence: Any) -> Posterior | None:
        """Return the marginals of a query."""
        if (found := self._start(Pass.MARGINALS, parameters, query, evidence)) is None:
            return None
        standby, row, columns, targets = found
        row.ask(targets)
        result = None
        if (log_evidence := row.run()) > -math.inf:
            if not evidence and self._sums_to_one:
                log_evidence = 0.0
            left_out = (*evidence,) if query is None and evidence else ()
            values = row.result.states[0, : columns.width].copy()
            result = Posterior(columns, values, log_evidence, left_out)
        standby.idle.append(row)
        return result

    def joint(
        self, parameters: FloatArray, query: Any, evidence: Any
    ) -> tuple[ByName[tuple[str, ...]], FloatArray] | None:
        """Return the states of a few variables, and their joint posterior."""
        if not query or (found := self._start(Pass.MARGINALS, parameters, query, evidence)) is None:
            return None
        standby, row, columns, targets = found
        *shape, size = map(len, columns.states.values())
        cells, others = row.cells, targets[:-1].tolist()
        axes = [
            range(n) if cells[v] < 0 else [cells[v]] for v, n in zip(others, shape, strict=True)
        ]
        logs, values = {}, np.zeros((*shape, size)) if math.prod(shape) <= FEW_SETTINGS else None
        if values is not None:
            row.ask(targets[-1:])
            for setting in product(*axes):  # a row gives the last variable's marginal for each
                for variable, state in zip(others, setting, strict=True):
                    cells[variable] = state
                logs[setting], values[setting] = row.run(), row.result.states[0, :size]
        standby.idle.append(row)
        peak = max(logs.values(), default=-math.inf)
        if values is None or peak == -math.inf or any(map(math.isnan, logs.values())):
            return None
        total = sum([math.exp(log - peak) for log in logs.values()])
        for setting, log in logs.items():
            values[setting] *= math.exp(log - peak) / total
        return ByName(columns.states, self._spell), values

    def mpe(
        self, parameters: FloatArray, query: Any, evidence: Any, pasts: Container[int]
    ) -> tuple[ByName[str], float] | None:
        """Return the most probable world and its log-probability, unless `pasts` has its job."""
        if not self._names_all or not (
            found := self._start(Pass.ASSIGNMENT, parameters, query, evidence)
        ):
            return None
        standby, row, columns, targets = found
        row.ask(self._everything)  # a MAP over all variables may have left another order
        result = None
        if (not pasts or self._digest(evidence or {}) not in pasts) and (
            log := row.run()
        ) > -math.inf:
            codes = row.result.assignment[0].take(targets).tolist()
            pairs = zip(columns.states.items(), codes, strict=True)
            best: ByName[str] = ByName(
                {name: own[code] for (name, own), code in pairs}, self._spell
            )
            for name in evidence if query is None and evidence else ():
                del best[name]
            result = best, log
        standby.idle.append(row)
        return result

    def _digest(self, evidence: dict[str, Any]) -> int:
        codes = ((*self._codes[name], state) for name, state in evidence.items())
        observed = Evidence.single({variable: numbers[state] for variable, numbers, state in codes})
        return Job(Pass.ASSIGNMENT, observed, self._everything).digest()

    def _start(
        self, kind: Pass, parameters: FloatArray, query: Any, evidence: Any
    ) -> tuple[Standby, Row, StateColumns, IntArray] | None:
        """Return a row that holds the evidence, and the columns and variables of the query."""
        standby, codes = self._standbys.get(kind), self._codes
        is_plain = (evidence is None or type(evidence) is dict) and type(query) in _PLAIN_QUERIES
        if not is_plain or standby is None or (row := standby.take(parameters)) is None:
            return None
        try:
            key, cells = (*query,) if type(query) is list else query, row.cells
            asked = self._resolved(key)
            for name, state in evidence.items() if evidence else ():
                variable, numbers = codes[name]
                cells[variable] = numbers[state]
        except (KeyError, TypeError):
            standby.idle.append(row)
            return None
        return standby, row, *asked


def _resolve(
    variables: Mapping[str, int], every: ByName[tuple[str, ...]], query: Any
) -> tuple[StateColumns, IntArray]:
    names = every if query is None else [query] if type(query) is str else query
    targets = {name: variables[name] for name in names}
    states = ByName({name: every[name] for name in targets}, every.spell)
    return StateColumns(states), int_array(list(targets.values()))
