"""What networks and programs have in common."""

from netpoly.api.methods.analysis import Analysis
from netpoly.api.methods.batches import Batches
from netpoly.api.methods.inference import Inference
from netpoly.api.methods.learning import Learning
from netpoly.api.methods.maximizing import Maximizing
from netpoly.api.methods.reporting import Reporting
from netpoly.api.methods.writing import Writing


class Model(Analysis, Reporting, Inference, Maximizing, Batches, Learning, Writing):
    """A `Network` or a `Program`. It compiles on first use and keeps its circuits.

    Attributes:
        source: The network's definition, or the program's clauses, which give the graphs.
    """
