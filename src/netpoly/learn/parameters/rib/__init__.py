"""RIB: the Information Bottleneck with a fully factorised Q. It compiles nothing, and is biased.

The method is from Riguzzi and Di Mauro, "Applying the information bottleneck to statistical
relational learning" (2012). `docs/methods.md` gives its equations.
"""

from netpoly.learn.parameters.rib.continuation import run_rib

__all__ = ["run_rib"]
