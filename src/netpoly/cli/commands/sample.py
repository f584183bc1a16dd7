"""`netpoly sample`."""

from __future__ import annotations

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.batch import require_output
from netpoly.cli.findings import Given
from netpoly.query.assignments import write_assignments


@click.command()
@click.option(
    "-n",
    "count",
    type=click.IntRange(min=0),
    required=True,
    metavar="N",
    help="How many rows to draw.",
)
@options.seed("The same seed gives the same rows.")
@options.query("Write this column.  [default: every variable, or a program's queries and evidence]")
@options.model
@options.evidence
@options.rows_output
@options.json
def command(
    model: netpoly.Model,
    count: int,
    seed: int,
    query: tuple[str, ...],
    given: Given,
    output_path: str | None,
    as_json: bool,
) -> None:
    """Draw exact samples from the prior or the posterior.

    \b
    Example:
      netpoly sample garden.bif -n 1000 -e Lawn=wet -o rows.csv
    """
    require_output(output_path, as_json)
    write_assignments(output_path, model.sample_chunks(count, query or None, **given, seed=seed))
    if as_json:
        output.print_json({"rows": count, "seed": seed, "output": output_path})
