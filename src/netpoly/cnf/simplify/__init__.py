"""Simplifying a formula before a search, without changing what a job can see of it.

A variable is *unseen* if its literals weigh the same and the job only sums over it. It is *defined*
if the others leave it one value.

- A gate that nothing reads goes, with its clauses. Found by a small refutation of its own clauses,
  so any gate is found. For unseen variables.
- A defined variable is resolved away, if that halves its clauses and cannot widen the formula.
  Found by the same, and then SAT. For unseen variables.
- A variable outside a projection is resolved away, if that adds no clause. For hidden variables.
- One that the shown variables define may be decided as they are. Found by gates, and then Padoa's
  test. For hidden variables.
- Constants become units, and equal variables that share a clause one. Found by SAT, on the pairs
  that no model has told apart. For all; one that is seen stays tied to its equal.

The work of each step is bounded by the formula's size, and SAT gets about half a second; what is
not found by then is left to the search. With less than 400 bytes of memory for each literal,
nothing is simplified.
"""
