"""Unification, comparison and `is`: the builtins that work in a clause's own environment."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from netpoly.logic.arithmetic import Functions, evaluate
from netpoly.logic.engine.unification import Environment, unify
from netpoly.logic.terms import Indicator, Term, Var, detached, order_key, real, resolve

Check: TypeAlias = Callable[[Term, Environment, Functions], bool]


def _is(goal: Term, env: Environment, functions: Functions) -> bool:
    value = evaluate(goal[2], env, functions)
    if type(value) is float:
        value = real(value)
    elif type(value) is not int:  # a negative power
        value = real(float(value))
    target = goal[1]
    if type(target) is Var and env[target.index] is None:
        env[target.index] = value
        return True
    return unify(target, value, env)


def _numeric(holds: Callable[[Any, Any], bool]) -> Check:
    return lambda goal, env, functions: holds(
        evaluate(goal[1], env, functions), evaluate(goal[2], env, functions)
    )


def _compared(holds: Callable[[Any, Any], bool], key: Callable[[Term], Any]) -> Check:
    return lambda goal, env, _: holds(key(resolve(goal[1], env)), key(resolve(goal[2], env)))


_ARITHMETIC = {
    "<": operator.lt,
    ">": operator.gt,
    "=<": operator.le,
    ">=": operator.ge,
    "=:=": operator.eq,
    "=\\=": operator.ne,
}

CHECKS: Mapping[Indicator, Check] = {
    ("is", 2): _is,
    ("=", 2): lambda goal, env, _: unify(goal[1], goal[2], env),
    ("\\=", 2): lambda goal, env, _: not unify(goal[1], goal[2], env.copy()),
    ("==", 2): _compared(operator.eq, lambda term: term),
    ("\\==", 2): _compared(operator.ne, lambda term: term),
    ("=@=", 2): _compared(operator.eq, detached),
    ("\\=@=", 2): _compared(operator.ne, detached),
    **{(name, 2): _numeric(holds) for name, holds in _ARITHMETIC.items()},
    **{(f"@{name}", 2): _compared(_ARITHMETIC[name], order_key) for name in ("<", ">", "=<", ">=")},
}

LOGICAL = frozenset({("is", 2), ("=", 2), *[(name, 2) for name in _ARITHMETIC]})
"""The checks that give the same answers, or an error, whichever arguments are bound."""
