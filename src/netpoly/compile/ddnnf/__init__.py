"""A top-down knowledge compiler, from CNF to smooth d-DNNF and on to arithmetic circuits.

- Propagation: two watched literals.
- Learning: first unique implication point. What was cached inside a refuted branch is forgotten,
  since a learned clause can cut off models of one component when another has none.
- Components: split after every decision. A subtree of the decomposition that no decision has
  touched counts as one item, so a chain costs linear time.
- Cache: keyed on a component's exact variables and clauses; a hash only finds the entry.
- Gates: one whose output no open clause reads counts as 1 and is dropped, with all that only it
  read.
- Branching: down an elimination tree. For a formula whose tree is wide, mostly by occurrences and
  recent conflicts.
- Trees: greedy, and for a long formula such as a plan also breadth first. A model's is annealed
  once its search has taken half a second.

The search keeps its state in arrays and runs in short slices, between which it reports progress,
hears Ctrl-C and grows within the memory limit. Small jobs run the same source as plain Python. One
that takes turns with decision diagrams goes on where it stopped, if it holds at most a quarter of
the memory.
"""

from netpoly.compile.ddnnf.arithmetic import compile_ddnnf, to_arithmetic
from netpoly.compile.ddnnf.formulas import compile_cnf

__all__ = ["compile_cnf", "compile_ddnnf", "to_arithmetic"]
