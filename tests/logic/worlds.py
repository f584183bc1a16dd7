"""The judge of programs: every possible world of a ground program, and programs to try it on."""

import itertools
from collections import defaultdict
from fractions import Fraction

from netpoly.errors import Position
from netpoly.logic.ground_program import CERTAIN, Distribution, GroundChoice, GroundProgram, Rule


def least_model(rules, assumed):
    """The least model of some rules, where `not a` holds if `a` is not among `assumed`."""
    model = set()
    while True:
        derived = {
            rule.head
            for rule in rules
            if all(b in model if b >= 0 else ~b not in assumed for b in rule.body)
        }
        if derived == model:
            return model
        model = derived


def well_founded(rules):
    """The true atoms and the undefined ones, by the alternating fixed point."""
    sure = set()
    while True:
        possible = least_model(rules, sure)
        again = least_model(rules, possible)
        if again == sure:
            return sure, possible - sure
        sure = again


class Worlds:
    """The worlds of the rules that some atoms (by default all) depend on.

    Attributes:
        undefined: The atoms that some world of positive probability leaves undefined.
        worlds: For each setting of the choices that fire, as sorted (choice, outcome) pairs,
            its probability and its true atoms.
    """

    def __init__(self, program, wanted=None, do=None):
        self.program = program
        do = do or {}
        rules = [rule for rule in program.rules if rule.head not in do]
        rules += [Rule(atom) for atom, held in do.items() if held]
        relevant = set(range(len(program.atoms)) if wanted is None else wanted)
        for _ in program.atoms:
            relevant |= {max(b, ~b) for rule in rules if rule.head in relevant for b in rule.body}
        rules = [rule for rule in rules if rule.head in relevant]
        choices = sorted({rule.choice for rule in rules} - {CERTAIN})
        self.undefined, self.worlds = set(), {}
        for setting in itertools.product(*map(self._outcomes, choices)):
            outcomes = dict(zip(choices, (outcome for outcome, _ in setting), strict=True))
            probability = 1.0
            for _, weight in setting:
                probability *= weight
            active = [r for r in rules if r.choice == CERTAIN or outcomes[r.choice] == r.outcome]
            model, undefined = well_founded(active)
            self.undefined |= undefined
            held = [r for r in rules if all((max(b, ~b) in model) == (b >= 0) for b in r.body)]
            fired = tuple(sorted({(r.choice, outcomes[r.choice]) for r in held if r.choice >= 0}))
            self.worlds[fired] = (self.worlds.get(fired, (0.0,))[0] + probability, model)

    def _outcomes(self, choice):
        heads = self.program.distributions[self.program.choices[choice].distribution].probabilities
        return [(outcome, float(p)) for outcome, p in enumerate([1 - sum(heads), *heads]) if p > 0]

    def given(self, evidence):
        """The probability of each setting that agrees with the truth values of some atoms."""
        return {
            fired: probability
            for fired, (probability, model) in self.worlds.items()
            if all((atom in model) == held for atom, held in evidence.items())
        }

    def probability(self, evidence):
        return sum(self.given(evidence).values())

    def mpe(self, evidence):
        return max(self.given(evidence).values(), default=0.0)

    def counts(self, evidence):
        """How often each (distribution, outcome) is expected to fire, given the evidence."""
        counts, total = defaultdict(float), self.probability(evidence)
        for fired, probability in self.given(evidence).items():
            for choice, outcome in fired:
                counts[self.program.choices[choice].distribution, outcome] += probability / total
        return counts


class Builder:
    """Makes a ground program from clauses over names. A body literal "~a" negates "a"."""

    def __init__(self):
        self.numbers, self.rules, self.choices, self.distributions = {}, [], [], []
        self._tied = {}

    def atom(self, name):
        return self.numbers.setdefault(name, len(self.numbers))

    def _body(self, body):
        return tuple(~self.atom(b[1:]) if b.startswith("~") else self.atom(b) for b in body)

    def rule(self, head, *body):
        self.rules.append(Rule(self.atom(head), self._body(body)))

    def choice(self, heads, *body, tie=None):
        """Add a clause from a mapping, or pairs, of heads and probabilities. Equal ties share."""
        names, weights = zip(*(heads.items() if isinstance(heads, dict) else heads), strict=True)
        number = len(self.distributions)
        if tie is None or self._tied.setdefault(tie, number) == number:
            weights = tuple(Fraction(str(weight)) for weight in weights)
            self.distributions.append(Distribution(number, "", weights, names, "; ".join(names)))
        self.choices.append(GroundChoice(self._tied.get(tie, number), names))
        for outcome, name in enumerate(names, 1):
            self.rules.append(
                Rule(self.atom(name), self._body(body), len(self.choices) - 1, outcome)
            )

    def build(self):
        positions = [Position("test.pl", atom + 1) for atom in range(len(self.numbers))]
        return GroundProgram(
            list(self.numbers), self.rules, self.choices, self.distributions, positions
        )


def random_weights(rng, count):
    """Probabilities in twentieths. Some are zero, and some sets leave nothing for no head."""
    cuts = sorted(rng.integers(0, 21, size=count).tolist())
    if rng.random() < 0.3:
        cuts[-1] = 20
    return [Fraction(high - low, 20) for low, high in itertools.pairwise([0, *cuts])]


def random_program(rng, atoms=6, rules=7, choices=5, negation=0.15, longest=3, cyclic=True):
    """A program over the atoms a0, a1, ..., with disjunctions, tied clauses and perhaps cycles."""
    builder = Builder()
    names = [f"a{atom}" for atom in range(atoms)]
    for name in names:
        builder.atom(name)

    def body(below, length):
        picked = rng.integers(below, size=length).tolist() if below else []
        return [("~" if rng.random() < negation else "") + names[atom] for atom in picked]

    for _ in range(rules):
        head = int(rng.integers(atoms))
        literals = body(atoms if cyclic else head, rng.integers(1, longest + 1))
        if literals:
            builder.rule(names[head], *literals)
    for _ in range(choices):
        heads = rng.integers(atoms, size=rng.choice([1, 1, 1, 2, 3])).tolist()
        pairs = zip([names[head] for head in heads], random_weights(rng, len(heads)), strict=True)
        literals = body(atoms if cyclic else min(heads), rng.integers(min(longest, 2) + 1))
        builder.choice(list(pairs), *literals, tie=len(heads) if rng.random() < 0.3 else None)
    return builder.build()


def program_text(program, dialect="problog"):
    """A program whose choices each have one body, as ProbLog or cplint writes it."""

    def clause(head, body):
        literals = [program.atoms[b] if b >= 0 else f"\\+ {program.atoms[~b]}" for b in body]
        return f"{head} :- {', '.join(literals)}." if body else f"{head}."

    lines = [clause(program.atoms[r.head], r.body) for r in program.rules if r.choice == CERTAIN]
    bodies = {rule.choice: rule.body for rule in program.rules}
    for number, choice in enumerate(program.choices):
        weights = program.distributions[choice.distribution].probabilities
        form = "{1}::{0}" if dialect == "problog" else "{0}:{1}"
        heads = map(form.format, choice.heads, map(float, weights))
        lines.append(clause("; ".join(heads), bodies[number]))
    defined = {rule.head for rule in program.rules}
    lines += [f"{name} :- fail." for atom, name in enumerate(program.atoms) if atom not in defined]
    if dialect == "cplint":
        lines = [":- use_module(library(pita)).", ":- pita.", ":- begin_lpad.", *lines]
        lines.append(":- end_lpad.")
    return "".join(f"{line}\n" for line in lines)
