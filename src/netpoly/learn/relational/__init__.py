"""Learning and scoring from mega-examples, the relational data sets of cplint.

`sources`, `dataset`, `folds` and `labels` read them, and `theory` grounds the clauses in each.
`terms` cuts the result into `formulas` and `shapes`, of which `likelihood` makes a problem.
"""

from netpoly.learn.relational.examples import MegaExamples
from netpoly.learn.relational.sources import has_mega_examples

__all__ = ["MegaExamples", "has_mega_examples"]
