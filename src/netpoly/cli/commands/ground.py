"""`netpoly ground`."""

from __future__ import annotations

import click

import netpoly
from netpoly import files
from netpoly.cli import options
from netpoly.cli.findings import Given
from netpoly.errors import InputError


@click.command()
@options.query("Ground this atom or goal, in place of the program's own queries.")
@options.model
@options.evidence
@options.output_file("Write the program to this file.")
def command(
    model: netpoly.Model, query: tuple[str, ...], given: Given, output_path: str | None
) -> None:
    """Print the ground program that a question depends on.

    What is certain is resolved away. The result is a ProbLog program with the same answers,
    so it takes no soft evidence.

    \b
    Example:
      netpoly ground routes.pl -q 'route(home,work)'
    """
    if given["soft"]:
        raise InputError("a ground program cannot state soft evidence")
    text = model.ground(query or None, given["evidence"], given["do"])
    if output_path:
        files.write_text(output_path, text)
    else:
        click.echo(text.encode(), nl=False)  # a program is UTF-8 wherever it goes
