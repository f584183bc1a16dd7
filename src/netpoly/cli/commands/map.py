"""`netpoly map`."""

from __future__ import annotations

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.findings import Given


@click.command()
@options.query("Find the best state of this variable or goal.", required=True)
@options.model
@options.evidence
@options.above
@options.best_so_far
@options.json
def command(
    model: netpoly.Model,
    query: tuple[str, ...],
    given: Given,
    above: str | None,
    time_limit: float | None,
    as_json: bool,
) -> None:
    """Find the most probable setting of some variables.

    This is marginal MAP: all other variables are summed out, so it can differ from the MPE.

    \b
    Example:
      netpoly map garden.bif -q Rain -q Sprinkler -e Lawn=wet
    """
    output.print_explanation(model.map(query, **given, above=above, time_limit=time_limit), as_json)
