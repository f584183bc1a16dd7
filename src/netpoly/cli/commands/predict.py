"""`netpoly predict`."""

from __future__ import annotations

import click

import netpoly
from netpoly.cli import options
from netpoly.cli.batch import report_rows, require_output, unknown_option
from netpoly.cli.findings import Given
from netpoly.query.prediction import Unknown, open_cases


@click.command()
@options.query("The variable to predict. Its own column is never evidence.", required=True)
@options.model
@options.evidence
@click.argument("rows", required=False, type=click.Path(readable=False))
@options.data
@options.rows_output
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Copy a column, such as an identifier."
)
@unknown_option
@options.json
def command(
    model: netpoly.Model,
    query: tuple[str, ...],
    given: Given,
    rows: str | None,
    data: str | None,
    output_path: str | None,
    keep: tuple[str, ...],
    unknown: Unknown,
    as_json: bool,
) -> None:
    """Predict one variable in each row of a table.

    Writes the kept columns, the likeliest state, and the probability of each state. The table
    follows MODEL, or --data.

    \b
    Example:
      netpoly discover orchard.csv --target Scab -o orchard.bif
      netpoly predict orchard.bif --data orchard-new.csv -q Scab --keep Tree -o predicted.csv
    """
    if (rows is None) == (data is None) or len(query) > 1:
        raise click.UsageError("predict takes one table and one -q; infer --data answers several")
    require_output(output_path, as_json)
    table = open_cases(model.source, data or rows, query[0], unknown, keep)
    tally = model.predict_to_file(table, output_path, query[0], **given)
    report_rows(table, tally, output_path, as_json)
