"""Unification in a clause's environment.

An environment is a list with the value of each variable, or None. While all of its values are
ground it keeps its first length, and the engine's fast paths test for just that: whatever binds a
variable to a term with variables also appends a cell.
"""

from __future__ import annotations

from typing import TypeAlias

from netpoly.logic.terms import (
    Term,
    Var,
    is_ground,
    resolve,
    shifted,
    size_of,
    variables_of,
    walk,
    width_of,
)

Environment: TypeAlias = list[Term]


def unify(left: Term, right: Term, env: Environment) -> bool:
    """Make two terms equal by binding variables. On failure the environment is spoiled."""
    pairs = [(left, right)]
    while pairs:
        left, right = pairs.pop()
        left, right = walk(left, env), walk(right, env)
        if left is right:
            continue
        if type(left) is Var:
            matched = _bind(left, right, env)
        elif type(right) is Var:
            matched = _bind(right, left, env)
        elif not (isinstance(left, tuple) and isinstance(right, tuple)) or (
            is_ground(left) and is_ground(right)
        ):
            matched = left == right
        elif matched := len(left) == len(right):
            pairs.extend(zip(left, right, strict=True))
        if not matched:
            return False
    return True


def _bind(var: Var, term: Term, env: Environment) -> bool:
    if not is_ground(term):
        term = resolve(term, env)
        if variables := variables_of(term):
            if var in variables:
                return False
            env.append(None)
    env[var.index] = term
    return True


def imported(term: Term, env: Environment) -> Term:
    """Return a term that stands alone with new variables of an environment for its own."""
    if is_ground(term):
        return term
    offset = len(env)
    env.extend([None] * width_of(term))
    return shifted(term, offset)


def copying_cost(term: Term) -> int:
    """Return about how many steps it takes to rename a term. Ground terms are shared."""
    return 3 if is_ground(term) else 4 * size_of(term)


def match_head(head: Term, call: Term, env: Environment) -> bool:
    """Unify a head with a call whose arguments are ground, or None for unconstrained."""
    for pattern, value in zip(head, call, strict=True):
        if value is None:
            continue
        if type(pattern) is Var:
            known = env[pattern.index]
            if known is None:
                env[pattern.index] = value
            elif known != value:
                return False
        elif pattern != value and not (isinstance(pattern, tuple) and unify(pattern, value, env)):
            return False
    return True
