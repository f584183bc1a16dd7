"""`netpoly score`."""

from __future__ import annotations

from typing import Any

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.batch import unknown_option
from netpoly.cli.examples import example_options, print_measures


@click.command()
@options.model
@example_options
@click.option("--target", metavar="Y", help="Also measure how well the other columns predict Y.")
@click.option("--cv", type=int, metavar="K", help="Learn the tables again in each of K folds.")
@click.option("--prior", metavar="A", help="With --cv: the smoothing, as in learn.  [default: 0.5]")
@options.seed("With --cv: fixes the folds.")
@unknown_option
@options.json
def command(model: netpoly.Model, as_json: bool, **examples: Any) -> None:
    """Measure how well a model explains examples, or predicts a target.

    Prints the total log-likelihood; with --target, the accuracy, log loss and confusion; and for
    mega-examples, AUC-ROC and AUC-PR. DATA is a table, an evidence file or a file of
    mega-examples; leave it out if the examples are in MODEL.

    \b
    Examples:
      netpoly score garden.bif mornings.csv
      netpoly score garden.bif mornings.csv --target Lawn
    """
    options.refuse_unless(examples["cv"] is not None, "needs --cv", "--prior", "--seed")
    score = model.score(**examples)
    if examples["cv"]:
        output.note(
            "the folds keep the model's arcs and states; if those were learned from these rows, "
            "this flatters them, and discover --cv does not"
        )
    (output.print_json if as_json else print_measures)(score.to_dict())
