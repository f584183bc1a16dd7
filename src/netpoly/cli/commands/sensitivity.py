"""`netpoly sensitivity`."""

from __future__ import annotations

import math

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.findings import Given, split_finding
from netpoly.query.sensitivity import parameter_label


@click.command()
@options.query("The state whose probability is studied.", with_states=True, required=True)
@options.model
@options.evidence
@click.option(
    "--target",
    type=float,
    metavar="P",
    help="Also list the least change of each single parameter that brings the probability to P.",
)
@options.top("parameters")
@options.json
def command(
    model: netpoly.Model,
    query: tuple[str, ...],
    given: Given,
    target: float | None,
    top: int | None,
    as_json: bool,
) -> None:
    """Rank the parameters by their effect on one posterior.

    When a parameter moves, the rest of its row follows in proportion.

    \b
    Example:
      netpoly sensitivity garden.bif -q Rain=yes -e Lawn=wet --target 0.75
    """
    known = model.domains
    result = model.sensitivity([split_finding(text, known) for text in query], **given)
    count = top or options.ROWS_SHOWN
    found = result.to_dict(target, top if as_json else count + 1)
    parameters, changes = found["parameters"], found.get("changes", [])
    if target is not None and not changes:
        output.note(f"no single parameter can bring the probability to {target:g}")
    if as_json:
        output.print_json(found)
        return
    slopes = [abs(entry["derivative"]) for entry in parameters]
    steepest = max(filter(math.isfinite, slopes), default=0.0)
    output.print_table(
        ("parameter", "value", "derivative"),
        (
            (parameter_label(entry), entry["value"], output.Bar(entry["derivative"], steepest))
            for entry in parameters[:count]
        ),
    )
    output.print_table(
        ("parameter", "value", "new value", "change"),
        ((parameter_label(e), e["value"], e["new_value"], e["change"]) for e in changes[:count]),
    )
    output.print_fields({"probability": result.probability})
    if len(parameters) > count and top is None:
        output.print_fields({"listed": f"the first {count} (see --top)"})
