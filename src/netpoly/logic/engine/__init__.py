"""Tabled resolution that records, for each answer, the rules that make it true.

- Clauses are indexed on first use, on whichever arguments a call binds and on the bound parts of
  its compound arguments. Many clauses with like heads are also indexed by the facts that their
  bodies start with. Of a long run of flat facts, only the heads are read until a goal needs one.
- A goal that a cut may follow has a table of its own, which lists its answers in the order of their
  proofs. After uncertain goals, a cut drops no alternative: each gets the condition that they
  failed.
- A certain answer leaves no rule behind. An uncertain one becomes an atom with one ground rule for
  each derivation, and only the atoms that the question reaches are kept.
- Calls with the same answer share its atom, unless a test such as `var/1` or a cut saw an unbound
  argument, since the answer may then depend on how it was called.
- Nothing recurses in Python, so long lists, deep terms and long chains of calls are safe.
"""
