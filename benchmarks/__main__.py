"""Runs benchmarks and prints their figures. With --write, it also puts them on the page."""

from __future__ import annotations

import multiprocessing
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import click

from benchmarks.harness import NETPOLY, Report
from benchmarks.page import PARTS, update_page

TOOLS = ("wide", "studying", "rib", "cluster", "hardware")
"""These print tables for developers, and are not on the page."""


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice((*PARTS, *TOOLS)))
@click.option("--quick", is_flag=True, help="Use fewer and smaller cases, to see that it runs.")
@click.option("--write", is_flag=True, help="Replace these parts of docs/benchmarks.md.")
def main(data: Path, names: tuple[str, ...], quick: bool, write: bool) -> None:
    """Measure netpoly beside its peers: all that is on the page, or what is named.

    docs/benchmarks.md says what DATA holds. For `batches` and `questions` it may be any folder
    of BIF files.
    """
    if quick and write:
        raise click.UsageError("The page describes full runs, so --write does not take --quick.")
    subprocess.run([*NETPOLY, "prepare"], check=True, stdout=sys.stderr)
    failed = []
    for name in names or PARTS:
        # Each has its own process, as the peak memory of a child starts from its parent's.
        arguments, start = (name, data.resolve(), quick, write), time.perf_counter()
        child = multiprocessing.get_context("fork").Process(target=_run, args=arguments)
        child.start()
        child.join()
        click.echo(f"{name} took {time.perf_counter() - start:.0f} s", err=True)
        if child.exitcode:
            failed.append(name)
    if failed:
        raise click.ClickException(f"These failed: {', '.join(failed)}.")


def _run(name: str, data: Path, quick: bool, write: bool) -> None:
    reports: list[Report] = import_module(f"benchmarks.{name}").measure(data, quick)
    click.echo("\n".join(report.markdown() for report in reports))
    if write and name in PARTS:
        update_page(name, reports)


if __name__ == "__main__":
    main()
