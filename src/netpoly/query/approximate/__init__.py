"""Posteriors that are asked for as approximate: estimates, with bounds that hold.

The files named are here and under `compile/minibuckets/`.

1. Bound. Elimination splits any bucket whose table would be too large into *mini-buckets*, with
   weights that sum to 1 (`partition.py`). By Hölder's inequality the result is above Pr(e). Rounds
   of moment matching move numbers and weight among them to lower it (`sweeps.py`). Barren variables
   take no part.
2. Choose the order (`problem.py`). The best order for exact work can be the worst here: on a grid,
   a sweep splits at every step. So up to 17 are compared by their splits, and the best two by their
   bounds, as is the order from effects to causes.
3. Draw each variable from its bucket (`particles.py`). No weight can exceed the bound. Only
   variables that a split touches, and barren ones with their ancestors in the order, are drawn. The
   rest are summed exactly, by one pass down from the weighted counts.
4. Resample if few draws are effective. Thousands of particles then go together, and light ones give
   way to copies of heavy ones. Each set is one draw, still unbiased and below the bound. With very
   few, the estimates lean on the mini-buckets' own beliefs. Belief propagation is not used in their
   place, since it settles on one mode and its draws then look even when they are wrong.
5. Give intervals by betting (`intervals.py`). They hold at any stopping time, and the risk is
   shared among all of their ends. If no draw has weight, the lower bound is one world from the
   search for an MPE.
6. Look around each variable if its bounds are still wide (`neighbourhoods.py`). In a large model
   the bound is many times Pr(e), so no number of draws bounds a marginal. But its odds follow from
   the tables nearby, with the worst assumed of all beyond, and those bounds are certain. They
   narrow with time where influence fades with distance, as in a weakly coupled field of any size. A
   table with a zero ends a neighbourhood.

`by_buckets.py` does the first five in stages, each with ten times the work of the last, and keeps
the tightest bounds of any.
"""
