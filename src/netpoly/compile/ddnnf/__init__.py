"""A top-down knowledge compiler, from CNF to smooth d-DNNF and on to arithmetic circuits."""

from netpoly.compile.ddnnf.arithmetic import compile_ddnnf, to_arithmetic
from netpoly.compile.ddnnf.formulas import compile_cnf

__all__ = ["compile_cnf", "compile_ddnnf", "to_arithmetic"]
