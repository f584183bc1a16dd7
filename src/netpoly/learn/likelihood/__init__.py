"""The likelihood of examples, and their expected counts: the E-step that all else shares.

Before the first pass:

1. Equal rows are merged, and factors on which no observation depends are dropped.
2. The model is cut at the variables that every row observes. Factors with no other variables are
   counted once, so complete data needs no circuit, however wide the network.
3. Parts of one shape, in any example, share a circuit, and their rows are merged again. Small parts
   are packed together, since each pass has a fixed cost.
4. A program is grounded once for all its examples, and a choice is switched off in the examples
   that do not depend on it. If the examples observe less than an eighth of the atoms on average, or
   each is far narrower than all together, it is grounded once for each set of observed atoms.
"""
