"""Simplifying a formula before a search, without changing what a job can see of it."""
