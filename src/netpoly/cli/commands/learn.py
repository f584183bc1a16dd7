"""`netpoly learn`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.examples import example_options
from netpoly.display.saving import check_page_path
from netpoly.display.text import counted
from netpoly.errors import InputError, held_notes, listed
from netpoly.files import extension
from netpoly.files.overwriting import allow_update
from netpoly.formats.catalog import check_model_path, check_names, form_of, require_room
from netpoly.formats.edges import EXTENSIONS, read_edges
from netpoly.learn.options import INITS, METHODS, Step
from netpoly.learn.results import HEADLINE

_CLAUSES_SHOWN = 60


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.FILE)
@example_options
@options.output_file("Save the learned model.")
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default="auto",
    help="Exact EM; the Information Bottleneck on the circuit; or, for programs, its approximate "
    "form, which needs no circuit.  [default: em from the model's numbers; ib if something is "
    "hidden and there are none to keep]",
)
@click.option(
    "--init",
    type=click.Choice(INITS, case_sensitive=False),
    default="model",
    show_default=True,
    help="Where the first start is. Further ones are random.",
)
@click.option("--restarts", type=int, metavar="N", help="Starts in all.  [default: 1; 4 for ib]")
@click.option(
    "--prior",
    default="0",
    show_default=True,
    metavar="A",
    help="A pseudo-count for each outcome; bdeu:N; or model:N, which is worth N examples of the "
    "model's own distribution.",
)
@click.option(
    "--fix",
    "fixed",
    multiple=True,
    metavar="X",
    help="Keep the table of X, or in a program the probabilities of the heads X.",
)
@options.seed("Fixes the random starts.")
@click.option(
    "--max-iter", type=int, default=500, show_default=True, metavar="N", help="Passes of exact EM."
)
@click.option(
    "--tol",
    type=float,
    metavar="T",
    help="Stop when about this much is left to gain, in nats per example; 0 makes every pass, by "
    "plain EM.  [default: when little is left in total]",
)
@click.option(
    "--no-polish", "polish", flag_value=False, default=True, help="No exact EM after rib."
)
@click.option("--early-stop", is_flag=True, help="Stop rib once the information is near its bound.")
@click.option(
    "--hidden",
    multiple=True,
    metavar="X[=N]",
    help="With a list of edges as MODEL: X has no column, and N states, or as many as fit best.",
)
@click.option("--trace", is_flag=True, help="Print the likelihood, gamma and information by step.")
@click.option(
    "--report", type=options.OUTPUT, metavar="PAGE", help="Write an HTML page of the run."
)
@options.dialect
@options.steps
@options.settings
@options.json
def command(
    model_path: str,
    output_path: str | None,
    hidden: tuple[str, ...],
    trace: bool,
    report: str | None,
    dialect: Any,
    steps: int | None,
    settings: dict[str, Any],
    as_json: bool,
    **fitting: Any,
) -> None:
    """Learn a model's parameters from examples.

    MODEL is a network, a program, or a list of edges (.edges or .txt, with a line `A -> B` for
    each). DATA is a table, an evidence file or a file of mega-examples; leave it out if the
    examples are in MODEL. Ctrl-C stops the search and keeps the best model so far.

    \b
    Examples:
      netpoly learn garden.bif mornings.csv -o learned.bif --prior 1
      netpoly learn faults.pl faults.ev -o learned.pl
    """
    if output_path is not None:
        check_model_path(output_path)
        allow_update(model_path, output_path)
    if report is not None:
        check_page_path(report)
    is_edges = extension(model_path) in EXTENSIONS
    options.refuse_unless(
        is_edges, "is for a list of edges; here, leave out the column", "--hidden"
    )
    options.refuse_unless(not is_edges, "is for a dynamic network, not a list of edges", "--steps")
    model = (
        _from_edges(model_path, hidden, settings, fitting)
        if is_edges
        else options.load(model_path, dialect, steps, settings)
    )
    if output_path is not None:
        _check_output(model, output_path)
    fit = model.fit(**fitting)
    if output_path is not None:
        fit.model.save(output_path)
    if report is not None:
        fit.report(report, title=Path(model_path).name)
    for note in _remarks(fit, fitting["tol"]):
        output.note(note)
    if as_json:
        output.print_json(fit.to_dict())
    else:
        _print(fit, trace)
        if output_path is None:
            output.note("nothing was saved; add -o FILE to keep the learned model")


def _check_output(model: netpoly.Model, path: str) -> None:
    """Refuse a file that cannot hold the model, before the time is spent on learning it."""
    if isinstance(model, netpoly.Network):
        require_room(model.source, path)
        check_names(model.source.vocabulary(), path)
    elif isinstance(model, netpoly.Program) and form_of(path) == "network":
        from netpoly.formats.translation import program_to_network

        if model.parsed.chosen:
            return  # which `fit` refuses at once
        with held_notes():
            check_names(program_to_network(model.source, learning=True).vocabulary(), path)


def _from_edges(
    path: str, hidden: tuple[str, ...], settings: dict[str, Any], fitting: dict[str, Any]
) -> netpoly.Model:
    if fitting["data"] is None:
        raise click.UsageError("a list of edges needs DATA, whose columns give the states")
    sizes: dict[str, Any] = {}
    for text in hidden:
        name, _, size = (
            part.strip() for part in (text + "=auto" * ("=" not in text)).rpartition("=")
        )
        if not (name and (size.isdecimal() or size == "auto")):
            raise InputError(
                f"--hidden takes a name, or one with a size as in Kind=3; got {text!r}"
            )
        sizes[name] = int(size) if size.isdecimal() else size
    learning = {key: fitting[key] for key in ("weights", "seed")}
    network = netpoly.Network.from_edges(
        read_edges(path), fitting["data"], sizes, **learning, **settings
    )
    for name in (name for name, size in sizes.items() if size == "auto"):
        output.note(f"{name!r} gets {counted(len(network.states(name)), 'state')}")
    return network


def _remarks(fit: netpoly.Fit[Any], tol: float | None) -> list[str]:
    remarks = []
    if fit.untouched:
        remarks.append(f"no example bears on: {listed(fit.untouched, '; ')}")
    if fit.interrupted:
        remarks.append("interrupted; this is the best model so far")
    elif not fit.converged and tol != 0 and fit.method != "rib":
        remarks.append("EM had not converged when it reached --max-iter")
    return remarks


def _print(fit: netpoly.Fit[Any], trace: bool) -> None:
    if trace:
        output.print_table([name.replace("_", " ") for name in Step._fields], fit.trace)
    if fit.parameters is not None and len(fit.parameters) <= _CLAUSES_SHOWN:
        probabilities = ("  ".join(map(output.text, heads)) for heads in fit.parameters)
        output.print_table(("learned", "clause"), zip(probabilities, fit.clauses, strict=True))
    fields = {name: getattr(fit, name) for name in HEADLINE} | fit.details
    output.print_fields(fields | ({"hidden": listed(fit.hidden)} if fit.hidden else {}))
