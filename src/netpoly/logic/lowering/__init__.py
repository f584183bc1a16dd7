"""From a ground program to a graph. `docs/methods.md` explains the methods."""

from netpoly.logic.lowering.lower import lower_ground
from netpoly.logic.lowering.result import STATES, Draw, GroundGraph

__all__ = ["STATES", "Draw", "GroundGraph", "lower_ground"]
