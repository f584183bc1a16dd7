"""`netpoly convert`."""

from __future__ import annotations

import functools
from typing import Any, Literal

import click

import netpoly
from netpoly.cli import options, output
from netpoly.cli.findings import Given
from netpoly.files import extension
from netpoly.files.extensions import BOOLEAN_EXTENSIONS
from netpoly.files.overwriting import note_output
from netpoly.settings import Settings


def _model_unless_formula(command: options.Command) -> options.Command:
    """Give the loaded `model`, or None if IN is a formula or a circuit, which takes no evidence."""

    @functools.wraps(command)
    def with_model(dialect: Any, steps: int | None, **others: Any) -> None:
        model = None
        if extension(others["model_path"]) not in BOOLEAN_EXTENSIONS:
            model = options.load(others["model_path"], dialect, steps, others["settings"])
        elif steps or any(others[name] for name in ("findings", "evidence_files", "soft", "do")):
            raise click.UsageError(
                "evidence, or --steps, needs a model as IN, not a formula or a circuit"
            )
        command(model=model, **others)

    return with_model


@click.command()
@click.argument("model_path", metavar="IN", type=options.FILE)
@click.argument("target", metavar="OUT", type=options.OUTPUT)
@options.dialect
@options.steps
@options.settings
@_model_unless_formula
@options.evidence
@click.option(
    "--encoding",
    type=click.IntRange(1, 2),
    default=1,
    show_default=True,
    metavar="1|2",
    help="Which weighted CNF encoding a .cnf or .nnf file uses.",
)
@options.json
def command(
    model_path: str,
    target: str,
    model: netpoly.Model | None,
    given: Given,
    encoding: Literal[1, 2],
    settings: dict[str, Any],
    as_json: bool,
) -> None:
    """Write a model in another format, chosen by extension.

    \b
      .bif .xml .net .xdsl .uai   a network; also .dne .dsc .oobn
      .pl                         a program
      .npc                        a saved circuit, as `compile` writes it
      .cnf .wcnf                  a weighted CNF, or the MaxSAT problem of the MPE
      .nnf .ac                    a compiled circuit, as c2d or Ace writes it

    Add .gz to compress. Evidence goes into the file, or is refused if the format cannot hold it.

    \b
    Examples:
      netpoly convert garden.bif garden.xdsl
      netpoly convert garden.bif garden.cnf -e Lawn=wet --encoding 2
    """
    if extension(target) == ".ac":
        from netpoly.formats.boolean.ace import map_path

        note_output(map_path(target), is_new=True)
    if model is not None:
        model.save(target, **given, encoding=encoding)
    else:
        from netpoly.formats.boolean import export

        export.convert(model_path, target, Settings(**settings))
    output.print_written(target, as_json)
