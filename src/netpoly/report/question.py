"""What a page is about: a model, what is asked of it, and what is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from netpoly import costs
from netpoly.graph.states import state_index
from netpoly.network import Definition
from netpoly.query.case import Case
from netpoly.query.posterior import Posterior
from netpoly.report.structure import NodesAndLinks


class Premise(NamedTuple):
    """Something given about a variable. `role` is "observed", "soft" or "forced"."""

    name: str
    role: str
    label: str


@dataclass(frozen=True)
class Question:
    """The model's own methods, with the evidence and interventions already put in.

    Attributes:
        asked: Each query as it was written, with a state or None; empty for the model's default.
        prior: Like `infer`, but with the interventions alone.
        structure: Returns the nodes and links to draw.
        observes_decision: Whether some evidence makes a decision, and so cannot be withdrawn.
        diagram: The influence diagram to draw. The methods are those of it under the `policy`.
        policy: The decisions that were left open, and follow the best policy.
    """

    title: str
    asked: Sequence[tuple[str, object]]
    do: Sequence[tuple[str, object]]
    case_for: Callable[..., Case]
    infer: Callable[[Sequence[str] | None], Posterior]
    prior: Callable[[Sequence[str]], Posterior]
    structure: Callable[[], NodesAndLinks]
    observes_decision: bool = False
    diagram: Definition | None = None
    policy: Sequence[str] = ()

    @property
    def goals(self) -> list[str] | None:
        """The queries without their states, as a model's methods take them."""
        return [name for name, _ in self.asked] or None

    @cached_property
    def case(self) -> Case:
        """The question, resolved."""
        return self.case_for(self.goals)

    def require_room(self) -> None:
        """Raise LimitExceeded unless a program can hold a second question as large as this one."""
        held = 2 * costs.KEPT_RULE_BYTES * self.case.lowered.rule_count
        self.case.circuits.settings.require_memory(held, "a further question needs")

    def shares_graph(self, name: str) -> bool:
        """Return whether a name is among queries that all need the same graph as the evidence."""
        return name in self.case.query and self.case.lowered.evidence_needs(self.case.query)

    @cached_property
    def states(self) -> Mapping[str, str]:
        """The state of each query that names one."""
        lowered, chosen = self.case.lowered, {}
        for written, state in self.asked:
            for name in lowered.answers([written], ()) if state is not None else ():
                states = lowered.states(name)
                chosen[name] = states[state_index(name, states, state)]
        return chosen

    @cached_property
    def findings(self) -> list[Premise]:
        """The evidence, the model's own included, and then the interventions."""
        case = self.case
        found = [
            Premise(name, "observed", f"{name}={case.lowered.states(name)[state]}")
            for name, state in case.observed.items()
        ]
        for name, weights in case.soft.items():
            ratio = " : ".join(f"{weight:g}" for weight in weights)
            allowed = " or ".join(case.allowed(name))
            found.append(
                Premise(name, "soft", f"{name}={allowed}" if allowed else f"{name} ~ {ratio}")
            )
        for written, forced in self.do:
            name = written if written.startswith("\\+") else case.lowered.spell(written)
            is_literal = name.startswith("\\+") and str(forced).lower() == "true"
            label = f"do({name})" if is_literal else f"do({name}={forced})"
            found.append(Premise(name, "forced", label))
        return found
