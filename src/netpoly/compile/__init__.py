"""From a graph to a circuit: the compilers, and the planner that chooses among them."""
