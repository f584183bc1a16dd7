"""What `learn`, `score` and `discover` share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import click

from netpoly.cli import output
from netpoly.cli.options import stacked
from netpoly.learn.options import OBJECTIVES

weights_option = click.option(
    "--weights", metavar="COLUMN", help="The column that holds each row's weight."
)

example_options = stacked(
    click.argument("data", required=False, type=click.Path(readable=False)),
    weights_option,
    click.option(
        "--sequence",
        metavar="COLUMN",
        help="For a dynamic network: the column that names the sequence of each row, or step.",
    ),
    click.option("--folds", metavar="a,b", help="Use only these folds of the mega-examples."),
    click.option(
        "--objective",
        type=click.Choice(OBJECTIVES, case_sensitive=False),
        default="auto",
        show_default=True,
        help="The joint likelihood of each example or, in mega-examples, a term a target atom.",
    ),
    click.option(
        "--scheduler",
        "client",
        metavar="ADDRESS",
        help="Share a table among a Dask cluster's workers.",
    ),
)
"""Adds DATA and its options, under the names that `fit` and `score` take."""


def print_measures(measures: Mapping[str, Any]) -> None:
    """Print a score's fields, after its confusion of classes if it has one."""
    if confusion := measures.get("confusion"):
        columns = ("actual", *(f"predicted {state}" for state in confusion))
        output.print_table(columns, [(state, *row.values()) for state, row in confusion.items()])
    output.print_fields({key: value for key, value in measures.items() if key != "confusion"})
