"""Fuzzing of every parser. `python -m fuzz --help` says how."""
