"""Generate parameter-learning problems with wholly hidden variables.

latent_class  one hidden class (16 states) above 20 observed variables (3 states)
hierarchy     a tree of 1 + 3 + 9 hidden variables (5 states) above 72 observed (3 states)
noisy_or      6 hidden causes, each linked to each of 32 observed symptoms, plus leaks
five_rules    an LPAD of five rules, with x5 hidden

The first two give truth.bif and start.bif (same structure, random tables); the others
give truth.pl and start.pl (same clauses, every probability t(_)). All four give
train.csv and test.csv: N rows each, observed variables only. The seed fixes everything.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Columns = dict[str, list[str]]


def random_table(
    rng: np.random.Generator, rows: int, states: int, alpha: float, diagonal: float = 0.0
) -> Floats:
    """Draw Dirichlet rows, mixed with the identity matrix at weight `diagonal`.

    Entries are positive multiples of 1e-4, so the files hold them exactly.
    """
    draws = rng.dirichlet(np.full(states, alpha), size=rows)
    draws = diagonal * np.eye(rows, states) + (1 - diagonal) * draws
    ticks = np.floor(draws * (10_000 - states)) + 1
    ticks[np.arange(rows), draws.argmax(axis=1)] += 10_000 - ticks.sum(axis=1)
    return np.asarray(ticks / 10_000, dtype=np.float64)


def draw(rng: np.random.Generator, distributions: Floats) -> NDArray[np.int64]:
    """Draw one index per row; mass missing from a row goes to one index past its end."""
    uniform = rng.random((len(distributions), 1))
    return np.asarray((uniform >= distributions.cumsum(axis=1)).sum(axis=1), dtype=np.int64)


@dataclass(frozen=True)
class Node:
    """A variable of a tree-shaped network; `table` has one row per parent state."""

    name: str
    parent: str | None
    table: Floats
    hidden: bool


@dataclass(frozen=True)
class Network:
    """A tree-shaped Bayesian network, parents first; states are called s0, s1, ..."""

    nodes: tuple[Node, ...]

    def sample(self, rng: np.random.Generator, rows: int) -> Columns:
        values: dict[str | None, NDArray[np.int64]] = {None: np.zeros(rows, dtype=np.int64)}
        for node in self.nodes:
            values[node.name] = draw(rng, node.table[values[node.parent], :-1])
        return {n.name: [f"s{v}" for v in values[n.name]] for n in self.nodes if not n.hidden}

    def files(self, rng: np.random.Generator) -> dict[str, str]:
        start = [
            replace(n, table=random_table(rng, n.table.shape[0], n.table.shape[1], 1.0))
            for n in self.nodes
        ]
        return {"truth.bif": bif_text(self.nodes), "start.bif": bif_text(start)}


def bif_text(nodes: Sequence[Node]) -> str:
    """Write a tree-shaped network in the BIF format."""
    lines = ["network hidden_problem {", "}"]
    for node in nodes:
        size = node.table.shape[1]
        states = ", ".join(f"s{i}" for i in range(size))
        lines += [f"variable {node.name} {{", f"  type discrete [ {size} ] {{ {states} }};", "}"]
    for node in nodes:
        rows = [", ".join(f"{p:.4f}" for p in row) for row in node.table]
        if node.parent is None:
            lines += [f"probability ( {node.name} ) {{", f"  table {rows[0]};"]
        else:
            lines.append(f"probability ( {node.name} | {node.parent} ) {{")
            lines += [f"  (s{i}) {row};" for i, row in enumerate(rows)]
        lines.append("}")
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Clause:
    """A ground annotated disjunction with a positive body."""

    heads: dict[str, float]
    body: tuple[str, ...] = ()

    def text(self, learnable: bool) -> str:
        head = "; ".join(f"{'t(_)' if learnable else p}::{a}" for a, p in self.heads.items())
        return f"{head} :- {', '.join(self.body)}.\n" if self.body else f"{head}.\n"


@dataclass(frozen=True)
class Program:
    """A ground LPAD in which every clause for an atom precedes the atom's use in a body."""

    clauses: tuple[Clause, ...]
    hidden: frozenset[str]

    def sample(self, rng: np.random.Generator, rows: int) -> Columns:
        true = {a: np.zeros(rows, dtype=bool) for c in self.clauses for a in c.heads}
        for clause in self.clauses:
            fires = np.ones(rows, dtype=bool)
            for atom in clause.body:
                fires &= true[atom]
            choice = draw(rng, np.tile(list(clause.heads.values()), (rows, 1)))
            for index, atom in enumerate(clause.heads):
                true[atom] |= fires & (choice == index)
        return {
            atom: ["true" if v else "false" for v in column]
            for atom, column in true.items()
            if atom not in self.hidden
        }

    def files(self, rng: np.random.Generator) -> dict[str, str]:
        return {
            "truth.pl": "".join(c.text(learnable=False) for c in self.clauses),
            "start.pl": "".join(c.text(learnable=True) for c in self.clauses),
        }


def latent_class(rng: np.random.Generator) -> Network:
    """Many well-separated classes: EM merges some of them and splits others."""
    root = Node("h", None, random_table(rng, 1, 16, 5.0), hidden=True)
    leaves = [Node(f"x{i}", "h", random_table(rng, 16, 3, 0.4), hidden=False) for i in range(20)]
    return Network((root, *leaves))


def hierarchy(rng: np.random.Generator) -> Network:
    """Three hidden levels: every hidden variable is a chance to waste a state."""

    def noisy_copy() -> Floats:
        return random_table(rng, 5, 5, 1.0, diagonal=0.7)

    nodes = [Node("h", None, random_table(rng, 1, 5, 10.0), hidden=True)]
    nodes += [Node(f"h{i}", "h", noisy_copy(), hidden=True) for i in range(3)]
    nodes += [Node(f"h{i // 3}{i % 3}", f"h{i // 3}", noisy_copy(), hidden=True) for i in range(9)]
    for i in range(72):
        parent = nodes[4 + i // 8].name
        nodes.append(Node(f"x{i}", parent, random_table(rng, 5, 3, 0.3), hidden=False))
    return Network(tuple(nodes))


def noisy_or(rng: np.random.Generator) -> Program:
    """Each cause has 10 strong links; its other links are nearly absent (0.01)."""
    causes = [f"cause{i}" for i in range(6)]
    clauses = [Clause({c: round(float(rng.uniform(0.1, 0.4)), 2)}) for c in causes]
    strength = np.full((len(causes), 32), 0.01)
    for row in strength:
        row[rng.choice(32, size=10, replace=False)] = rng.uniform(0.85, 0.98, size=10).round(2)
    for j in range(32):
        clauses.append(Clause({f"symptom{j}": 0.02}))
        clauses += [
            Clause({f"symptom{j}": float(strength[i, j])}, (c,)) for i, c in enumerate(causes)
        ]
    return Program(tuple(clauses), frozenset(causes))


def five_rules(rng: np.random.Generator) -> Program:
    """Easy for EM, but the parameters around x5 are identified only as products."""
    clauses = (
        Clause({"x1": 0.4, "x2": 0.3}),
        Clause({"x2": 0.1, "x3": 0.2}),
        Clause({"x4": 0.6, "x5": 0.4}, ("x1",)),
        Clause({"x5": 0.4}, ("x2", "x3")),
        Clause({"x6": 0.3, "x7": 0.2}, ("x2", "x5")),
    )
    return Program(clauses, frozenset({"x5"}))


PROBLEMS: dict[str, Callable[[np.random.Generator], Network | Program]] = {
    "latent_class": latent_class,
    "hierarchy": hierarchy,
    "noisy_or": noisy_or,
    "five_rules": five_rules,
}


def csv_text(columns: Columns) -> str:
    """Write a header and one line per example."""
    lines: list[Iterable[str]] = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(line) + "\n" for line in lines)


def generate(problem: str, seed: int = 0, rows: int = 1000) -> dict[str, str]:
    """Return the text of the four files by name; the models do not depend on `rows`."""
    model_rng, start_rng, train_rng, test_rng = (np.random.default_rng([seed, i]) for i in range(4))
    model = PROBLEMS[problem](model_rng)
    return {
        **model.files(start_rng),
        "train.csv": csv_text(model.sample(train_rng, rows)),
        "test.csv": csv_text(model.sample(test_rng, rows)),
    }
