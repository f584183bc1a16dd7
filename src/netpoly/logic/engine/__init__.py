"""Tabled resolution that records, for each answer, the rules that make it true."""
