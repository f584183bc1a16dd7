"""`netpoly compile`."""

from __future__ import annotations

import click

import netpoly
from netpoly.cli import options, output
from netpoly.files import extension


@click.command()
@options.model
@options.output_file("The .npc file to write.", required=True)
@options.json
def command(model: netpoly.Model, output_path: str, as_json: bool) -> None:
    """Save a model together with its compiled plan.

    Every command takes the saved file as its MODEL, and needs no other file with it.

    \b
    Examples:
      netpoly compile garden.bif -o garden.npc
      netpoly infer garden.npc -e Lawn=wet
    """
    if extension(output_path) != ".npc":
        raise click.BadParameter("the name of a saved circuit must end in .npc", param_hint="-o")
    model.save(output_path)
    output.print_written(output_path, as_json)
