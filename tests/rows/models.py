"""Names, states and models for tables to be read against."""

from types import SimpleNamespace

import netpoly
from netpoly.rows import open_table

CLINIC = {
    "Flu": ("yes", "no"),
    "Fever": ("none", "mild", "high"),
    "Dose": ("1", "2", "2.5"),
}
ATOMS = {"alarm": ("true", "false"), "edge(_)": ("true", "false")}
PROGRAM = """
0.3::edge(a,b). 0.6::edge(b,c). 0.5::edge(a,c). 0.2::storm.
path(X,Y) :- edge(X,Y).
path(X,Y) :- edge(X,Z), path(Z,Y).
evidence(storm, false).
query(path(a,c)).
"""


def clinic():
    network = netpoly.Network().configured(executor="numpy")  # no waiting for kernels to compile
    network.add("Flu", ["yes", "no"], [0.2, 0.8])
    network.add("Fever", ["none", "mild", "high"], [[0.1, 0.3, 0.6], [0.9, 0.1, 0]], ["Flu"])
    return network.add("Home", ["yes", "no"], [[0.1, 0.9], [0.5, 0.5], [1, 0]], ["Fever"])


def lowered_for(table):
    """As much of a Lowered as a table asks for."""
    states = {name: table.vocabulary.get(name, ("true", "false")) for name in table.names}
    states = {name.replace(", ", ","): known for name, known in states.items()}
    return SimpleNamespace(
        variables={name: number for number, name in enumerate(states)},
        resolve=lambda name: name.replace(", ", ","),
        states=states.__getitem__,
    )


def decoded(rows, vocabulary=CLINIC):
    """What a table says: for each row, the name of each observed state."""
    table = open_table(rows, vocabulary)
    lowered = lowered_for(table)
    names = list(lowered.variables)
    return [
        {name: lowered.states(name)[s] for name, s in zip(names, row, strict=True) if s != -1}
        for row in table.read(lowered).evidence.states.tolist()
    ]
