import math

import pytest

from netpoly import InputError, Program
from netpoly.anytime import Clock, check_time


def test_ctrl_c_ends_the_block_and_the_clock():
    with Clock() as clock:
        assert clock.work_left == math.inf
        raise KeyboardInterrupt
    assert clock.interrupted
    assert clock.is_up


@pytest.mark.parametrize("compiler", ["ddnnf", "bdd"])
def test_a_compiler_stops_at_the_limit_and_can_start_again(compiler):
    model = Program("0.5::a. 0.5::b. c :- a. c :- b.").configured(compiler=compiler)
    answers = []
    with Clock(0):
        answers.append(model.infer("c"))
    check_time()
    assert not answers
    assert model.infer("c")["c"]["true"] == pytest.approx(0.75)


def test_the_gap_is_reported():
    seen = []
    Clock(progress=lambda *report: seen.append(report)).show_gap(-3.0, -1.0)
    assert seen == [("gap", 2.0, None)]


@pytest.mark.parametrize("seconds", [-1, math.nan, "soon"])
def test_a_bad_limit_is_refused(seconds):
    with pytest.raises(InputError, match="time limit"):
        Clock(seconds)
