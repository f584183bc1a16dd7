"""`netpoly info`: a model's size, and the plan for it."""

from __future__ import annotations

import math

import click

import netpoly
from netpoly.cli import options, output
from netpoly.settings import format_size


@click.command()
@options.model
@options.json
def command(model: netpoly.Model, as_json: bool) -> None:
    """Show a model's size and width, and the route and memory that its marginals take.

    Nothing large is allocated. Work and memory are those of one case with none of your evidence;
    observations usually lower both.

    \b
    Example:
      netpoly info garden.bif --max-memory 1G
    """
    facts = model.info()
    if as_json:
        output.print_json(facts)
        return
    for name in ("memory", "max_memory"):
        size = facts[name]
        if isinstance(size, int):
            facts[name] = format_size(size)
    shown = {name: "too large" if value == math.inf else value for name, value in facts.items()}
    output.print_fields(shown)
