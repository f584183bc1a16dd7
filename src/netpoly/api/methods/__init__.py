"""The methods that networks and programs share, by job. `Model` has them all.

Each puts its question with `case`, and hands that to one function of `netpoly.query` or
`netpoly.learn`, which it imports when called, to keep start-up short.
"""
