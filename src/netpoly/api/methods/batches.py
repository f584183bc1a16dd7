"""One question for each row of a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from netpoly.api import arguments
from netpoly.api.arguments import Findings, Likelihoods, Query, goals_of, inquiry_of
from netpoly.api.methods.core import Core
from netpoly.files import PathLike, using_charset
from netpoly.files.overwriting import refuse_replacing
from netpoly.query.case import Inquiry

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from netpoly.api.arguments import Asked, Data
    from netpoly.cluster import Scheduler
    from netpoly.learn.likelihood.gradients import Gradients
    from netpoly.query.assignments import Assignments
    from netpoly.query.batch import Posteriors, Tally
    from netpoly.query.prediction import Unknown
    from netpoly.rows import CaseTable


class Batches(Core):
    """The methods of a `Model` that answer each row of a table."""

    def infer_many(
        self,
        rows: Data,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        client: Scheduler | None = None,
        charset: str | None = None,
    ) -> Posteriors:
        """Return exact posteriors and the log-evidence for each row of a table.

        Args:
            rows: A data frame, a list of dicts, a dict of columns, a file, or a folder or glob of
                files, with a column for each observed variable.
            query: By default all of a network's variables, which are certain in the rows that
                observe them, or a program's own queries.
            evidence, soft, do: As in `infer`. They hold in every row.
            client: A Dask client or a scheduler's address, whose workers share the partitions.
            charset: The encoding of a file that is not Unicode.

        Returns:
            `Posteriors`, in which `result["X"]` has the shape (rows, states). An impossible row
            has NaN there, and a `log_evidence` of minus infinity.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.infer_many([{"wet": True}, {"wet": False}, {}], "rain")["rain"][:, 0].round(3)
        array([0.333, 0.   , 0.2  ])
        """
        from netpoly.query.batch import Posteriors, table_marginals

        table, inquiry = self._over(rows, charset, inquiry_of(query, evidence, soft, do))
        case = self._put(inquiry)
        if client is None:
            arrays = table_marginals(case, table)
        else:
            from netpoly.cluster.inference import gather_marginals

            arrays = gather_marginals(client, table, self.source, inquiry, self.settings)
        return Posteriors(*arrays, case.states(case.query), table.like)

    def infer_to_file(
        self,
        rows: Data,
        path: PathLike | None,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        only: Asked = None,
        client: Scheduler | None = None,
        charset: str | None = None,
    ) -> Tally:
        """Write what `infer_many` returns to a file, in batches, and count the rows.

        Args:
            rows, query, evidence, soft, do, client, charset: As in `infer_many`.
            path: A CSV, TSV, Parquet or xlsx file, or None for CSV on standard output.
            only: The pairs of name and state that get a column; by default all that are asked.
                A name alone stands for all of its states.

        Returns:
            A `Tally` of the `rows`, and of those that are `impossible`.

        Raises:
            InputError: A name, a cell or the table is wrong, or the file cannot be written.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.infer_to_file([{"wet": True}, {"wet": False}], "posteriors.csv", "rain")
        Tally(rows=2, impossible=0, first_impossible=None)
        """
        from netpoly.query.batch import write_posteriors, written_columns

        table, inquiry = self._over(rows, charset, inquiry_of(query, evidence, soft, do))
        refuse_replacing(table.paths, path)
        case = self._put(inquiry)
        columns = written_columns(case, None if only is None else arguments.asked_of(only))
        if client is None:
            return write_posteriors(case, table, path, columns, self.settings.progress)
        from netpoly.cluster.inference import write_on_workers

        return write_on_workers(client, table, self.source, inquiry, self.settings, path, columns)

    def predict(
        self,
        rows: Data,
        target: str,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        probabilities: bool = False,
        unknown: Unknown = "error",
        charset: str | None = None,
    ) -> Any:
        """Return the likeliest state of one variable in each row of a table.

        Args:
            rows, evidence, soft, do, charset: As in `infer_many`.
            target: The variable. Its own column, if there is one, is never evidence.
            probabilities: Return a frame, in which a column `Y=y` for each state follows.
            unknown: "missing" treats a value that is no state as unobserved, with a warning.

        Returns:
            The states, as a series of the input's own library and with its index: numbers or
            booleans where they were such, and else text. An impossible row has none.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.predict([{"wet": True, "hose": False}, {"wet": True}], "rain").tolist()
        ['true', 'false']
        """
        from netpoly.query.prediction import open_cases, predictions

        with using_charset(charset):
            table = open_cases(self.source, rows, str(target), unknown, ())
        case = self._put(self._for_rows(inquiry_of(target, evidence, soft, do), table))
        return predictions(case, table, probabilities)

    def predict_to_file(
        self,
        rows: Data,
        path: PathLike | None,
        target: str,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        keep: str | Iterable[object] = (),
        unknown: Unknown = "error",
        charset: str | None = None,
    ) -> Tally:
        """Write what `predict` returns with `probabilities` to a file, in batches.

        Args:
            rows, target, evidence, soft, do, unknown, charset: As in `predict`.
            path: As in `infer_to_file`.
            keep: Columns to copy first, such as an identifier. The target's own is `Y_actual`.

        Returns:
            A `Tally` of the `rows`, and of those that are `impossible`.

        Raises:
            InputError: A name, a cell or the table is wrong, or the file cannot be written.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.predict_to_file([{"day": 1, "wet": True}], "rain.csv", "rain", keep="day")
        Tally(rows=1, impossible=0, first_impossible=None)
        """
        from netpoly.query.prediction import open_cases, write_predictions

        with using_charset(charset):
            table = open_cases(self.source, rows, str(target), unknown, goals_of(keep) or ())
        refuse_replacing(table.paths, path)
        case = self._put(self._for_rows(inquiry_of(target, evidence, soft, do), table))
        return write_predictions(case, table, path)

    def mpe_many(
        self,
        rows: Data,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        charset: str | None = None,
    ) -> Assignments:
        """Fill in the empty cells of each row of a table from the row's MPE.

        Args:
            rows, evidence, soft, do, charset: As in `infer_many`.
            query: Further variables to fill in; by default all, or a program's own queries.

        Returns:
            `Assignments`, in which `result["X"]` names a state for each row. An impossible row
            stays as it was, with a `log_probability` of minus infinity.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.mpe_many([{"wet": True}, {"wet": False}], "hose")["hose"].tolist()
        ['true', 'false']
        """
        from netpoly.query.assignments import Assignments

        table, inquiry = self._over(rows, charset, inquiry_of(query, evidence, soft, do))
        return Assignments.concatenate(self._explain(table, inquiry), table.like)

    def mpe_chunks(
        self,
        rows: Data,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        charset: str | None = None,
    ) -> Iterator[Assignments]:
        """Yield the rows of `mpe_many` some thousands at a time.

        Args:
            rows, query, evidence, soft, do, charset: As in `mpe_many`.

        Returns:
            An iterator of `Assignments`, which reads the table as it goes.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> [len(chunk) for chunk in model.mpe_chunks([{"wet": True}] * 3, "hose")]
        [3]
        """
        return self._explain(*self._over(rows, charset, inquiry_of(query, evidence, soft, do)))

    def gradients(
        self,
        rows: Data,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        values: ArrayLike | None = None,
        by_row: bool = False,
        charset: str | None = None,
    ) -> Gradients:
        """Return the log-likelihood of a table's rows, and its gradient in the parameters.

        The parameters have one order, whatever the table: a network's tables as declared, or a
        program's clauses as written, each with its chance of no head and then those of its heads.

        Args:
            rows, evidence, soft, do, charset: As in `infer_many`.
            values: Parameters in place of the model's own, in the order of the result's `values`.
            by_row: Keep the gradient of each row, and not only their sum.

        Returns:
            `Gradients`, with the `log_likelihood` of each row and the `total` gradient.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> found = model.gradients([{"hose": True}])
        >>> found.values.tolist(), found.total.tolist()
        ([0.8, 0.2, 0.5, 0.5], [0.0, 0.0, 0.0, 2.0])
        """
        from netpoly.learn.likelihood.gradients import gradients

        table, inquiry = self._over(rows, charset, inquiry_of((), evidence, soft, do))
        return gradients(self._put(inquiry._replace(parameters=True)), table, values, by_row)

    def _over(self, rows: Data, charset: str | None, inquiry: Inquiry) -> tuple[CaseTable, Inquiry]:
        """Open a table, and add its columns to a question."""
        from netpoly.query.batch import open_rows

        with using_charset(charset):
            table = open_rows(self.source, rows, inquiry.query)
        return table, self._for_rows(inquiry, table)

    def _explain(self, table: CaseTable, inquiry: Inquiry) -> Iterator[Assignments]:
        from netpoly.query.assignments import explain_rows

        case = self._put(inquiry._replace(worlds=True))
        return explain_rows(case, table, arguments.columns_of(case, inquiry.query))
