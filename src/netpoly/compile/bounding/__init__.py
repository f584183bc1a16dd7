"""The MPE by branch and bound, as the least sum of costs. A cost is minus a log-probability."""
