"""`netpoly mpe`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import get_args

import click
import numpy as np

import netpoly
from netpoly.cli import options, output
from netpoly.cli.batch import report_rows, require_output
from netpoly.cli.findings import Given
from netpoly.query.assignments import Assignments, write_assignments
from netpoly.query.batch import Tally, open_rows
from netpoly.query.explanation import Via


@click.command()
@options.query("Report only this variable, or explain this goal in place of a program's queries.")
@options.model
@options.evidence
@click.option(
    "--via",
    type=click.Choice(get_args(Via), case_sensitive=False),
    default="circuit",
    show_default=True,
    help="The compiled model, or a weighted MaxSAT solver.",
)
@click.option(
    "--max-marginals",
    is_flag=True,
    help="Add the log-probability of the best world for each state.",
)
@click.option("--families", is_flag=True, help="Add the same for each variable with its parents.")
@options.above
@options.best_so_far
@options.data
@options.rows_output
@options.json
def command(
    model: netpoly.Model,
    query: tuple[str, ...],
    given: Given,
    via: Via,
    max_marginals: bool,
    families: bool,
    above: str | None,
    time_limit: float | None,
    data: str | None,
    output_path: str | None,
    as_json: bool,
) -> None:
    """Find the most probable explanation, a complete world.

    With --data, fill in the empty cells of each row from that row's explanation.

    \b
    Examples:
      netpoly mpe garden.bif -e Roses=wilting
      netpoly mpe ring.uai --time-limit 10
      netpoly mpe garden.bif --data mornings.csv -o filled.csv
    """
    options.refuse_unless(data, "needs --data", "-o")
    exact_only = ("--max-marginals", "--families")
    for_one_case = (*exact_only, "--above", "--time-limit", *["--via"] * (via == "maxsat"))
    options.refuse_unless(time_limit is None, "takes no --time-limit", *exact_only)
    options.refuse_unless(not data, "is for one case, not for --data", *for_one_case)
    names = query or None
    if data:
        _fill_table(model, data, output_path, names, given, as_json)
        return
    best = model.mpe(**given, query=names, via=via, above=above, time_limit=time_limit)
    more: dict[str, object] = {}
    if (max_marginals or families) and best.exact:
        found = model.max_marginals(names, **given, families=families)
        more = found.to_dict()
        if families:
            more.setdefault("families", {})
        if not as_json:
            output.print_table(*found.listing())
            for table in found.families.values():
                output.print_joint(table)
    output.print_explanation(best, as_json, more)


def _fill_table(
    model: netpoly.Model,
    data: str,
    path: str | None,
    query: tuple[str, ...] | None,
    given: Given,
    as_json: bool,
) -> None:
    require_output(path, as_json)
    table, tally = open_rows(model.source, data, query, keep_others=True), Tally()

    def counted() -> Iterator[Assignments]:
        nonlocal tally
        for chunk in model.mpe_chunks(table, query, **given):
            tally = tally.followed_by(Tally.of(np.asarray(chunk.log_probability)))
            yield chunk

    write_assignments(path, counted())
    report_rows(table, tally, path, as_json)
