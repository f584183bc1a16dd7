"""`netpoly map`."""

from __future__ import annotations

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.findings import Given


@click.command()
@options.query("Find the best state of this variable or goal.")
@click.option(
    "--query-file",
    type=options.FILE,
    metavar="FILE",
    help="The same for the variables that a UAI .query file numbers.",
)
@options.model
@options.evidence
@options.above
@options.best_so_far
@options.json
def command(
    model: netpoly.Model,
    query: tuple[str, ...],
    query_file: str | None,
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
    if query_file is not None:
        from netpoly.formats.networks.uai import read_query

        if not isinstance(model, netpoly.Network):
            raise click.UsageError("--query-file is for a network, and this is a program")
        query += tuple(read_query(query_file, model.variables))
    if not query:
        raise click.UsageError("Missing option '-q' / '--query'.")
    output.print_explanation(model.map(query, **given, above=above, time_limit=time_limit), as_json)
