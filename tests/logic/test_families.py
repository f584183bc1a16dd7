"""Programs from text, through the whole engine, against worlds and recorded answers."""

import json
import math

import numpy as np
import pytest

import netpoly
from benchmarks.families import FAMILIES, generate
from netpoly import Program
from tests.logic.worlds import Worlds, program_text, random_program
from tests.support import DATA, needs_shared


@pytest.mark.parametrize("dialect", ["problog", "cplint"])
@pytest.mark.parametrize("compiler", ["auto", "ddnnf"])
def test_random_programs_equal_their_worlds(dialect, compiler):
    answered = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        ground = random_program(rng, 6, 9, 6, negation=0.12, longest=1 + seed % 3)
        truth, names = Worlds(ground), ground.atoms
        program = Program(program_text(ground, dialect)).configured(compiler=compiler)
        if truth.undefined:
            with pytest.raises(netpoly.InputError, match=r"<text>:\d+.*undefined"):
                program.infer(names)
            continue
        held = {0: truth.probability({0: True}) > 0.3}
        total, evidence = truth.probability(held), {names[0]: held[0]}
        posterior = program.infer(names, evidence)
        assert math.exp(posterior.log_evidence) == pytest.approx(total, rel=1e-9)
        for atom in range(1, len(names)):
            expected = truth.probability({**held, atom: True}) / total
            assert posterior[names[atom]]["true"] == pytest.approx(expected, abs=1e-9)
        best = program.mpe(evidence, query=names)
        assert math.exp(best.log_probability) == pytest.approx(truth.mpe(held), rel=1e-9)
        answered += 1
    assert answered > 20


@needs_shared
@pytest.mark.parametrize("family", FAMILIES)
def test_recorded_answers(family):
    recorded = json.loads((DATA / "families.json").read_text())[family]["answers"]
    for case, answers in recorded.items():
        posterior = Program(generate(family, *map(int, case.split(",")))).infer()
        found = {atom: states["true"] for atom, states in posterior.items()}
        assert found == pytest.approx(answers, abs=1e-9)
