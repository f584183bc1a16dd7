"""Writing a model in the format that an extension names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from netpoly.arrays import int_array
from netpoly.errors import check_choice
from netpoly.files import PathLike
from netpoly.formats import catalog
from netpoly.network import Definition, Deterministic
from netpoly.query.case import Case, Circuits, Inquiry
from netpoly.query.splitting import parts

if TYPE_CHECKING:
    from netpoly.formats.saved.npc import StoredProgram


def save_boolean(case: Case, path: PathLike, encoding: int) -> None:
    """Write a weighted formula or its circuit."""
    from netpoly.formats.boolean.export import export

    check_choice("encoding", encoding, (1, 2))
    export(path, case.lowered, case.evidence, encoding=encoding, settings=case.circuits.settings)


def save_circuit(model: Definition | StoredProgram, case: Case | None, path: PathLike) -> None:
    """Write a model with a plan for each graph that its marginals take, if it has a case."""
    from netpoly.formats.saved import npc

    npc.write(path, model, parts(case) if case else ())


def save_network(
    definition: Definition, path: PathLike, given: Inquiry, own: Sequence[tuple[str, str]]
) -> None:
    """Write a network under its interventions, with its evidence and a program's `own`."""
    given = given._replace(evidence=[*own, *given.evidence])
    definition, observed = with_findings(definition, given)
    catalog.write_network(definition, path, observed)


def with_findings(network: Definition, given: Inquiry) -> tuple[Definition, list[tuple[str, str]]]:
    """Return a network whose forced variables are constants, and the states that are observed."""
    if given.do:
        forced = network.interventions(given.do)
        network = network.with_nodes(
            Deterministic(name, (), int_array(state)) for name, state in forced.items()
        )
    seen = {}
    if given.evidence:
        seen = Inquiry((), given.evidence).resolve(network.lower_open(), Circuits()).observed
    return network, [(name, network.variables[name].states[state]) for name, state in seen.items()]
