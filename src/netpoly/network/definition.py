"""A network as a source of graphs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from netpoly.errors import InputError
from netpoly.graph import Scope
from netpoly.memo import Memo
from netpoly.network import checks
from netpoly.network.checked import CheckedNetwork
from netpoly.network.lowering import LoweredNetwork

_INTERVENTIONS_KEPT = 16  # each keeps a compiled circuit alive


class Definition(CheckedNetwork):
    """A checked network that keeps its lowerings, and shares them with `with_parameters`."""

    _origin: Definition

    @property
    def goals(self) -> tuple[str, ...]:
        """Unlike a program, a network asks for nothing itself."""
        return ()

    def lower(self, scope: Scope | None = None) -> LoweredNetwork:
        """Return the graph of the whole network, under the scope's interventions."""
        forced = self.interventions(scope.do) if scope and scope.do else {}
        lowered = self.lower_open(forced)
        for name in lowered.unset:
            if not scope or name not in scope.by_row:
                raise InputError(
                    f"the decision {name!r} is not set: give it one state, as in -e "
                    f"{name}={self.variables[name].states[0]}, or let `decide` choose it"
                )
        return lowered

    def lower_open(self, forced: dict[str, int] | None = None) -> LoweredNetwork:
        """Return the same, in which a decision that is not forced weighs 1 in every state."""
        if self.timeline:
            stated = f" (its file has {self.steps})" if self.steps else ""
            raise InputError(
                f"the network is dynamic: give the number of steps{stated}, "
                "with --steps T or unroll(T)"
            )
        self.require_numbers()
        return self._lowered(forced or {})

    @property
    def structure(self) -> LoweredNetwork:
        """The lowering of the first network that had this structure, with that one's numbers."""
        return self._origin._lowered({})

    @cached_property
    def _lowerings(self) -> tuple[Memo[LoweredNetwork], Memo[LoweredNetwork]]:
        """The network itself, which is always kept, and those under interventions."""
        return Memo(), Memo(_INTERVENTIONS_KEPT)

    def _lowered(self, forced: dict[str, int]) -> LoweredNetwork:
        def lower() -> LoweredNetwork:
            if self._origin is self:
                return LoweredNetwork(self, forced)
            return self._origin._lowered(forced).with_numbers_of(self)

        return self._lowerings[bool(forced)].get(frozenset(forced.items()), lower)

    def interventions(self, do: Iterable[tuple[str, object]]) -> dict[str, int]:
        """Return the state that each of some variables is forced into."""
        forced: dict[str, int] = {}
        for written, state in do:
            if self.markov:
                raise InputError("a Markov network has no causal direction to intervene on")
            name = self.name_of(written)
            index = checks.state_number(self.variable(name), state)
            if forced.setdefault(name, index) != index:
                raise InputError(f"two interventions set {name!r} to different states")
        return forced
