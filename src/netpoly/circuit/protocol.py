"""The passes that every circuit can make. `f` is the graph's polynomial at a row of evidence."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from netpoly.arrays import FloatArray, IntArray, StateArray, int_array
from netpoly.graph import Evidence


class Pass(IntEnum):
    """What a job asks for beyond `log_value`, which is log f for each row.

    T is the total number of states of the job's targets, laid side by side in their order, and
    P the number of parameter slots. What is reported for the slots ZERO and ONE has no meaning.
    """

    VALUE = 0
    """Nothing more. With `maximize`, f is maximised over the targets and summed over the rest, in
    whatever order is cheap: the MPE value if all variables are targets, else a bound above MAP."""

    MARGINALS = 1
    """`states`, (rows, T): posteriors. NaN in an impossible row."""

    COUNTS = 2
    """`parameters`, (P,), and `states`, (T,): the expected uses of each slot and the posteriors,
    summed over the possible rows with the job's `weights`."""

    DERIVATIVES = 3
    """`states`, (rows, T), and `parameters`, (rows, P): log(df/dx / f) for each indicator and
    slot, right where x is 0 too. NaN in an impossible row. With `maximize`, every sum is a max,
    that over the uses of a tied slot included."""

    ASSIGNMENT = 4
    """`assignment`, (rows, targets): the states that maximise f summed over the other variables,
    with that maximum as `log_value`. It is the MPE if all variables are targets, and else exact
    MAP, which may raise LimitExceeded where other passes fit. UNOBSERVED in an impossible row."""

    SAMPLE = 5
    """`assignment`, (draws, targets): independent draws from the posterior of the only row."""


class Traits(NamedTuple):
    """What a kind of pass does. Code below a query asks these, and never which kind it has.

    Attributes:
        goes_down: It makes the downward pass, and reports `states` for the targets.
        reads_slots: It reports `parameters` too.
        is_summed: Those are totals over the rows, and not one line for each.
        is_derivative: They are logarithms of derivatives, and not shares of f.
        picks: It reports an `assignment`, which is one of several that may be equally right.
        draws: That is drawn at random, and is not the best.
        may_maximize: A job may ask for max in place of sums.
    """

    goes_down: bool = False
    reads_slots: bool = False
    is_summed: bool = False
    is_derivative: bool = False
    picks: bool = False
    draws: bool = False
    may_maximize: bool = False


TRAITS = {
    Pass.VALUE: Traits(may_maximize=True),
    Pass.MARGINALS: Traits(goes_down=True),
    Pass.COUNTS: Traits(goes_down=True, reads_slots=True, is_summed=True),
    Pass.DERIVATIVES: Traits(
        goes_down=True, reads_slots=True, is_derivative=True, may_maximize=True
    ),
    Pass.ASSIGNMENT: Traits(picks=True, may_maximize=True),
    Pass.SAMPLE: Traits(picks=True, draws=True),
}


@dataclass(frozen=True, eq=False)
class Job:
    """One pass over a batch of rows.

    Attributes:
        targets: Distinct variables.
        parameters: Values in place of the graph's own: (P,), or (rows, P) for a set in each row.
            They are finite and not negative. They need not be normalised, so nothing is pruned.
        weights: For COUNTS, one for each row, and none negative; 1 by default.
        states_only: That `parameters` is not read, which allows more shortcuts.
        drops_faint: That a derivative below 1e-60 of f may be reported as 0, which is far faster.
    """

    kind: Pass
    evidence: Evidence
    targets: IntArray = field(default_factory=int_array)
    maximize: bool = False
    parameters: FloatArray | None = None
    weights: FloatArray | None = None
    draws: int = 0
    seed: int = 0
    states_only: bool = False
    drops_faint: bool = False

    @property
    def traits(self) -> Traits:
        """What its kind of pass does."""
        return TRAITS[self.kind]

    @property
    def takes_max(self) -> bool:
        """Whether some sums are replaced by max."""
        return self.maximize or (self.traits.picks and not self.traits.draws)

    @property
    def can_tie(self) -> bool:
        """Whether another order or executor could lead to another answer, and not just round."""
        return self.maximize or self.traits.picks

    @property
    def reads_parameters(self) -> bool:
        """Whether the result has `parameters`."""
        return self.traits.reads_slots and not self.states_only

    @property
    def allows_folding(self) -> bool:
        """Whether a circuit may be simplified by the values of the graph's own parameters."""
        return self.parameters is None and not self.reads_parameters

    @property
    def allows_pruning(self) -> bool:
        """Whether tables that bear on neither targets nor evidence can be left out."""
        return self.allows_folding and not (self.maximize and self.traits.goes_down)

    @cached_property
    def outline(self) -> tuple[object, ...]:
        """Return what jobs have in common that should be planned alike."""
        evidence = self.evidence
        columns = evidence.variables[evidence.states.max(axis=0) >= 0].tobytes()
        soft = [(variable, len(table) > 1) for variable, table in evidence.soft.items()]
        shape = None if self.parameters is None else self.parameters.ndim
        how = self.kind, self.states_only, self.drops_faint, len(evidence).bit_length(), shape
        return *how, columns, self.targets.tobytes(), *soft

    def digest(self) -> int:
        """Return a number that is the same for equal jobs, and all but surely differs otherwise."""
        evidence = self.evidence
        arrays: tuple[np.ndarray, ...]
        arrays = (evidence.variables, evidence.states, self.targets, *evidence.soft.values())
        parameters = None if self.parameters is None else self.parameters.tobytes()
        return hash(
            (
                self.kind,
                len(evidence),
                parameters,
                *evidence.soft,
                *[array.tobytes() for array in arrays],
            )
        )

    def take(self, rows: slice | IntArray) -> Job:
        """Return the job for some of the rows."""
        parameters = self.parameters
        if parameters is not None and parameters.ndim == 2 and len(parameters) > 1:
            parameters = parameters[rows]
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self, evidence=self.evidence.take(rows), parameters=parameters, weights=weights
        )


@dataclass(frozen=True, eq=False)
class Result:
    """The arrays that a pass describes; the others are empty. No result suffers underflow."""

    log_value: FloatArray
    states: FloatArray = field(default_factory=lambda: np.empty(0))
    parameters: FloatArray = field(default_factory=lambda: np.empty(0))
    assignment: StateArray = field(default_factory=lambda: np.empty(0, dtype=np.int16))


class Circuit(Protocol):
    """A compiled graph."""

    def run(self, job: Job) -> Result:
        """Make a pass, or raise LimitExceeded before allocating more than the memory budget."""
