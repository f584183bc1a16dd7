"""`netpoly show`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import netpoly
from netpoly.api.arguments import inquiry_of
from netpoly.api.saving import with_findings
from netpoly.cli import options, output
from netpoly.cli.findings import Given
from netpoly.errors import InputError, listed, suggestion
from netpoly.network import Decision, Definition, Deterministic, NoisyMax, Utility, checks
from netpoly.query.tabular import Listing

if TYPE_CHECKING:
    from netpoly.network import Potential

_KINDS: dict[type, str] = {
    Deterministic: "deterministic",
    NoisyMax: "noisy-max",
    Decision: "decision",
    Utility: "utility",
}


@click.command()
@options.model
@click.argument("names", metavar="[X]...", nargs=-1)
@options.evidence
@click.option(
    "--strengths",
    is_flag=True,
    help="Rank the arcs, or those into each X, by what the parent tells of the child.",
)
@options.json
def command(
    model: netpoly.Model, names: tuple[str, ...], given: Given, strengths: bool, as_json: bool
) -> None:
    """Print a network's variables and arcs, or the tables of some variables.

    Of a program it prints the clauses, or those of some predicates. --do changes a network's arcs
    and tables; the other evidence bears only on --strengths.

    \b
    Examples:
      netpoly show garden.bif
      netpoly show garden.bif Lawn
      netpoly show garden.bif --strengths
    """
    if strengths:
        ranked = model.arc_strengths(names or None, **given)
        _print(as_json, ranked.to_dict(), [("", ranked.listing())])
        return
    if given["evidence"] or given["soft"] or (given["do"] and isinstance(model, netpoly.Program)):
        output.note("the evidence bears only on --strengths, and is not used")
    if isinstance(model, netpoly.Program):
        _show_clauses(model, names, as_json)
        return
    assert isinstance(model, netpoly.Network)
    definition, _ = with_findings(model.source, inquiry_of(None, None, None, given["do"]))
    network, chosen = netpoly.Network(definition, model.settings), map(definition.name_of, names)
    if not names:
        _show_outline(network, as_json)
    elif definition.markov:
        _show_potentials(definition, set(chosen), as_json)
    else:
        _show_tables(network, list(dict.fromkeys(chosen)), as_json)


def _print(as_json: bool, found: dict[str, Any], tables: list[tuple[str, Listing]]) -> None:
    if as_json:
        output.print_json(found)
        return
    for heading, listing in tables:
        if heading:
            output.print_line(output.text(heading))
        output.print_table(*listing)


def _show_outline(network: netpoly.Network, as_json: bool) -> None:
    definition = network.source
    variables = {name: _entry(network, name) for name in (*network.variables, *network.utilities)}
    columns: dict[str, list[Any]] = {
        "variable": list(variables),
        "display name": [each["label"] or "" for each in variables.values()],
        "kind": [each["kind"] for each in variables.values()],
        "time": [each.get("time", "") for each in variables.values()],
        "states": [listed(each["states"]) for each in variables.values()],
        "parents": [", ".join(network.parents(name)) for name in variables],
    }
    if set(columns["kind"]) <= {"table", "variable"}:
        del columns["kind"]
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    scopes = [potential.scope for potential in definition.potentials]
    tables = [
        ("", Listing(tuple(columns), list(zip(*columns.values(), strict=True)))),
        ("", Listing(("potential", "over"), [(n, ", ".join(s)) for n, s in enumerate(scopes)])),
    ]
    links = {"potentials": scopes} if definition.markov else {"edges": network.edges}
    _print(as_json, {"variables": variables, **links}, tables)


def _entry(network: netpoly.Network, name: str) -> dict[str, Any]:
    definition = network.source
    variable = definition.variables.get(name)
    entry = {
        "kind": _kind(definition, name),
        "label": (variable or definition.utilities[name]).label,
        "states": variable.states if variable else (),
        "parents": network.parents(name),
    }
    if definition.timeline and variable:
        entry["time"] = "each step" if variable.repeats else "static"
    return entry


def _kind(definition: Definition, name: str) -> str:
    if name in definition.placeholders:
        return "placeholder"
    if definition.markov:
        return "variable"
    return _KINDS.get(type(definition.utilities.get(name) or definition.nodes[name]), "table")


def _show_tables(network: netpoly.Network, names: list[str], as_json: bool) -> None:
    """A variable of a dynamic network also shows the tables of its first steps."""
    timeline, found, tables = network.source.timeline, {}, []
    repeated = timeline.repeated if timeline else {}
    for name in [own for each in names for own in repeated.get(each, {0: each}).values()]:
        heading, entry, listing = _table(network, name)
        found[name] = {"kind": _kind(network.source, name), **entry}
        tables.append((heading, listing))
    _print(as_json, {"tables": found}, tables)


def _table(network: netpoly.Network, name: str) -> tuple[str, dict[str, Any], Listing]:
    definition = network.source
    part = definition.utilities.get(name) or definition.nodes[name]
    parents = ", ".join(part.parents)
    heading = f"Pr({name}{' | ' * bool(parents)}{parents})"
    if isinstance(part, Decision):
        states = network.states(name)
        heading = f"{name}, a decision{' that sees ' * bool(parents)}{parents}"
        choices = Listing(("choice",), [(state,) for state in states])
        return heading, {"states": states, "parents": part.parents}, choices
    if isinstance(part, NoisyMax):
        return f"{heading}, a noisy-max: what each cause gives alone", *_causes(definition, part)
    table = network.labelled_table(name)
    if isinstance(part, Utility):
        rows = [
            {"given": dict(zip(part.parents, setting, strict=True)), "utility": value}
            for setting, [value] in table.rows()
        ]
        return f"{name}, a utility", {"parents": part.parents, "rows": rows}, table.listing()
    return heading, table.to_dict(), table.listing()


def _causes(definition: Definition, node: NoisyMax) -> tuple[dict[str, Any], Listing]:
    """A noisy-max node is shown as it is stored: its full table may have billions of rows."""
    states, rows = definition.variables[node.child].states, definition.rows(node.child).tolist()
    causes = checks.causes(node, definition.variables)
    pairs = list(zip(causes, rows, strict=True))
    entries = [{"given": c, "probabilities": dict(zip(states, r, strict=True))} for c, r in pairs]
    lines = [(checks.describe_states(cause) or "(leak)", *row) for cause, row in pairs]
    entry = {"states": states, "parents": node.parents, "rows": entries}
    return entry, Listing(("cause", *states), lines)


def _show_potentials(definition: Definition, names: set[str], as_json: bool) -> None:
    def table(potential: Potential) -> netpoly.Joint:
        states = {name: definition.variables[name].states for name in potential.scope}
        return netpoly.Joint(states, potential.values.astype(float), "weight")

    tables = {n: table(p) for n, p in enumerate(definition.potentials) if names & set(p.scope)}
    found = [{"potential": number, "rows": each.entries()} for number, each in tables.items()]
    listings = [(f"potential {number}", each.listing()) for number, each in tables.items()]
    _print(as_json, {"tables": found}, listings)


def _show_clauses(program: netpoly.Program, names: tuple[str, ...], as_json: bool) -> None:
    from netpoly.logic.terms import indicator

    clauses = program.parsed.clauses
    defined = [{str(indicator(head)[0]) for head in clause.heads} for clause in clauses]
    known = set[str]().union(*defined)
    wanted = {str(indicator(program.source.term(name))[0]) for name in names}
    for name in sorted(wanted - known):
        raise InputError(f"the program has no clause for {name!r}{suggestion(name, known)}")
    shown = [
        (clause.position and clause.position.line, str(clause))
        for clause, heads in zip(clauses, defined, strict=True)
        if not wanted or wanted & heads
    ]
    found = {"clauses": [{"line": line, "clause": text} for line, text in shown]}
    _print(as_json, found, [("", Listing(("line", "clause"), shown))])
