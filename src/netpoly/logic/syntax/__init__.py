"""Prolog text: operators, tokens, and reading and writing terms."""
