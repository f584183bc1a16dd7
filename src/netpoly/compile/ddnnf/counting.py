"""Model counting: exact integers without weights, and decimals that never underflow with them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction

import numpy as np

from netpoly.circuit.nodes import NodeCircuit
from netpoly.cnf.formula import Cnf, Weight
from netpoly.compile.ddnnf.compiler import compile_cnf
from netpoly.progress import Progress, silent

ROUNDED = Context(prec=50, Emin=MIN_EMIN, Emax=MAX_EMAX)
"""The arithmetic of weighted counts. Rounding in a billion nodes leaves 40 digits right."""

_EXACT = Context(prec=MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)
_DIRECT_BITS = 2**12


def count_models(
    formula: Cnf,
    *,
    budget: float | None = None,
    max_memory: int | None = None,
    progress: Progress = silent,
) -> int | Decimal:
    """Return the number of a formula's models, or their total weight if it has weights."""
    used, literals = np.unique(np.abs(formula.literals), return_inverse=True)
    counted = formula.shown if formula.shown is not None else range(1, formula.variables + 1)
    weights = {
        literal: weight
        for literal, weight in (formula.weights or {}).items()
        if abs(literal) in counted
    }
    # Variables with neither clause nor weight only double the count, however many there are.
    kept = np.union1d(used, np.fromiter(map(abs, weights), dtype=np.int64))
    numbers = {variable: number for number, variable in enumerate(kept.tolist(), start=1)}
    shown = frozenset(number for variable, number in numbers.items() if variable in counted)
    literals = np.sign(formula.literals) * (1 + np.searchsorted(kept, used))[literals]
    core = Cnf(len(kept), formula.offsets, literals, shown=shown)
    circuit = compile_cnf(core, budget=budget, max_memory=max_memory, progress=progress)
    doublings = len(counted) - len(shown)
    if formula.weights is None:
        return count_circuit(circuit) << doublings
    renumbered = {numbers[abs(x)] * (1 if x > 0 else -1): weight for x, weight in weights.items()}
    return ROUNDED.multiply(weigh_circuit(circuit, renumbered), ROUNDED.power(2, doublings))


def count_circuit(ddnnf: NodeCircuit) -> int:
    """Return the number of models of smooth d-DNNF, over the variables that it mentions."""
    return int(ddnnf.evaluate([1] * ddnnf.leaves))


def weigh_circuit(ddnnf: NodeCircuit, weights: Mapping[int, Weight]) -> Decimal:
    """Return the total weight of the models of smooth d-DNNF, given weights by DIMACS literal."""
    variables = range(1, len(ddnnf.sizes) + 1)
    pairs = [[Fraction(weights.get(literal, 1)) for literal in (-v, v)] for v in variables]
    with localcontext(ROUNDED):
        if min(weights.values(), default=0) >= 0:
            leaves = [Decimal(w.numerator) / w.denominator for pair in pairs for w in pair]
            return +Decimal(ddnnf.evaluate(leaves))
        # Terms may cancel, so nothing is rounded before the end.
        scales = [math.lcm(false.denominator, true.denominator) for false, true in pairs]
        whole = [int(w * scale) for pair, scale in zip(pairs, scales, strict=True) for w in pair]
        return to_decimal(ddnnf.evaluate(whole)) / math.prod(map(Decimal, scales))


def to_decimal(number: int) -> Decimal:
    """Return an integer exactly. Unlike `str` and `Decimal`, this is quick on a million digits."""
    half = number.bit_length() // 2
    if half < _DIRECT_BITS:
        return Decimal(number)
    high, low = number >> half, number & ((1 << half) - 1)
    return _EXACT.fma(to_decimal(high), _EXACT.power(2, half), to_decimal(low))
