"""Prints the measurements of growth as they are made."""

from __future__ import annotations

import click

from benchmarks.growth import FAMILIES
from benchmarks.growth.survey import survey


@click.command()
@click.argument("pattern", default="")
@click.option("--scale", default=1.0, help="Multiply every size by this.")
@click.option("--profile", default=0, help="Print this many lines of a profile at the larger size.")
def main(pattern: str, scale: float, profile: int) -> None:
    """Time the calls whose `input: call` matches the regular expression PATTERN."""
    for timing in survey(FAMILIES, pattern, scale, profile):
        click.echo("{:<12}{:<42.40}{:>9,}{:>9.0f} ms{:>9.0f} ms{:>7.2f}".format(*timing.row()))


if __name__ == "__main__":
    main()
