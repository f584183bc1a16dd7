"""Weighted CNF, the encodings of a graph, and MaxSAT."""
