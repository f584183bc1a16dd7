"""What runs: the tensor tape and the node circuit, behind one protocol."""

from netpoly.circuit.protocol import Circuit, Job, Pass, Result

__all__ = ["Circuit", "Job", "Pass", "Result"]
