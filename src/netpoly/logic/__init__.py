"""Probabilistic logic programs: from text to a ground program, and on to a graph."""
