import json
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx

import netpoly
from netpoly import InputError
from netpoly.circuit import Job, Pass
from netpoly.cnf.formula import Cnf
from netpoly.formats.boolean.ace import read_ac
from netpoly.formats.boolean.dimacs import format_cnf, parse_cnf, write_cnf
from netpoly.graph import Evidence
from tests.boolean.formulas import queens, random_formula
from tests.support import EXAMPLES, run, run_json


@pytest.fixture
def count(tmp_path):
    def count(text, *options, name="f.cnf"):
        (tmp_path / name).write_bytes(text.encode())
        return run("count", tmp_path / name, "--json", *options)

    return count


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p cnf 2 1\n1 2 0\n", 3),
        ("\ufeffC title\r\n\r\n P  CNF 2 1 \r\n\t1\r\n+2 0\r\n", 3),
        ("p cnf 2 2\r1 2 0 1 -1 0\r%\r0\r", 3),
        ("c weights come later\nc ind ependent\np cnf 2 1\n1 2", 3),
        ("p cnf 2 1\n0\n", 0),
        ("p cnf 3 1\nc p show 1 0\nc p show 3 0\n1 2 0\n", 4),
        ("c ind 1 0\np cnf 3 1\n1 2 0\n", 2),
        ("p pcnf 3 1 1\nvp 1 0\n1 2 0\n", 2),
        ("c must multiply by the rest\np cnf 2 1\n1 2 0\n", 3),
        ("p cnf 3 1 2\nc p show 1 3 0\n1 2 0\n", 4),
        ("p cnf 2 1\n1 2 0\nc MUST MULTIPLY BY 16 0\n", 48),
        ("c must multiply by 2**70\np cnf 2 1\n1 2 0\n", 3 * 2**70),
        ("p cnf 2 1\nc p show 1 0\n1 2 0\nc MUST MULTIPLY BY 3\n", 6),
        ("p cnf 2 1\n1 2 0\nc MUST MULTIPLY BY 0 0\n", 0),
        ("p cnf 2 1\n1 2 0\nc MUST MULTIPLY BY 1/4 0\n", 0.75),
        ("p cnf 2 1\nc p weight 1 0.3 0\n1 2 0\nc MUST MULTIPLY BY 0.5 0\n", 0.65),
        ("c p weight 1 0.3 0\np cnf 2 1\n1 2 0\n", 1.3),
        ("p cnf 2 1\nc p weight 1 3E-1 0\nc p weight -1 7/10 0\n1 2 0\n", 1.3),
        ("p cnf 2 1\nc p weight 1 -3 0\nc p weight -1 1 0\n1 2 0\n", -5.0),
        ("p cnf 1 1\nc p weight 1 12 0\n1 0\n", 12.0),
        ("p cnf 3 1\nc p show 1 3 0\nc p weight 1 .3 0\nc p weight 2 .1 0\n1 2 0\n", 2.0),
        ("p cnf 3 1\nw 1 0.3\nw 2 -1\n1 2 0\n", 1.3),
        ("p wcnf 2 1\nw 1 0.3 0\n1 2 0\n", 1.6),
        ("p cnf 2 1\nw 1 0.3\nw -1 0.7\n1 2 0\n", 1.3),
        ("p cnf 2 1\nc weights 0.3 0.7 1 1\n1 2 0\n", 1.3),
    ],
)
def test_each_way_to_write_a_formula(count, text, expected):
    result = json.loads(count(text).stdout)
    assert result["count"] == expected and type(result["count"]) is type(expected)
    assert result["log_count"] == (approx(math.log(expected)) if expected > 0 else None)


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("", 2, "f.cnf: there is no header"),
        ("c\n1 2 0\n", 2, "f.cnf:2: expected the header"),
        ("p cnf 2\n", 2, "f.cnf:1: the header must be"),
        ("p cnf -2 0\n", 2, "f.cnf:1: the number of variables is negative"),
        ("p cnf 1 0\np cnf 1 0\n", 2, "f.cnf:2: a second header"),
        ("p cnf 2 1\n\n1 x 0\n", 2, "f.cnf:3: expected a whole number, found 'x'"),
        ("p cnf 20 1\n1_0 0\n", 2, "f.cnf:2: expected a whole number, found '1_0'"),
        ("p cnf 2 1\n1 -3 0\n", 2, "f.cnf:2: the literal -3 is beyond the header's 2"),
        (
            "p cnf 2 2\n1 2\n-1 0\n",
            2,
            "f.cnf:1: the header announces 2 clauses, but the file has 1",
        ),
        ("p cnf 2 1\n1 2 0\n0\n", 2, "has 2, of which one is empty"),
        ("p cnf 2 1\n1 2 0\n-1", 2, "does not end in 0"),
        ("p cnf 3 1 2\nc p show 1 0\n1 2 0\n", 2, "f.cnf:1: the header announces 2 shown"),
        ("p cnf 1 0\nc MUST MULTIPLY BY 2 + 3i\n", 2, "f.cnf:2: a multiplier must be"),
        ("p cnf 1 0\nc MUST MULTIPLY BY 2**99999999999\n", 4, "limit"),
        ("p wcnf 2 1 9\n3 1 2 0\n", 2, "f.cnf:1: this has weights on clauses"),
        ("p cnf 1 0\nc p weight 1 0,5 0\n", 2, "f.cnf:2: expected a number"),
        ("p cnf 1 0\nc p weight 1 1/0 0\n", 2, "f.cnf:2: expected a number"),
        ("p cnf 1 0\nc p weight 1 nan 0\n", 2, "f.cnf:2: expected a number"),
        ("p cnf 1 0\nc p weight 0 1 0\n", 2, "f.cnf:2: a weight must be written"),
        ("p cnf 1 0\nc p weight 2 1 0\n", 2, "f.cnf:2: the literal 2 is beyond"),
        ("p cnf 1 0\nc p weight 1 3 0\n", 2, "f.cnf:2: the weight of 1 is no probability"),
        ("p cnf 1 0\nw 1 .5\nw 1 .6\n", 2, "f.cnf:3: the literal 1 has another weight on line 2"),
        ("p cnf 1 0\nw 1 .5\nc p weight 1 .5 0\n", 2, "f.cnf:3: this `c p weight` line follows"),
        ("p cnf 1 0\nw 1 2\n", 2, "f.cnf:2: a variable's weight must be from 0 to 1"),
        ("p cnf 2 0\nc weights 1 2 3\n", 2, "f.cnf:2: expected 4 weights"),
        ("p cnf 1 0\nc p weight 1 1e-999999999 0\n", 4, "f.cnf:2: the exponent"),
        ("p cnf 99999999999 0\n", 4, "f.cnf:1: 99,999,999,999 variables are over the limit"),
    ],
)
def test_a_malformed_formula_gets_its_line_and_cause(count, text, status, message):
    result = count(text)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


def test_counts_beyond_the_range_of_floats_are_printed_in_full(count):
    huge = json.loads(count("p cnf 20000 1\n1 2 0\n").stdout, parse_int=Decimal)
    assert huge == {"count": 3 * 2**19998, "log_count": approx(math.log(3) + 19998 * math.log(2))}
    tiny = json.loads(count("p cnf 1 1\nc p weight 1 25e-901 0\n1 0\n").stdout, parse_float=Decimal)
    assert tiny["count"] == Decimal("2.5e-900")
    assert float(tiny["log_count"]) == approx(math.log(2.5) - 900 * math.log(10))


@pytest.mark.parametrize("option", [("--max-steps", "1e5"), ("--max-memory", "2M")])
def test_counting_past_a_budget_is_status_4(count, option):
    result = count(format_cnf(random_formula(np.random.default_rng(0), 150, 2)), *option)
    assert result.exit_code == 4 and "limit" in result.stderr and "decisions" in result.stderr


def test_a_written_formula_reads_back_the_same():
    weights = {1: Fraction(1, 3), -1: Fraction("1e-30"), 2: 0.25, -2: Fraction(-7), 3: 1, -3: 5}
    formula = Cnf.of(4, [[1, -2], [], [4]], weights, {1: "I A=a", 2: "two\n1 0\nlines"})
    again = parse_cnf(format_cnf(formula))
    assert (again.clauses(), again.weights) == (formula.clauses(), weights)
    assert again.names == {1: "I A=a", 2: r"'two\n1 0\nlines'"}


def test_a_formula_compiles_to_nnf_and_that_counts(tmp_path):
    write_cnf(tmp_path / "queens.cnf", queens(6))
    for source, target in (("queens.cnf", "a.nnf"), ("a.nnf", "b.nnf.gz")):
        assert run("convert", tmp_path / source, tmp_path / target).exit_code == 0
        assert run_json("count", tmp_path / target)["count"] == 4
    header, *lines = (line.split() for line in (tmp_path / "a.nnf").read_text().splitlines())
    edges = sum(int(line[1 + (line[0] == "O")]) for line in lines if line[0] != "L")
    assert header == ["nnf", str(len(lines)), str(edges), "36"]


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("nnf 5 4 3\nL 1\nL -1\nL 2\nA 2 1 2\nO 1 2 0 3\n", 6),
        ("nnf 1 0 2\nL -2\n", 2),
        ("nnf 1 0 2\nA 0\n", 4),
        ("nnf 1 0 2\nO 0 0\n", 0),
        ("nnf 3 2 2\nL 1\nL 2\nO 1 2 0 1\n", "not deterministic"),
        ("nnf 3 2 1\nL 1\nL -1\nA 2 0 1\n", "not decomposable"),
        ("nnf 2 1 1\nL 1\nA 1 1\n", "f.nnf:3: a child must be"),
        ("nnf 2 1 1\nL 1\nA 2 0\n", "f.nnf:3: expected the number of children"),
        ("nnf 2 1 1\nL 1\nO 2 1 0\n", "f.nnf:3: 2 is neither 0"),
        ("nnf 1 0 1\nL 2\n", "f.nnf:2: expected one literal"),
        ("nnf 1 0 1\nX 0\n", "f.nnf:2: expected a node"),
        ("nnf 3 1 1\nL 1\n", "f.nnf:1: the header announces 3 nodes"),
        ("p cnf 1 0\n", "f.nnf:1: expected the header"),
    ],
)
def test_nnf_from_elsewhere(count, text, outcome):
    result = count(text, name="f.nnf")
    if isinstance(outcome, int):
        assert json.loads(result.stdout)["count"] == outcome
    else:
        assert result.exit_code == 2 and outcome in result.stderr


def test_an_ac_file_answers_as_its_network_does(tmp_path):
    network = netpoly.load(EXAMPLES / "garden.bif")
    network.save(tmp_path / "garden.ac")
    circuit, variables = read_ac(tmp_path / "garden.ac")
    assert variables == {name: network.states(name) for name in network.variables}
    *others, last = variables
    evidence, given = Evidence.single({len(others): 0}), {last: variables[last][0]}
    posterior = network.infer(evidence=given)
    result = circuit.run(Job(Pass.MARGINALS, evidence, np.arange(len(others))))
    assert result.states[0] == approx([p for name in others for p in posterior[name].values()])
    best = circuit.run(Job(Pass.ASSIGNMENT, evidence, np.arange(len(variables))))
    assert best.log_value[0] == approx(network.mpe(evidence=given).log_probability)


ACE_NODES = "nnf 7 6 3\nl -1\nl 1\nl 2\nl 3\n* 2 0 2\nA 2 1 3\n+ 2 4 5\n"
ACE_MAP = """c Following is the literal map:
cc$K$ALWAYS_SUM
cc$S$NORMAL
cc$N$3
cc$v$1
cc$V$coin$2
cc$t$1
cc$T$coin$2
cc$I$-1$1.0$+$coin$1
cc$I$1$1.0$+$coin$0
cc$P$2$0.25$I$coin$1
cc$C$3$0.75$I$
"""


def ace_files(folder, literal_map):
    (folder / "coin.net.ac").write_text(ACE_NODES)
    (folder / "coin.net.lmap").write_text(literal_map)
    return folder / "coin.net.ac"


def test_the_dialects_of_ace(tmp_path):
    logarithms = ACE_MAP.replace("NORMAL", "LOG_E").replace("1.0", "0")
    for value in (0.25, 0.75):
        logarithms = logarithms.replace(str(value), str(math.log(value)))
    for literal_map in (ACE_MAP, logarithms, ACE_MAP.replace("$+$coin$", "$+$coin$side$")):
        circuit, variables = read_ac(ace_files(tmp_path, literal_map))
        result = circuit.run(Job(Pass.MARGINALS, Evidence.single(), np.array([0])))
        assert (variables, result.states[0]) == ({"coin": ("0", "1")}, approx([0.75, 0.25]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ALWAYS_SUM", "ALWAYS_MAX", "lmap:2: only a circuit compiled for sums"),
        ("0.75", "-1", "lmap:12: expected a weight"),
        ("+$coin$0", "+$coin$2", "lmap:10: no variable 'coin' with a state 2"),
        ("+$coin$0", "+$coin$1", "not deterministic"),
        ("cc$C$3", "c", "the literal 3 has no line"),
        ("cc$V$coin$2", "cc$V$coin", "lmap:6: this `cc.V` line is malformed"),
    ],
)
def test_a_wrong_literal_map(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_ac(ace_files(tmp_path, ACE_MAP.replace(old, new)))


def test_a_name_that_would_break_the_literal_map_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot hold the name"):
        netpoly.Network().add("price", ["$5", "more"], [0.5, 0.5]).save(tmp_path / "price.ac")
    assert not list(tmp_path.iterdir())


def test_cachets_header_may_count_the_weights_or_miss_the_findings(count):
    text = "p cnf 2 {}\nw\t1\t0.2\nw\t2\t-1\n-1 2 0\n1 -2 0\nc findings\n2 0\n"
    for announced in (2, 3, 5):
        assert json.loads(count(text.format(announced)).stdout)["count"] == 0.2
    assert "If the file is whole, correct the header" in count(text.format(4)).stderr


def test_more_clauses_than_announced_are_all_used(count, tmp_path):
    result = count("p cnf 2 1\n1 2 0\n-1 0\n")
    assert json.loads(result.stdout)["count"] == 1
    assert "announces 1 clauses, but the file has 2; all are used" in result.stderr
    (tmp_path / "f.wcnf").write_text("p wcnf 1 1 9\n9 1 0\n3 -1 0\n")
    assert run_json("maxsat", tmp_path / "f.wcnf")["penalty"] == 3


@pytest.mark.parametrize("multiplier", ["16", "2**20000", "1/3", "0.25", "7" * 5000], ids=len)
def test_a_multiplier_is_kept_or_spoken_of(count, tmp_path, multiplier):
    before, path = count(f"p cnf 2 1\n1 2 0\nc MUST MULTIPLY BY {multiplier} 0"), tmp_path / "f.cnf"
    assert run("convert", path, tmp_path / "g.cnf").exit_code == 0
    assert run("count", tmp_path / "g.cnf", "--json").stdout == before.stdout != ""
    assert "cannot hold the multiplier" in run("convert", path, tmp_path / "g.nnf").stderr
    assert "clauses alone" in run("reduce", "majsat", path).stderr
