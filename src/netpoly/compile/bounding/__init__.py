"""The MPE by branch and bound, as the least sum of costs. A cost is minus a log-probability.

1. `reducing.py` drops dead states, and eliminates each variable whose removal makes no table
   larger.
2. `shifting.py` moves costs between tables, by sequential reweighted message passing, which raises
   a lower bound and gives a guess. A state dies if the bound excludes it, or if another does as
   well whatever the neighbours are.
3. `tree.py` repeats those two until they stall. What is left is split into independent parts,
   eliminated if it is narrow, and otherwise branched on. Each branch starts again at 1.
4. `search.py` gives up to two thirds of the time to better settings, which prune more: by
   annealing, and by solving a neighbourhood of the best one (`improving.py`). If zeros make any
   setting hard to find, a SAT solver finds the first (`satisfying.py`).
"""
