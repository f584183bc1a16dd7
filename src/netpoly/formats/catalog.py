"""The formats of models: which one a file has, what it can hold, and who reads and writes it.

A format of networks is a module of `networks` with `read(path) -> Definition` and
`write(definition) -> str`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, cast

from netpoly.arrays import int_array
from netpoly.collector import paused
from netpoly.errors import Error, InputError, Position, held_notes, warn
from netpoly.files import PathLike, extension, is_gzip_name, read_bytes, write_text
from netpoly.files.extensions import (
    BOOLEAN_EXTENSIONS,
    NETWORK_FORMATS,
    PROGRAM_EXTENSIONS,
    SAVED_CIRCUIT,
)
from netpoly.files.overwriting import require_folder

if TYPE_CHECKING:
    from netpoly.network import Definition

_FOR_DIAGRAMS = ("xdsl", "net", "oobn", "xmlbif", "dne")
_WITH_IDENTIFIERS = ("net", "oobn", "dne")


class _Format(Protocol):
    def read(self, path: PathLike) -> Definition: ...

    def write(self, definition: Definition) -> str: ...


def form_of(
    path: PathLike, evidence: object = (), soft: object = (), do: object = ()
) -> Literal["boolean", "circuit", "program", "network"]:
    """Return what a file holds. Refuse one that cannot hold the findings given."""
    suffix = extension(path)
    if suffix in BOOLEAN_EXTENSIONS:
        return "boolean"
    is_program, is_circuit = suffix in PROGRAM_EXTENSIONS, suffix == SAVED_CIRCUIT
    if not (is_program or is_circuit or suffix in NETWORK_FORMATS):
        raise _unknown_extension(path)
    for kind, is_lost in (
        ("evidence", evidence and not is_program and suffix != ".uai"),
        ("soft evidence", soft),
        ("interventions", do and is_circuit),
    ):
        if is_lost:
            raise InputError(f"a {suffix} file cannot hold {kind}", Position(str(path)))
    return "program" if is_program else "circuit" if is_circuit else "network"


def read_network(path: PathLike) -> Definition:
    """Read a network in the format that the extension names."""
    with paused():
        return _format(path).read(path)


def check_model_path(path: PathLike) -> None:
    """Refuse now what would fail only after all the work."""
    form_of(path)
    require_folder(path)


def check_names(states: Mapping[str, Sequence[str]], path: PathLike) -> None:
    """Refuse variables and states that a file could not name, before their network is learned."""
    from netpoly.network import Definition, Deterministic, Variable

    if extension(path) in NETWORK_FORMATS:
        variables = [Variable(name, tuple(own)) for name, own in states.items()]
        nodes = [Deterministic(name, (), int_array(0)) for name in states]
        with held_notes():
            _text_of(Definition(variables, nodes), path)


def require_room(definition: Definition, path: PathLike) -> None:
    """Refuse a kind of network that the format which the extension names cannot hold."""
    if extension(path) in PROGRAM_EXTENSIONS:
        definition.require_plain("a program")
    if (name := NETWORK_FORMATS.get(extension(path))) is None:
        return
    if name != "xdsl":
        definition.require_plain(name.upper(), diagrams=name in _FOR_DIAGRAMS)
    if definition.markov and name != "uai":
        raise InputError(f"{name.upper()} cannot hold a Markov network; write it as .uai")


def write_network(
    definition: Definition, path: PathLike, observed: Sequence[tuple[str, str]] = ()
) -> None:
    """Write a network in the format that the extension names, or leave the file as it was."""
    text = _text_of(definition, path)
    if observed:
        _write_with_evidence(path, text, definition, observed)
    else:
        write_text(path, text)


def _text_of(definition: Definition, path: PathLike) -> str:
    try:
        module = _format(path)
        require_room(definition, path)
        if NETWORK_FORMATS[extension(path)] in _WITH_IDENTIFIERS:
            from netpoly.formats.networks.writing import with_steps_as_identifiers

            definition = with_steps_as_identifiers(definition)
        text = module.write(definition)
        if definition.has_ties:
            warn("each step's tables are written out, so they are no longer tied; .npc keeps that")
    except Error as error:
        error.position = Position(str(path))
        raise
    return text


def _write_with_evidence(
    path: PathLike, network: str, definition: Definition, observed: Sequence[tuple[str, str]]
) -> None:
    """Write a network's text, and a file beside it. Nobody named that, so other evidence stays."""
    from netpoly.formats.networks.uai import format_evidence

    stem = Path(path).with_suffix("") if is_gzip_name(path) else path
    if extension(path) == ".uai":
        beside, text = f"{stem}.evid", format_evidence(definition, observed)
    else:
        beside, text = f"{stem}.json", json.dumps({"evidence": dict(observed)}, indent=2) + "\n"
    exists = Path(beside).exists()
    if exists and read_bytes(beside).split() != text.encode().split():
        cause = "this file holds other evidence; remove it, or choose another name for the model"
        raise InputError(cause, Position(beside))
    write_text(path, network)
    if not exists:
        write_text(beside, text)
    warn(f"the evidence is in {beside}; give that to --evidence with each question")


def _unknown_extension(path: PathLike) -> InputError:
    return InputError(
        f"the extension {extension(path)!r} is not that of a model: a network ends in "
        f"{' '.join(NETWORK_FORMATS)}, a program in {' '.join(PROGRAM_EXTENSIONS)}, "
        f"and a saved circuit in {SAVED_CIRCUIT}",
        Position(str(path)),
    )


def _format(path: PathLike) -> _Format:
    if extension(path) not in NETWORK_FORMATS:
        raise _unknown_extension(path)
    return cast(
        _Format, import_module(f"{__package__}.networks.{NETWORK_FORMATS[extension(path)]}")
    )
