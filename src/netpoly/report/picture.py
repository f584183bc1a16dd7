"""A model's drawing alone: for a notebook, as SVG, or as DOT."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from netpoly.display import notebook
from netpoly.display.dot import dot_graph
from netpoly.display.rendering import fragment
from netpoly.display.saving import PICTURE_EXTENSIONS, check_page_path
from netpoly.display.text import wrapped
from netpoly.files import PathLike, extension, write_text

if TYPE_CHECKING:
    from netpoly.display.layout import Drawing
    from netpoly.report.scene import Scene

_NAMES_IN_WHOLE = 200  # with no query there is nothing to centre on, and no list of the rest
_NOTE_SIZE, _LEAST_WIDTH = 11, 320


class Picture:
    """A model's graph with its posteriors. As the last value of a notebook's cell, it is shown.

    >>> from netpoly import Program
    >>> picture = Program("0.25::a. b :- a.").draw("b")
    >>> picture.svg.startswith("<svg"), '"a" -> "b"' in picture.dot
    (True, True)
    """

    def __init__(self, scene: Scene) -> None:
        is_whole = not scene.queries and len(scene.structure.numbers) <= _NAMES_IN_WHOLE
        self._scene, self._view = scene, scene.view(most=_NAMES_IN_WHOLE if is_whole else None)

    def __repr__(self) -> str:
        return f"<Picture: {self._scene.structure.kind}, {self._scene.structure.size}>"

    def _repr_html_(self) -> str:
        return notebook.figure(self._drawing, " ".join(self._view.notes))

    @property
    def svg(self) -> str:
        """An SVG document, dark on white."""
        width = max(self._drawing.width, _LEAST_WIDTH * bool(self._view.notes))
        lines = wrapped(" ".join(self._view.notes), _NOTE_SIZE, width - 28)
        title = self._scene.question.title
        return fragment("picture.svg", drawing=self._drawing, title=title, width=width, notes=lines)

    @property
    def dot(self) -> str:
        """A graph for Graphviz to lay out. Unless `max_nodes` was given, it has the whole model."""
        scene, view = self._scene, self._view
        if scene.max_nodes is None and len(view.part.chosen) < len(scene.structure.nodes):
            view = scene.whole()
        return dot_graph(scene.question.title, *view.part.shapes(view.card), " ".join(view.notes))

    def save(self, path: PathLike) -> None:
        """Write a file that ends in `.svg`, or in `.dot` or `.gv`."""
        check_page_path(path, PICTURE_EXTENSIONS)
        write_text(path, self.svg if extension(path) == ".svg" else self.dot)

    @cached_property
    def _drawing(self) -> Drawing:
        return self._view.part.draw(self._view.card)
