"""Options that commands share. Each decorator hands the command one ready object.

@click.command()
@options.model       # MODEL, --dialect and `options.settings`: gives `model`
@options.evidence    # -e, --evidence, --soft and --do: gives `given`; put it below `model`
@options.json        # --json: gives `as_json`
def command(model: Model, given: Given, as_json: bool) -> None: ...
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import click
from click.core import ParameterSource

import netpoly
from netpoly.cli import output
from netpoly.cli.findings import Given, read_likelihoods, split_finding, split_observation
from netpoly.files import using_charset
from netpoly.files.overwriting import note_output
from netpoly.settings import COMPILER_NAMES

Command: TypeAlias = Callable[..., None]
Decorator: TypeAlias = Callable[[Command], Command]

ROWS_SHOWN = 20

FILE = click.Path(dir_okay=False, readable=False)
"""A path that the shell can complete. Whoever opens it says what is wrong with it."""


class _Output(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        note_output(value, is_new=True)
        return path


OUTPUT = _Output(dir_okay=False, readable=False)
"""A file to write. It is announced at once, so that it is refused as an input before any work."""


def stacked(*decorators: Decorator) -> Decorator:
    """Return one decorator that does what some do, written one above the other."""
    return lambda command: functools.reduce(lambda c, d: d(c), reversed(decorators), command)


def _completer(with_states: bool) -> Callable[..., list[str]]:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        # While an option lacks its value, click leaves MODEL among the unparsed arguments.
        path = context.params.get("model_path") or next(iter(context.args), None)
        try:
            known = netpoly.load(path).domains if path else None
        except netpoly.Error:
            return []
        words = list(known or ())
        if known and with_states:
            words = [f"{name}={state}" for name, states in known.items() for state in states]
        return [word for word in words if word.startswith(typed)]

    return complete


class Common(click.Option):
    """An option that most commands take, which `--help` lists after a command's own."""


json: Decorator = click.option(
    "--json", "as_json", cls=Common, is_flag=True, help="Print one JSON object."
)

above: Decorator = click.option(
    "--above",
    metavar="P",
    help="Also decide, exactly, whether the probability is greater than P (0.25 or 1/3).",
)

best_so_far: Decorator = click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="Stop searching then, and report the best so far with a bound on the true best.",
)

data: Decorator = click.option(
    "--data",
    metavar="ROWS",
    type=click.Path(readable=False),
    help="Answer each row of a table: CSV, TSV, Parquet, xlsx, or a folder of them.",
)


def output_file(help: str, **options: Any) -> Decorator:
    """Return `-o`, which gives `output_path`."""
    return click.option("-o", "--output", "output_path", type=OUTPUT, help=help, **options)


rows_output = output_file(
    "Write the rows here, as CSV, TSV, Parquet or xlsx.  [default: CSV on standard output]",
    metavar="OUT",
)


def seed(help: str) -> Decorator:
    """Return `--seed`."""
    return click.option("--seed", type=int, default=0, show_default=True, metavar="S", help=help)


def top(what: str) -> Decorator:
    """Return `--top`, for a ranking of which people are shown `ROWS_SHOWN` by default."""
    help = f"List only the first N {what}.  [default: {ROWS_SHOWN}, and all in JSON]"
    return click.option("--top", type=click.IntRange(min=1), metavar="N", help=help)


def refuse_unless(condition: object, reason: str, *flags: str) -> None:
    """Raise a usage error if one of some options was given although a condition does not hold."""
    context = click.get_current_context()
    for parameter in () if condition else context.command.params:
        typed = context.get_parameter_source(parameter.name or "") is ParameterSource.COMMANDLINE
        if typed and parameter.opts[0] in flags:
            raise click.UsageError(f"{parameter.opts[0]} {reason}")


def query(help: str, *, with_states: bool = False, required: bool = False) -> Decorator:
    """Return the repeatable `-q`, which gives `query`, a tuple of texts."""
    return click.option(
        "-q",
        "--query",
        multiple=True,
        required=required,
        metavar="X=x" if with_states else "X",
        help=help,
        shell_complete=_completer(with_states),
    )


def settings(command: Command) -> Command:
    """Add `--compiler`, `--threads` and `--max-memory`; give `settings`, keywords of `Settings`.

    Also add `--charset`, which holds for every file that the command reads.
    """

    @functools.wraps(command)
    def with_settings(
        compiler: str | None,
        threads: int | None,
        max_memory: str | None,
        charset: str | None,
        **others: Any,
    ) -> None:
        chosen = {"compiler": compiler, "threads": threads, "max_memory": max_memory}
        stated = {name: value for name, value in chosen.items() if value is not None}
        with using_charset(charset):
            command(settings={**stated, "one_off": True, "progress": output.progress()}, **others)

    return stacked(
        click.option(
            "--compiler",
            cls=Common,
            type=click.Choice(COMPILER_NAMES, case_sensitive=False),
            help="How to build the circuit.  [default: auto]",
        ),
        click.option(
            "--threads",
            cls=Common,
            type=int,
            metavar="N",
            help="How many threads share the work.  [default: one for each core]",
        ),
        click.option(
            "--max-memory",
            cls=Common,
            metavar="SIZE",
            help="Refuse a plan that needs more, such as 4G.  [default: half of what is usable]",
        ),
        click.option(
            "--charset",
            cls=Common,
            metavar="NAME",
            help="The encoding of text that is not Unicode.  [default: Windows-1252]",
        ),
    )(with_settings)


def model(command: Command) -> Command:
    """Add the argument MODEL, `--dialect`, `--steps` and the settings; give the loaded `model`.

    The path stays in `click.get_current_context().params["model_path"]`.
    """

    @functools.wraps(command)
    def with_model(
        model_path: str, dialect: Any, steps: int | None, settings: dict[str, Any], **others: Any
    ) -> None:
        held: list[Any] = [load(model_path, dialect, steps, settings)]
        held.append(held)  # a process that ends leaves a cycle alone, and freeing a model is slow
        command(model=held[0], **others)

    path = click.argument("model_path", metavar="MODEL", type=FILE)
    return stacked(path, dialect, steps, settings)(with_model)


def load(path: str, dialect: Any, steps: int | None, settings: dict[str, Any]) -> netpoly.Model:
    """Return the model in a file, unrolled if a number of steps is given."""
    loaded = netpoly.load(path, dialect=dialect, **settings)
    if steps is None:
        return loaded
    if not isinstance(loaded, netpoly.Network):
        raise click.UsageError("--steps is for a dynamic network, and this is a program")
    return loaded.unroll(steps)


steps: Decorator = click.option(
    "--steps",
    cls=Common,
    type=click.IntRange(min=1),
    metavar="T",
    help="Unroll a dynamic network: its variables become X[0] to X[T-1].",
)


dialect: Decorator = click.option(
    "--dialect",
    cls=Common,
    type=click.Choice(("problog", "cplint"), case_sensitive=False),
    help="Whose rules a program is read by.  [default: told from its text]",
)


def evidence(command: Command) -> Command:
    """Add `-e`, `--evidence`, `--soft` and `--do`; give `given`, read by the names of `model`."""

    @functools.wraps(command)
    def with_evidence(
        findings: tuple[str, ...],
        evidence_files: tuple[str, ...],
        soft: tuple[str, ...],
        do: tuple[str, ...],
        **others: Any,
    ) -> None:
        model = others["model"]
        known = model.domains if findings or do or evidence_files else None
        observed: list[tuple[str, object]] = []
        for path in evidence_files:
            from netpoly.cli.evidence_files import read_findings

            observed += read_findings(path, model, known)
        observed += [split_observation(text, known) for text in findings]
        forced: list[tuple[str, object]] = [split_finding(text, known) for text in do]
        command(given=Given(evidence=observed, soft=read_likelihoods(soft), do=forced), **others)

    states = _completer(with_states=True)
    return stacked(
        click.option(
            "-e",
            "findings",
            multiple=True,
            metavar="X=x",
            shell_complete=states,
            help="Observe a state; X!=x rules one out. In a program, a goal alone means true.",
        ),
        click.option(
            "--evidence",
            "evidence_files",
            multiple=True,
            type=FILE,
            help="Observations as X=x lines, JSON, a one-row table, ProbLog clauses or UAI .evid.",
        ),
        click.option(
            "--soft",
            multiple=True,
            metavar="X=l1,l2,...",
            shell_complete=_completer(with_states=False),
            help="Soft evidence: a likelihood for each state, in order.",
        ),
        click.option(
            "--do",
            multiple=True,
            metavar="X=x",
            shell_complete=states,
            help="Intervene: cut X off from its causes and set it. In a program, a literal.",
        ),
    )(with_evidence)
