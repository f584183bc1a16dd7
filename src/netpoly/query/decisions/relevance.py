"""What each decision of an influence diagram knows, and which part of that can matter."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from netpoly.errors import InputError
from netpoly.graph.walks import reached
from netpoly.network import Definition


class Stage(NamedTuple):
    """A decision, the variables that its policy must read, and the utilities that it can affect.

    Attributes:
        lacks: The variables that it does not see, but would read if it did.
    """

    decision: str
    reads: tuple[str, ...]
    utilities: tuple[str, ...]
    lacks: Collection[str] = ()


class Arcs:
    """A diagram's arcs, less those into the variables that are forced.

    Attributes:
        free: The decisions that are left, in the order in which they are made.
        knows: For each of them, its parents, the earlier decisions, and their parents.
    """

    def __init__(self, network: Definition, forced: Collection[str]) -> None:
        self._network, self._forced = network, forced
        self.free = [name for name in network.decisions if name not in forced]
        self.parents = {n: () if n in forced else node.parents for n, node in network.nodes.items()}
        self.parents |= {name: utility.parents for name, utility in network.utilities.items()}
        self.children: dict[str, list[str]] = {name: [] for name in self.parents}
        for name, parents in self.parents.items():
            for parent in parents:
                self.children[parent].append(name)
        before = {name: reached([name], network.parents) for name in self.free}
        for first, second in pairwise(self.free):
            if first not in before[second]:
                raise InputError(
                    f"the decisions {first!r} and {second!r} have no order: no path leads from "
                    "one to the other. Add an arc from the earlier to the later, or set one of them"
                )
        self.knows = {
            name: dict.fromkeys(
                known
                for earlier in network.decisions
                if earlier in before[name]
                for known in (*network.parents(earlier), earlier)
                if known != name
            )
            for name in self.free
        }

    def last_cause(self, names: Iterable[str]) -> str | None:
        """Return the latest free decision that one of some variables depends on, if any does."""
        last = max((self._last_causes.get(name, -1) for name in names), default=-1)
        return self.free[last] if last >= 0 else None

    @cached_property
    def _last_causes(self) -> dict[str, int]:
        """The number of the latest free decision above each variable that has one."""
        found: dict[str, int] = {}

        def unmarked(name: str) -> list[str]:
            return [child for child in self.children[name] if child not in found]

        for number, decision in reversed([*enumerate(self.free)]):
            found |= dict.fromkeys(reached([decision], unmarked), number)
        return found

    def stages(
        self, observed: Collection[str], findings: Collection[str], told: Mapping[str, str]
    ) -> list[Stage]:
        """Return the free decisions from the last to the first.

        Args:
            observed: The variables whose states every decision knows.
            findings: Those, and the ones with soft evidence.
            told: Further variables that are seen, each with the first decision that sees it.
        """
        parents, stages = dict(self.parents), []
        children = {name: list(own) for name, own in self.children.items()}
        fixed = {*observed, *self._forced}
        for number, decision in reversed([*enumerate(self.free)]):
            extra = [name for name, first in told.items() if first in self.free[: number + 1]]
            known = [n for n in {**self.knows[decision], **dict.fromkeys(extra)} if n not in fixed]
            affected = reached([decision], children.__getitem__)
            utilities = tuple(name for name in self._network.utilities if name in affected)
            given = {*known, *fixed, decision}
            near = _connected(utilities, given, findings, parents, children)
            reads = tuple(name for name in known if name in near)
            lacks = _unseen_below(near, given, children)
            for parent in parents[decision]:
                children[parent].remove(decision)
            for parent in reads:
                children[parent].append(decision)
            parents[decision] = reads
            stages.append(Stage(decision, reads, utilities, lacks))
        return stages


def _unseen_below(
    starts: Iterable[str], given: Collection[str], children: Mapping[str, list[str]]
) -> Collection[str]:
    """Walk down from some nodes, and leave out the given ones."""

    def unseen(names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in given]

    return reached(unseen(starts), lambda name: unseen(children[name]))


def _connected(
    starts: Collection[str],
    given: Collection[str],
    findings: Collection[str],
    parents: Mapping[str, tuple[str, ...]],
    children: Mapping[str, list[str]],
) -> Collection[str]:
    """Walk the moral graph of all their ancestors from some nodes, up to the given ones."""
    ancestors = reached([*starts, *given, *findings], parents.__getitem__)

    def neighbours(name: str) -> list[str]:
        families = () if name in given else (name, *children[name])
        return [
            each for child in families if child in ancestors for each in (child, *parents[child])
        ]

    return reached(starts, neighbours)
