"""Learn Bayesian networks and probabilistic logic programs from data, and query them exactly.

`load` reads a model, `Network` builds one and `Program` takes its text. `Model` has their methods.
`discover` finds a network in a table, or a program's clauses in relational examples.

>>> import netpoly
>>> model = netpoly.Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
>>> round(model.infer("rain", {"wet": True})["rain"]["true"], 3)
0.333
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from netpoly.errors import DataWarning as DataWarning
from netpoly.errors import Error as Error
from netpoly.errors import ImpossibleEvidence as ImpossibleEvidence
from netpoly.errors import InputError as InputError
from netpoly.errors import LimitExceeded as LimitExceeded

# Imported on first use: a command on a network should not pay for the logic engine.
_HOMES = {
    "api.discovering": ["discover"],
    "api.loading": ["load"],
    "api.model": ["Model"],
    "api.network": ["Network"],
    "api.program": ["Program"],
    "errors": ["DataWarning", "Error", "ImpossibleEvidence", "InputError", "LimitExceeded"],
    "learn.likelihood.gradients": ["Gradients"],
    "learn.results": ["Fit", "Score"],
    "learn.rules.result": ["Rules"],
    "learn.structure.result": ["Discovery"],
    "query.approximate.estimate": ["Estimate"],
    "query.assignments": ["Assignments"],
    "query.batch": ["Posteriors", "Tally"],
    "query.conditionals": ["LabelledTable"],
    "query.diagnosis": ["Diagnosis"],
    "query.decisions.strategy": ["Abduction", "Strategy"],
    "query.explanation": ["Explanation", "MaxMarginals"],
    "query.findings": ["Finding", "Influence"],
    "query.information": ["ArcStrengths"],
    "query.joint": ["Joint"],
    "query.posterior": ["Posterior"],
    "query.randomized": ["Decider"],
    "query.sensitivity": ["Sensitivity"],
    "report.picture": ["Picture"],
    "settings": ["Settings"],
}

if TYPE_CHECKING:
    from netpoly.api.discovering import discover as discover
    from netpoly.api.loading import load as load
    from netpoly.api.model import Model as Model
    from netpoly.api.network import Network as Network
    from netpoly.api.program import Program as Program
    from netpoly.learn.likelihood.gradients import Gradients as Gradients
    from netpoly.learn.results import Fit as Fit
    from netpoly.learn.results import Score as Score
    from netpoly.learn.rules.result import Rules as Rules
    from netpoly.learn.structure.result import Discovery as Discovery
    from netpoly.query.approximate.estimate import Estimate as Estimate
    from netpoly.query.assignments import Assignments as Assignments
    from netpoly.query.batch import Posteriors as Posteriors
    from netpoly.query.batch import Tally as Tally
    from netpoly.query.conditionals import LabelledTable as LabelledTable
    from netpoly.query.decisions.strategy import Abduction as Abduction
    from netpoly.query.decisions.strategy import Strategy as Strategy
    from netpoly.query.diagnosis import Diagnosis as Diagnosis
    from netpoly.query.explanation import Explanation as Explanation
    from netpoly.query.explanation import MaxMarginals as MaxMarginals
    from netpoly.query.findings import Finding as Finding
    from netpoly.query.findings import Influence as Influence
    from netpoly.query.information import ArcStrengths as ArcStrengths
    from netpoly.query.joint import Joint as Joint
    from netpoly.query.posterior import Posterior as Posterior
    from netpoly.query.randomized import Decider as Decider
    from netpoly.query.sensitivity import Sensitivity as Sensitivity
    from netpoly.report.picture import Picture as Picture
    from netpoly.settings import Settings as Settings
else:  # a type checker that saw __getattr__ would accept any name
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"netpoly.{home}"), name)
        raise AttributeError(f"module 'netpoly' has no attribute {name!r}")

    def __dir__():
        return __all__
