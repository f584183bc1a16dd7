"""Unification in a clause's environment.

An environment is a list with the value of each variable, or None. While all of its values are
ground it keeps its first length, and the engine's fast paths test for just that: whatever binds a
variable to a term with variables also appends a cell.
"""

from __future__ import annotations

from typing import TypeAlias

from netpoly.logic.terms import (
    Nested,
    Term,
    Var,
    is_ground,
    resolve,
    shifted,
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
    """Return about how many steps it takes to rename a term. Its ground parts are shared."""
    cost, parts = 3, [term]
    for part in parts:
        if isinstance(part, tuple) and not is_ground(part):
            cost += 2 + len(part)
            parts += part
    return cost


def match_ground(pattern: Term, value: Term, env: Environment) -> bool:
    """Unify a term with a ground one, which is quicker since nothing can be aliased."""
    pairs = [(pattern, value)]
    for pattern, value in pairs:
        while type(pattern) is Var:
            if env[pattern.index] is None:
                env[pattern.index] = value
            pattern = env[pattern.index]
        if pattern is value:
            continue
        if not isinstance(pattern, tuple) or (isinstance(pattern, Nested) and pattern.ground):
            if pattern != value:
                return False
        elif isinstance(value, tuple) and len(pattern) == len(value):
            pairs += zip(pattern, value)  # noqa: B905, since a keyword doubles its time
        else:
            return False
    return True


def match_around(pairs: list[tuple[Term, Term]], env: Environment) -> bool | None:
    """Match parts of a head with those of a call, except where the call has a variable.

    Whatever the body makes of the head then fits the call, and the environment stays ground. That
    fails if a variable of the call comes twice, or would be inside a value: then return None.
    """
    seen = set()
    for own, called in pairs:
        if type(called) is Var:
            if called in seen:
                return None
            seen.add(called)
        elif is_ground(called):
            if not match_ground(own, called, env):
                return False
        elif type(own) is Var:
            return None
        elif isinstance(own, tuple) and len(own) == len(called) and own[0] == called[0]:
            pairs += zip(own[1:], called[1:])  # noqa: B905
        else:
            return False
    return True


def unify_with_copy(goal: Term, term: Term, env: Environment) -> bool:
    """Unify a goal of an environment with a term that stands alone."""
    if is_ground(term):
        return match_ground(goal, term, env)
    return unify(goal, imported(term, env), env)
