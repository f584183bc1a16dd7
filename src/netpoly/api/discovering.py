"""Finding a network in a table."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from inspect import signature
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast

from netpoly.api.arguments import goals_of
from netpoly.api.model import Model
from netpoly.api.network import Network
from netpoly.display.saving import check_page_path
from netpoly.errors import InputError, warn, wrong_kind
from netpoly.files import PathLike, extension, using_charset
from netpoly.files.extensions import PROGRAM_EXTENSIONS
from netpoly.formats import catalog
from netpoly.learn.data.tables import open_examples
from netpoly.learn.structure.constraints import Arcs, read_arcs
from netpoly.learn.structure.discovery import cross_validated, learn
from netpoly.learn.structure.result import Discovery
from netpoly.learn.structure.scores import SMOOTHING
from netpoly.learn.structure.strengths import arc_strengths
from netpoly.learn.structure.survey import survey
from netpoly.learn.structure.wishes import Bins, Structure, Wishes
from netpoly.settings import Settings, SettingsKeywords

if TYPE_CHECKING:
    from netpoly.api.arguments import Data, Folds
    from netpoly.api.program import Program
    from netpoly.learn.parameters.priors import Prior
    from netpoly.learn.results import Fit

_FOR_PROGRAMS = ("data", "folds", "seed", "output", "report", "charset", "settings")


def discover(
    data: Data | Program,
    target: str | None = None,
    *,
    structure: Structure = "search",
    score: str = "bic",
    arc_penalty: float | None = None,
    require: Arcs = (),
    forbid: Arcs = (),
    max_parents: int | None = None,
    max_width: int | None = None,
    bins: Mapping[str, Bins] | None = None,
    ignore: str | Iterable[object] = (),
    hidden: Literal["auto"] | None = None,
    bootstrap: int = 0,
    prior: Prior = SMOOTHING,
    seed: int = 0,
    cv: int | None = None,
    folds: Folds = None,
    output: PathLike | None = None,
    report: PathLike | None = None,
    weights: str | None = None,
    charset: str | None = None,
    **settings: Unpack[SettingsKeywords],
) -> Discovery[Network] | Any:
    """Learn a Bayesian network's states, arcs and tables from a raw table, or a program's clauses.

    Numeric columns are cut into intervals. Identifiers, free text and columns that never vary are
    left out, and a `DataWarning` says so. Cells may be missing.

    From a learning file of cplint's, clauses are learned by its mode declarations. Only `folds`,
    `seed`, `output`, `report`, `charset` and the settings then apply, and Ctrl-C keeps the best
    so far.

    Args:
        data: A data frame, a list of dicts, a dict of columns, a file, or a folder of files.
            For clauses, a learning file or its `Program`.
        target: The column to predict. It guides the cuts, and is the class of "tan" and "naive".
        structure: "search"; "exact", the proven optimum for about 20 variables; "tree"; "tan", a
            tree beneath the target; or "naive".
        score: "bic", "k2", "bdeu", or "bdeu:N" for an equivalent sample size other than 1.
        arc_penalty: What each arc costs, in nats; by default the log of the number of variables.
        require, forbid: Arcs, each as "A->B" or a pair. "*" stands for every other variable.
        max_parents: The most parents of a variable.
        max_width: The greatest width; by default, any at which the network compiles.
        bins: For some columns: a number of intervals, a list of cuts, "auto" to have it cut, or
            "none" to keep its values as states.
        ignore: Columns to leave out.
        hidden: "auto" adds hidden variables where they explain the table better.
        bootstrap: The number of resamples from which to measure each arc's strength.
        prior: The smoothing of the tables, as in `fit`.
        seed: The same seed gives the same network, on any number of threads.
        cv: The number of folds by which to cross-validate all of this.
        folds: The folds of a learning file to learn from, as a list or "a,b"; by default all.
        output: A file to save the model in. One that cannot hold it is refused before the search.
        report: An HTML page to write, as `Discovery.report` does.
        weights: The column that holds the number of cases for which each row stands.
        charset: The encoding of a file that is not Unicode.
        settings: Any attributes of `Settings`, such as `threads` or `max_memory`.

    Returns:
        A `Discovery`, which is a `Fit` with the `model`, its `edges` and its `score`.
        For a learning file, `Rules`: a `Fit` with the `model` and its `clauses`.

    Raises:
        InputError: An option, the table or a mode is wrong, or the required arcs form a cycle.
        LimitExceeded: The job needs more memory than is allowed, or is past a limit of size.

    >>> import netpoly
    >>> rows = {"Age": [3.5, 8, 11, 30, 41, 67] * 5, "Fare": (["half"] * 3 + ["full"] * 3) * 5}
    >>> found = netpoly.discover(rows, target="Fare")
    >>> found.edges, found.states["Age"]
    ([('Age', 'Fare')], ('(-inf, 20]', '(20, inf)'))
    >>> found.model.predict({"Age": [9, 33.5]}, "Fare").tolist()
    ['half', 'full']
    """
    if output is not None:
        catalog.check_model_path(output)
    if report is not None:
        check_page_path(report)
    if is_program(data):
        _refuse_table_options(locals())
        from netpoly.api.discovering_rules import discover_rules

        return _kept(discover_rules(data, folds, seed, output, charset, settings), output, report)
    if folds is not None:
        raise InputError("folds are parts of a learning file; for a table, cv cross-validates")
    if not isinstance(bins or {}, Mapping):
        raise wrong_kind("bins", 'given by column, such as {"Age": 5}', bins)
    chosen = Settings.of(None, settings)
    wishes = Wishes(
        None if target is None else str(target),
        structure,
        score,
        arc_penalty,
        read_arcs(require, "require"),
        read_arcs(forbid, "forbid"),
        max_parents,
        max_width,
        {str(name): own for name, own in (bins or {}).items()},
        goals_of(ignore) or (),
        hidden,
        bootstrap,
        prior,
        seed,
        cv,
    )
    with using_charset(charset):
        table = survey(open_examples(cast("Data", data), None, weights), wishes)
    warn(*table.notes)
    sample = table.sample()
    if output is not None:
        catalog.check_names(dict(zip(sample.names, sample.states, strict=True)), output)
    learned = learn(sample, table.wishes, chosen)
    network = learned.fitter.network
    found = Discovery(
        table,
        learned,
        lambda values: Network(network.with_parameters(values), chosen),
        arc_strengths(learned.found, learned.searcher, bootstrap, seed) if bootstrap else None,
        None if cv is None else cross_validated(table, cv, chosen),
    )
    return _kept(found, output, report)


def _kept(found: Fit[Any], output: PathLike | None, report: PathLike | None) -> Fit[Any]:
    if output is not None:
        found.model.save(output)
    if report is not None:
        found.report(report)
    return found


def is_program(data: object) -> bool:
    """Return whether `discover` takes its data for a learning file, and not for a table."""
    if isinstance(data, str | os.PathLike):
        return extension(data) in PROGRAM_EXTENSIONS
    return isinstance(data, Model) and not isinstance(data, Network)


def _refuse_table_options(given: Mapping[str, Any]) -> None:
    for name, option in signature(discover).parameters.items():
        unset: list[object] = [option.default, str(option.default), {}, []]  # as a command's are
        if name not in _FOR_PROGRAMS and given[name] not in unset:
            cause = f"the option {name} is for tables; the search for clauses follows the file's"
            raise InputError(f"{cause} own modes, settings and folds")
