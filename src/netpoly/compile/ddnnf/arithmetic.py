"""From a model to an arithmetic circuit, by way of an encoding and its d-DNNF."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray, IntArray, int_array, offsets_of
from netpoly.circuit.nodes import PRODUCT, SUM, NodeCircuit
from netpoly.cnf.encodings import NO_LEAF, Encoding
from netpoly.cnf.tight import TightEncoding, encode_tightly, fold_equal_values
from netpoly.compile.ddnnf.compiler import Budget, Compilation, TwoStages
from netpoly.compile.ddnnf.formulas import FormulaCompilation
from netpoly.compile.ddnnf.outline import FIRST, NEVER, TableTree
from netpoly.errors import InputError
from netpoly.graph import ONE
from netpoly.graph.tables import Tables
from netpoly.progress import Progress, silent


def compile_ddnnf(
    tables: Tables,
    *,
    fold_parameters: bool,
    maximized: Sequence[int] | IntArray = (),
    budget: float | None = None,
    max_memory: int | None = None,
    progress: Progress = silent,
) -> NodeCircuit:
    """Return an arithmetic circuit for some tables, or raise LimitExceeded.

    Args:
        fold_parameters: Whether to exploit parameters that are zero, one or equal. The circuit
            then holds for these values only.
        maximized: Variables to decide before all others, so that MAP over them is exact.
        budget: The most steps of work, each a visit to a clause or variable.
    """
    limits = Budget(budget, max_memory, progress)
    return ModelCompilation(tables, fold_parameters, int_array(maximized), limits).finish(limits)


class ModelCompilation:
    """The search for the circuit of some tables. If they are just a formula, it goes as one.

    Args:
        unseen: Variables that every job on the circuit will only sum over, and that it may lack.
    """

    def __init__(
        self,
        tables: Tables,
        folds: bool,
        maximized: IntArray,
        budget: Budget,
        unseen: Sequence[int] | IntArray = (),
    ) -> None:
        self._tables, self._folds = tables, folds
        encoding = self._encoding = encode_tightly(fold_equal_values(tables) if folds else tables)
        formula, owners = encoding.formula, _owners(encoding, tables)
        means_nothing = encoding.indicators[:, 0] == NO_LEAF  # if false, or a free parameter
        left_out = np.outer(means_nothing, [True, False, True])
        self._search: TwoStages
        if folds and tables.is_formula(tables.parameters):
            weighted = [v for scope in encoding.parameter_scopes for v in encoding.scopes[scope]]
            is_unseen = np.isin(owners, unseen) & ~np.isin(owners, weighted) & ~means_nothing
            tiers = np.select([owners < 0, np.isin(owners, maximized)], [NEVER, FIRST])
            self._search = FormulaCompilation(formula, is_unseen, budget, left_out, tiers)
        else:
            self._search = _TreeCompilation(encoding, owners, maximized, left_out, budget)

    @property
    def bytes(self) -> int:
        """The memory of a search that is out of steps."""
        return self._search.bytes

    def finish(self, budget: Budget) -> NodeCircuit:
        """Return the circuit. After OutOfSteps, and only then, this may be called again."""
        ddnnf = self._search.finish(budget)
        return to_arithmetic(ddnnf, self._encoding, self._tables, folded=self._folds)


def to_arithmetic(
    ddnnf: NodeCircuit, encoding: Encoding, tables: Tables, *, folded: bool = False
) -> NodeCircuit:
    """Turn smooth d-DNNF for the first encoding of some tables into their arithmetic circuit.

    A literal becomes its indicator or parameter, and one that stands for neither becomes 1.
    """
    if encoding.slots is None:
        raise InputError("the weights of the second encoding are not the model's parameters")
    by_literal = np.column_stack([np.full_like(encoding.slots, ONE), encoding.slots]).ravel()
    indicators = encoding.indicators.ravel()
    slots, leaves = np.unique(by_literal[indicators == NO_LEAF], return_inverse=True)
    leaf_nodes = indicators.copy()
    leaf_nodes[indicators == NO_LEAF] = tables.sizes.sum() + leaves
    labels = np.append(_owners(encoding, tables), [PRODUCT, SUM]).astype(np.int32)[ddnnf.labels]
    return ddnnf.with_leaves(
        leaf_nodes,
        sizes=tables.sizes,
        labels=labels,
        slots=slots,
        parameters=tables.parameters,
        folded=folded,
    )


def _owners(encoding: Encoding, tables: Tables) -> IntArray:
    """Return the variable of which each Boolean is a state; -1 for a parameter."""
    return np.searchsorted(offsets_of(tables.sizes), encoding.indicators[:, 1], side="right") - 1


class _TreeCompilation(TwoStages):
    """A search down a greedy tree and, if that takes long, down an annealed one."""

    def __init__(
        self,
        encoding: TightEncoding,
        owners: IntArray,
        maximized: IntArray,
        left_out: BoolArray,
        budget: Budget,
    ) -> None:
        variables = len(encoding.sizes)
        self._encoding, self._left_out, self._homes = encoding, left_out, owners.copy()
        self._homes[owners < 0] = variables + encoding.parameter_scopes
        first = np.isin(np.arange(variables), maximized)
        self._tree = TableTree(encoding.sizes, encoding.scopes, first)
        price = int(costs.TREE_ANNEALING_WORK / costs.WORK_PER_SEARCH_STEP)
        steps = costs.STEPS_BEFORE_ANNEALING if self._tree.may_anneal else None
        super().__init__(self._start(budget), steps, price)

    def _reconsider(self, budget: Budget) -> Compilation | None:
        return self._start(budget) if self._tree.anneal() else None

    def _start(self, budget: Budget) -> Compilation:
        outline = self._tree.outline(self._homes, self._encoding.clause_scopes)
        return Compilation(self._encoding.formula, outline, self._left_out, budget)
