"""Bayesian and Markov networks, and their lowering to a graph."""
