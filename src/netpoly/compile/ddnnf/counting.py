"""Model counting: exact integers without weights, and decimals that never underflow with them."""

from __future__ import annotations

import math
from collections import Counter
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction

import numpy as np

from netpoly.arrays import distinct, int_array
from netpoly.circuit.nodes import NodeCircuit
from netpoly.cnf.formula import Cnf, Weight
from netpoly.compile.ddnnf import decimals
from netpoly.compile.ddnnf.compiler import Budget, is_search_compiled
from netpoly.compile.ddnnf.formulas import FormulaCompilation
from netpoly.progress import Progress, silent

ROUNDED = Context(prec=50, Emin=MIN_EMIN, Emax=MAX_EMAX)
"""The arithmetic of weighted counts. Rounding in a billion nodes leaves 40 digits right."""

_EXACT = Context(prec=MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)
_DIRECT_BITS = 2**12
_FEW_LITERALS = 300  # even plain Python makes their short search at once
_MOST_KERNEL_DIGITS = 5000  # Python multiplies longer numbers in less than quadratic time
_PYTHON_EDGE_SECONDS = 2e-7
_EDGES_PER_LEAF = 10  # as long as it takes to hand the kernel a leaf


def count_models(
    formula: Cnf,
    *,
    budget: float | None = None,
    max_memory: int | None = None,
    progress: Progress = silent,
) -> int | Decimal:
    """Return the number of a formula's models, or their total weight if it has weights.

    Either is multiplied by the formula's multiplier.
    """
    counted = range(1, formula.variables + 1) if formula.shown is None else formula.shown
    weights = {x: weight for x, weight in (formula.weights or {}).items() if abs(x) in counted}
    # Variables with neither clause nor weight only double the count, however many there are.
    kept = distinct(np.abs(np.append(formula.literals, int_array(list(weights)))))
    shown = frozenset(new for new, old in enumerate(kept.tolist(), start=1) if old in counted)
    literals = np.sign(formula.literals) * (1 + np.searchsorted(kept, np.abs(formula.literals)))
    pairs = [[weights.get(-v, 1), weights.get(v, 1)] for v in kept.tolist()]
    # A literal that weighs 0 is as good as false, and a weight that both have is a common factor.
    units = [v if true else -v for v, (false, true) in enumerate(pairs, 1) if not (false and true)]
    unseen = np.array([false == true for false, true in pairs], dtype=np.bool_)
    factors = Counter(false for false, true in pairs if false == true)
    pairs = [[1, 1] if false == true else [false, true] for false, true in pairs]
    offsets = np.append(formula.offsets, len(literals) + 1 + np.arange(len(units)))
    core = Cnf(len(kept), offsets, np.append(literals, int_array(units)), shown=shown)
    limits = Budget(budget, max_memory, progress)
    # A count is the same from any circuit, so its way may depend on whether kernels are at hand.
    is_slow = len(literals) > _FEW_LITERALS and not is_search_compiled()
    circuit = FormulaCompilation(core, unseen, limits, simplifies_first=is_slow).finish(limits)
    doublings = len(counted) - len(shown)
    numerator, denominator = formula.multiplier.as_integer_ratio()
    if formula.weights is None and denominator == 1:
        return count_circuit(circuit) * numerator << doublings
    with localcontext(ROUNDED):
        is_signed = min(weights.values(), default=0) < 0
        total = (_weigh_exactly if is_signed else _weigh)(circuit, pairs) * Decimal(2) ** doublings
        total *= math.prod(_rounded(weight) ** times for weight, times in factors.items())
        return total * to_decimal(numerator) / denominator


def count_circuit(ddnnf: NodeCircuit) -> int:
    """Return the number of models of smooth d-DNNF, over the variables that it mentions."""
    digits = int(np.log10(ddnnf.sizes).sum()) + 1
    if digits <= _MOST_KERNEL_DIGITS and _kernel_pays(ddnnf):
        return int(decimals.evaluate(ddnnf, [Decimal(1)] * ddnnf.leaves, digits))
    return int(ddnnf.evaluate([1] * ddnnf.leaves))


def _kernel_pays(circuit: NodeCircuit) -> bool:
    saved = len(circuit.children) - _EDGES_PER_LEAF * circuit.leaves
    return circuit.leaves > 0 and decimals.EVALUATE.pays(max(saved, 0) * _PYTHON_EDGE_SECONDS)


def _weigh(circuit: NodeCircuit, pairs: list[list[Weight]]) -> Decimal:
    leaves = [_rounded(weight) for pair in pairs for weight in pair]
    if _kernel_pays(circuit):
        return decimals.evaluate(circuit, leaves, ROUNDED.prec)
    return Decimal(circuit.evaluate(leaves))


def _rounded(weight: Weight) -> Decimal:
    numerator, denominator = weight.as_integer_ratio()
    return Decimal(numerator) / denominator


def _weigh_exactly(circuit: NodeCircuit, pairs: list[list[Weight]]) -> Decimal:
    """Terms may cancel, so count in integers, with each variable's weights over one denominator."""
    whole, denominator = [], Decimal(1)
    for pair in pairs:
        scale = math.lcm(*(Fraction(weight).denominator for weight in pair))
        whole += [int(Fraction(weight) * scale) for weight in pair]
        denominator *= scale
    return to_decimal(circuit.evaluate(whole)) / denominator


def to_decimal(number: int) -> Decimal:
    """Return an integer exactly. Unlike `str` and `Decimal`, this is quick on a million digits."""
    half = number.bit_length() // 2
    if half < _DIRECT_BITS:
        return Decimal(number)
    high, low = number >> half, number & ((1 << half) - 1)
    return _EXACT.fma(to_decimal(high), _EXACT.power(2, half), to_decimal(low))
