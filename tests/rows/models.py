"""Names and states for tables to be read against."""

from types import SimpleNamespace

from netpoly.rows import open_table

CLINIC = {
    "Flu": ("yes", "no"),
    "Fever": ("none", "mild", "high"),
    "Dose": ("1", "2", "2.5"),
}
ATOMS = {"alarm": ("true", "false"), "edge(_)": ("true", "false")}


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
