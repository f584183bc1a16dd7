"""The one intermediate form: variables, factors, parameter slots and encoded evidence."""

from netpoly.graph.evidence import UNOBSERVED, Evidence
from netpoly.graph.factors import FIRST_SLOT, ONE, ZERO, Choice, Factor, Gate, Graph, Literal, Table
from netpoly.graph.lowered import Lowered, Scope, Source

__all__ = [
    "FIRST_SLOT",
    "ONE",
    "UNOBSERVED",
    "ZERO",
    "Choice",
    "Evidence",
    "Factor",
    "Gate",
    "Graph",
    "Literal",
    "Lowered",
    "Scope",
    "Source",
    "Table",
]
