"""`netpoly report`."""

from __future__ import annotations

from pathlib import Path

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.findings import Given, split_query


@click.command()
@options.query("What the page centres on. X=x also picks the state that is studied.")
@options.model
@options.evidence
@options.output_file("The page to write (.html), or the drawing alone (.svg, .dot).", required=True)
@click.option(
    "--circuit",
    is_flag=True,
    help="Draw the arithmetic circuit instead, with each node's value and derivative.",
)
@click.option(
    "--max-nodes",
    type=click.IntRange(min=1),
    metavar="N",
    help="The most variables or atoms to draw.  [default: all of up to 60, else 30]",
)
@click.option("--still", is_flag=True, help="Leave out the model, so that clicks do nothing.")
@options.json
def command(
    model: netpoly.Model,
    query: tuple[str, ...],
    given: Given,
    output_path: str,
    circuit: bool,
    max_nodes: int | None,
    still: bool,
    as_json: bool,
) -> None:
    """Draw a model and its posteriors on one HTML page.

    A click on a state observes it, and all posteriors follow, with no network and no Python. The
    page also ranks the findings and parameters that matter most, and gives the plan. Of a large
    model it draws the part around the query.

    \b
    Examples:
      netpoly report garden.bif -q Rain -e Lawn=wet -o garden.html
      netpoly report garden.bif -e Lawn=wet -o garden.svg
      netpoly report garden.bif -q Rain --circuit -o circuit.html
    """
    known = model.domains
    name = Path(click.get_current_context().params["model_path"]).name
    asked = [split_query(text, known) for text in query]
    model.report(
        output_path,
        asked,
        **given,
        circuit=circuit,
        max_nodes=max_nodes,
        title=name,
        live=not still,
    )
    output.print_written(output_path, as_json)
