"""`netpoly discover`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import netpoly
from netpoly.api.discovering import is_program
from netpoly.cli import options, output
from netpoly.cli.examples import print_measures, weights_option
from netpoly.display.saving import check_page_path
from netpoly.errors import InputError, listed
from netpoly.graph.intervals import intervals_of
from netpoly.learn.structure.scores import SMOOTHING
from netpoly.learn.structure.wishes import STRUCTURES, Bins

_ARCS_SHOWN = 200


@click.command()
@click.argument("data", type=click.Path(readable=False))
@options.output_file("Save the network or program.")
@click.option("--target", metavar="Y", help="The column to predict. It guides the cuts of numbers.")
@click.option(
    "--structure",
    type=click.Choice(STRUCTURES, case_sensitive=False),
    default="search",
    show_default=True,
    help="Any graph, by search or exactly; a tree; a tree beneath the target; or naive Bayes.",
)
@click.option(
    "--score",
    default="bic",
    show_default=True,
    metavar="[bic|bdeu|k2]",
    help="What makes a graph good. bdeu:N sets the equivalent sample size, which is else 1.",
)
@click.option(
    "--arc-penalty",
    type=float,
    metavar="A",
    help="What each arc costs, in nats.  [default: the log of the number of variables]",
)
@click.option("--require", multiple=True, metavar="'A->B'", help="An arc that there must be.")
@click.option(
    "--forbid", multiple=True, metavar="'A->B'", help="One that there must not. * is any column."
)
@click.option("--max-parents", type=int, metavar="K", help="The most parents of a variable.")
@click.option(
    "--max-width",
    type=int,
    metavar="W",
    help="The greatest width.  [default: any at which it compiles]",
)
@click.option(
    "--bins",
    multiple=True,
    metavar="X=5|X=c1,c2",
    help="Cut X into so many intervals, or at these points. X=18, is one cut; X=none is no cuts.",
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out.")
@click.option(
    "--hidden",
    type=click.Choice(["auto"], case_sensitive=False),
    help="Add hidden variables where they explain the table better.",
)
@click.option(
    "--bootstrap",
    type=int,
    default=0,
    metavar="N",
    help="Measure each arc's strength on N resamples.",
)
@click.option(
    "--prior",
    default=str(SMOOTHING),
    show_default=True,
    metavar="A",
    help="The smoothing: a pseudo-count for each outcome, or bdeu:N.",
)
@options.seed("Fixes the search, the resamples and the folds.")
@click.option(
    "--cv", type=int, metavar="K", help="Cross-validate, learning everything in each of K folds."
)
@click.option("--folds", metavar="a,b", help="Learn clauses from only these folds of the examples.")
@weights_option
@click.option(
    "--report", type=options.OUTPUT, metavar="PAGE", help="Write an HTML page of what was found."
)
@options.settings
@options.json
def command(
    data: str,
    output_path: str | None,
    bins: tuple[str, ...],
    report: str | None,
    settings: dict[str, Any],
    as_json: bool,
    **wishes: Any,
) -> None:
    """Learn a network's states, arcs and tables from a raw table, or a program's clauses.

    Numeric columns are cut into intervals, identifiers and free text are left out, and cells may
    be missing. If DATA is a learning file of cplint's, its mode declarations say which clauses are
    searched, and Ctrl-C keeps the best theory so far.

    \b
    Examples:
      netpoly discover orchard.csv --target Scab --cv 5 -o orchard.bif --report orchard.html
      netpoly discover blight.pl --folds train -o blight_rules.pl
    """
    if report is not None:
        check_page_path(report)
    wishes |= {"bins": dict(map(_bins, bins)), "output": output_path}
    found = netpoly.discover(data, **wishes, **settings)
    if report is not None:
        found.report(report, title=Path(data).name)
    kind, parts = ("program", "clauses") if is_program(data) else ("network", "tables")
    if found.interrupted:
        output.note(f"interrupted; the {parts} are the best so far")
    if as_json:
        output.print_json(found.to_dict())
        return
    (_print_rules if is_program(data) else _print)(found)
    if output_path is None:
        output.note(f"nothing was saved; add -o FILE to keep the {kind}")


def _bins(text: str) -> tuple[str, Bins]:
    name, _, stated = (part.strip() for part in text.rpartition("="))
    if name and stated.lower() in ("auto", "none"):
        return name, "auto" if stated.lower() == "auto" else "none"
    if name and stated.isdecimal():
        return name, int(stated)
    try:
        cuts = [float(cut) for cut in stated.removesuffix(",").split(",")]
    except ValueError:
        name = ""
    if not name:
        raise InputError(f"--bins takes a number or cuts, as in Age=5 or Age=18,65; got {text!r}")
    return name, cuts


def _print_rules(found: netpoly.Fit[Any]) -> None:
    for line in (*found.clauses, ""):
        output.print_line(line)
    fields = {key: getattr(found, key) for key in ("log_likelihood", "examples", "objective")}
    output.print_fields(fields | found.details)


def _print(found: netpoly.Discovery[Any]) -> None:
    cut = [(name, "  ".join(own)) for name, own in found.states.items() if intervals_of(own)]
    output.print_table(("variable", "intervals"), cut[:_ARCS_SHOWN])
    support = {(each.parent, each.child): each[2:] for each in found.strengths or ()}
    undirected = set(found.undirected)
    rows = [
        (
            parent,
            "--" if (parent, child) in undirected else "->",
            child,
            *support.get((parent, child), ()),
        )
        for parent, child in found.edges[:_ARCS_SHOWN]
    ]
    output.print_table(("parent", "", "child", *("strength", "direction") * bool(support)), rows)
    arcs = str(len(found.edges))
    if undirected:
        arcs += f", of which the data cannot tell the direction of {len(undirected)} (--)"
    if len(found.edges) > _ARCS_SHOWN:
        arcs += "; --json lists them all"
    fields = {"variables": len(found.states), "arcs": arcs}
    if found.hidden:
        fields["hidden"] = listed(
            [f"{name} ({len(found.states[name])} states)" for name in found.hidden]
        )
    output.print_fields(
        fields | {key: getattr(found, key) for key in ("examples", "score", "log_likelihood")}
    )
    if held := found.validation:
        output.print_line("")
        facts = {**held.details, "held_out_log_likelihood": held.log_likelihood}
        print_measures(facts | held.measures())
