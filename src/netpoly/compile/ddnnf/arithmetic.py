"""From a model to an arithmetic circuit, by way of an encoding and its d-DNNF."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netpoly.arrays import IntArray, int_array, offsets_of
from netpoly.circuit.nodes import PRODUCT, SUM, NodeCircuit
from netpoly.cnf.encodings import NO_LEAF, Encoding
from netpoly.cnf.tight import TightEncoding, encode_tightly, fold_equal_values
from netpoly.compile.ddnnf.compiler import Budget, compile_with
from netpoly.compile.ddnnf.outline import Outline, outline_tables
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
    encoding = encode_tightly(fold_equal_values(tables) if fold_parameters else tables)
    means_nothing = encoding.indicators[:, 0] == NO_LEAF  # as a false literal, or a free parameter
    left_out = np.outer(means_nothing, [True, False, True])
    outline = _outline(encoding, tables, int_array(maximized))
    ddnnf = compile_with(encoding.formula, outline, left_out, Budget(budget, max_memory, progress))
    return to_arithmetic(ddnnf, encoding, tables, folded=fold_parameters)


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


def _outline(encoding: TightEncoding, tables: Tables, maximized: IntArray) -> Outline:
    homes = _owners(encoding, tables)
    homes[homes < 0] = len(tables.sizes) + encoding.parameter_scopes
    first = np.zeros(len(tables.sizes), dtype=np.bool_)
    first[maximized] = True
    return outline_tables(encoding.sizes, encoding.scopes, first, homes, encoding.clause_scopes)
