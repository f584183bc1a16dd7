"""Runs benchmarks and prints their tables. With --write, it also remakes the benchmarks page."""

from __future__ import annotations

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click

from benchmarks.harness import NETPOLY, Report
from benchmarks.page import update_page

NAMES = (
    "inference",
    "processes",
    "wide",
    "explanations",
    "approximate",
    "hardware",
    "streaming",
    "queries",
    "diagnosis",
    "programs",
    "decisions",
    "learning",
    "structure",
    "hidden_states",
    "real_tables",
    "relational",
    "rules",
    "layers",
    "counting",
    "reading",
    "growth",
    "cluster",
)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--quick", is_flag=True, help="Use fewer and smaller cases.")
@click.option("--write", is_flag=True, help="Replace these tables in docs/benchmarks.md.")
def main(data: Path, names: tuple[str, ...], quick: bool, write: bool) -> None:
    """Measure netpoly beside its peers: all benchmarks, or those named.

    DATA holds `networks/` (BIF files), and for some benchmarks `cnf/`, `programs/` and `learning/`.
    For `inference` and `processes` it may itself be a folder of networks.
    """
    subprocess.run([*NETPOLY, "prepare"], check=True, stdout=sys.stderr)
    for name in names or NAMES:
        reports: list[Report] = import_module(f"benchmarks.{name}").measure(data.resolve(), quick)
        click.echo("\n".join(report.markdown() for report in reports))
        if write:
            update_page(NAMES, name, reports)


if __name__ == "__main__":
    main()
