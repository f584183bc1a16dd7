"""Opening a model file of any kind."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from netpoly.api.arguments import DialectName
from netpoly.files import PathLike, extension, using_charset
from netpoly.files.extensions import PROGRAM_EXTENSIONS, SAVED_CIRCUIT
from netpoly.formats import catalog
from netpoly.query.case import Circuits
from netpoly.settings import Settings, SettingsKeywords

if TYPE_CHECKING:
    from netpoly.api.network import Network
    from netpoly.api.program import Program


def load(
    path: PathLike,
    dialect: DialectName | None = None,
    *,
    charset: str | None = None,
    **settings: Unpack[SettingsKeywords],
) -> Network | Program:
    """Read a network, a program or a saved circuit, by its extension. It may be compressed.

    Args:
        path: A network such as `.bif`, `.xdsl` or `.uai`; a program such as `.pl`; or `.npc`.
        dialect: "problog" or "cplint", for a program; by default its text decides.
        charset: The encoding of text that is not Unicode.
        settings: Any attributes of `Settings`, such as `threads`, `max_memory` or `compiler`.

    Returns:
        A `Network` or a `Program`.

    Raises:
        InputError: The file is missing, of an unknown kind or wrong, or a setting is wrong.
        LimitExceeded: The model is over a limit of size.

    >>> import netpoly
    >>> netpoly.Network().add("Rain", ["yes", "no"], [0.2, 0.8]).save("rain.xdsl")
    >>> netpoly.load("rain.xdsl", threads=1)
    <Network: Bayesian, 1 variables>
    """
    chosen = Settings.of(None, settings)
    if extension(path) == SAVED_CIRCUIT:
        return _load_circuit(path, dialect, chosen)
    if extension(path) in PROGRAM_EXTENSIONS:
        from netpoly.api.program import Program

        return Program.from_file(path, dialect, chosen, charset=charset)
    from netpoly.api.network import Network

    with using_charset(charset):
        return Network(catalog.read_network(path), chosen)


def _load_circuit(path: PathLike, dialect: Any, settings: Settings) -> Network | Program:
    from netpoly.formats.saved import npc

    stored, planner = npc.read(path)
    model: Network | Program
    if isinstance(stored, npc.StoredProgram):
        from netpoly.api.program import Program

        name = f"{path}/{stored.name}"
        dialect = dialect or stored.dialect
        model = Program(stored.text, dialect, name=name, files=stored.files)
    else:
        from netpoly.api.network import Network

        model = Network(stored)
    model._use(Circuits(settings, planner))
    return model
