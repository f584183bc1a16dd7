"""`netpoly examples`: the files that the manual uses, for someone who has no checkout."""

from __future__ import annotations

import shutil
from pathlib import Path

import click

from netpoly.cli import output
from netpoly.errors import InputError, Position
from netpoly.files import reporting_write_errors
from netpoly.files.temporaries import temporary_folder


def _source() -> Path:
    """A wheel has the files inside the package, and a checkout beside `src`."""
    package = Path(__file__).parents[2]
    packed = package / "examples"
    return packed if packed.is_dir() else package.parents[1] / "examples"


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Copy the manual's example files to a new folder.

    \b
    Example:
      netpoly examples tour
    """
    with reporting_write_errors(folder):
        if folder.exists():
            raise InputError("this exists already; name a new folder", Position(str(folder)))
        with temporary_folder(folder.parent) as temporary:
            copy = temporary / "examples"
            copy.mkdir()
            for file in filter(Path.is_file, _source().iterdir()):
                shutil.copyfile(file, copy / file.name)
            copy.rename(folder)
    output.print_fields({"output": folder})
