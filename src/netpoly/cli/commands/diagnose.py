"""`netpoly diagnose`."""

from __future__ import annotations

import math

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.findings import Given, split_query
from netpoly.errors import InputError


@click.command()
@options.query("What is to be found out. X=x also picks the state for the effects.", required=True)
@options.model
@options.evidence
@click.option(
    "--among",
    multiple=True,
    metavar="Y",
    help="A test to rank.  [default: all unobserved, or a program's queries]",
)
@click.option(
    "--cost",
    "costs",
    multiple=True,
    metavar="Y=C",
    help="What a test costs; the others cost 1. Tests are then ranked by information per cost.",
)
@options.top("tests")
@options.json
def command(
    model: netpoly.Model,
    query: tuple[str, ...],
    given: Given,
    among: tuple[str, ...],
    costs: tuple[str, ...],
    top: int | None,
    as_json: bool,
) -> None:
    """Rank the tests to do next, and weigh the findings so far.

    A test's information is what it is expected to tell about the query, in nats. A conflict above 0
    means that the findings are rarer together than they would be if they were independent.

    \b
    Example:
      netpoly diagnose garden.bif -q Rain -e Lawn=wet --cost Soil=5
    """
    asked = [split_query(text, model.domains) for text in query]
    prices = dict(map(_cost, costs)) or None
    result = model.diagnose(asked, **given, among=among or None, costs=prices)
    if not result.tests:
        output.note("there is no test to rank; name some with --among")
    if as_json:
        found = result.to_dict()
        output.print_json({**found, "tests": found["tests"][:top]})
    else:
        _print(result, top or options.ROWS_SHOWN)


def _cost(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        if name.strip():
            return name.strip(), float(number)
    except ValueError:
        pass
    raise InputError(f"--cost takes a name and a number, as in Xray=20; got {text!r}")


def _print(result: netpoly.Diagnosis, count: int) -> None:
    likeliest = sorted(result.posterior.items(), key=lambda entry: -entry[1])
    output.print_distributions(
        "probability", {result.variable: dict(likeliest[: options.ROWS_SHOWN])}
    )
    columns, rows = result.listing()
    best = max((row[-1] for row in rows if math.isfinite(row[-1])), default=0.0)
    output.print_table(
        ("test", *(name.replace("_", " ") for name in columns[1:])),
        ((*row[:-1], output.Bar(row[-1], best)) for row in rows[:count]),
    )
    output.print_table(
        ("finding", f"effect on {result.variable}={result.state}", "without it"),
        (
            (f"{each.variable}={each.state}", f"{each.effect:+.6g}", each.without[result.state])
            for each in result.findings
        ),
    )
    output.print_fields({"entropy": result.entropy, "conflict": round(result.conflict, 13) + 0.0})
    if len(rows) > count:
        output.print_fields({"listed": f"the best {count} of {len(rows):,} tests (see --top)"})
    if len(likeliest) > options.ROWS_SHOWN:
        output.print_fields({"states": f"the likeliest {options.ROWS_SHOWN} of {len(likeliest):,}"})
