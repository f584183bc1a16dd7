"""The entry point: finds a command's module, and turns errors into messages and exit statuses."""

from __future__ import annotations

import errno
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from netpoly.cli import commands
from netpoly.errors import DataWarning, Error, LimitExceeded, Position
from netpoly.files import overwriting

_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF, errno.EAGAIN)


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    """Say each warning once, as the command's own message."""
    said: set[str] = set()

    def say(message: Warning | str, *_: object, **__: object) -> None:
        from netpoly.cli import output

        if str(message) not in said:
            said.add(str(message))
            output.note(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", DataWarning)
        warnings.showwarning = say
        yield


class _Commands(click.Group):
    """Imports only the command that runs, since start-up is most of a small job's time."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        from netpoly.cli.options import Common

        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        command.params.sort(key=lambda parameter: isinstance(parameter, Common))
        return command

    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            with overwriting.guarded(), _warnings_as_notes():
                return super().main(*arguments, **options)
        except Error as error:
            _fail(error)
        except MemoryError:
            _fail(LimitExceeded("over the limit of this machine's memory"))
        except OSError as error:
            # Files report their own failures, which leaves what we or click print.
            if error.errno not in _WRITE_FAILURES or error.filename:
                raise
            _fail(Error(f"cannot write: {error.strerror}", Position("standard output")))


def _fail(error: Error) -> NoReturn:
    with suppress(OSError):
        click.echo(f"netpoly: {error}", err=True)
    sys.exit(error.exit_status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="netpoly")
def main() -> None:
    """Learn Bayesian networks and probabilistic logic programs from data, and query them exactly.

    \b
    With a table:    netpoly discover orchard.csv --target Scab -o orchard.bif
    With a network:  netpoly infer garden.bif -q Rain -e Lawn=wet
    With a program:  netpoly infer routes.pl -q 'route(home,X)'

    `netpoly examples FOLDER` writes those files.
    """
