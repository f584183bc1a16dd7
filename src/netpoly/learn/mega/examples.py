"""The mega-examples of some folds, with their labels. Any number of theories can use them."""

from __future__ import annotations

from collections.abc import Sequence

from netpoly import files
from netpoly.collector import paused
from netpoly.display.text import counted
from netpoly.errors import InputError, listed
from netpoly.learn.mega.dataset import Dataset
from netpoly.learn.mega.folds import keyed_examples, select
from netpoly.learn.mega.labels import Labeller
from netpoly.learn.mega.sources import gather
from netpoly.logic.program import ParsedProgram
from netpoly.logic.syntax.writer import term_key


class MegaExamples:
    """Examples that are read and labelled once.

    Attributes:
        labelled: Each example with the truth of its target atoms.
        notes: What the user should know of how they were read.
    """

    def __init__(
        self, program: ParsedProgram, data: files.PathLike | None, folds: Sequence[str] | None
    ) -> None:
        with paused():
            dataset = self.dataset = Dataset(gather(program, data))
            labeller = Labeller(dataset)
            self.labelled = [(each, labeller.labels(each)) for each in select(dataset, folds)]
        if not any(labels and example.weight for example, labels in self.labelled):
            outputs = ", ".join(f"{name}/{n}" for name, n in dataset.declarations.outputs)
            raise InputError(f"the examples have no atom of {outputs}", dataset.position)
        self.notes = []
        used = {example.key for example, _ in self.labelled}
        keys = keyed_examples(dataset) if folds is None else ()
        if unused := [term_key(key) for key in keys if key not in used]:
            self.notes.append(f"these keys are in no fold, and are left out: {listed(unused)}")
        if labeller.contradicted:
            target, example = labeller.contradicted[0]
            self.notes.append(
                f"neg contradicts {counted(len(labeller.contradicted), 'target atom')} that the "
                f"data lists, such as {term_key(target)} in {example.origin.label}; these count as "
                "true"
            )

    def details(self, underivable: int) -> dict[str, int]:
        """Return the counts of target atoms that a result reports."""
        labels = [label for _, own in self.labelled for label in own.values()]
        return {"targets": len(labels), "positives": sum(labels), "underivable": underivable}
