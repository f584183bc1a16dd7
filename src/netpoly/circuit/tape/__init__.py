"""The tensor tape: a circuit as a list of contractions of two tensors."""

from netpoly.circuit.tape.record import Contraction, Tape

__all__ = ["Contraction", "Tape"]
