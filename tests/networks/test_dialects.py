"""Files as Netica, bnlearn, pgmpy and the UAI benchmarks leave them."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import DataWarning, InputError, Network
from tests.networks.samples import AWKWARD, joint, random_network
from tests.support import DATA, needs_shared, run

pytestmark = pytest.mark.filterwarnings("error::netpoly.DataWarning")

TABLE = [[[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]], [[0.4, 0.6], [0.5, 0.5], [1, 0]]]
SAME = {
    ".dne": """// ~->[DNET-1]->~
bnet tea { comment = "a; {b} // \\
    c"; visual V1 { nodefont = font {shape= "Arial"; size= 9;}; NodeSet N {Color = 0xc0;}; };
define node Binary { kind = NATURE; states = (a, b); };
node A (Binary) { parents = (); probs = (0.25, 0.75); };
node B { discrete = TRUE; states = (x, y, z); levels = (1, 2, 3); probs = (0.2, 0.3, 0.5); };
node TITLE1 { kind = CONSTANT; discrete = FALSE; evidence = #0; };
node C (Binary) { inputs = (, b); parents = (A, B);
    probs = // a  b   // A B
        (((0.1, 0.9), (0.2, 0.8), (0.3, 0.7)),
         ((0.4, 0.6), (0.5, 0.5), (1, 0)));  // b z ;
    };
ElimOrder = (A, B, C); };""",
    ".dsc": """belief network "tea"
node A { type : discrete [ 2 ] = { "a", "b" }; }
node B { name: "B: more"; type:discrete[3] { "x", "y", "z" }; position = (1, 2); }
node C { type = discrete [ 2 ] = { "a", "b" }; }
probability ( A ) { 0.25, 0.75; }
probability ( B ) { 0.2, 0.3, 0.5; }
probability ( C | A, B ) { (0, 0) : 0.1, 0.9; (1, 0):0.4, 0.6; (0, 1) = 0.2, 0.8;
    (0, 2) : 0.3, 0.7; default: 0.5, 0.5; (1, 2) : 1, 0; }""",
    ".oobn": """class tea { inputs = (); outputs = (C); node_size = (80 40);
node A { states = ("a" "b"); } node B { states = ("x" "y" "z"); } node C { states = ("a" "b"); }
potential (A) { data = (0.25 0.75); } potential (B) { data = (0.2 0.3 0.5); }
potential (C | A B) { data = (0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.5 0.5 1 0); } } % class tea""",
    ".xml": """<NETWORK>
<VARIABLE><NAME>A</NAME><OUTCOME>a</OUTCOME><OUTCOME>b</OUTCOME></VARIABLE>
<VARIABLE><NAME>B</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME><OUTCOME>z</OUTCOME></VARIABLE>
<VARIABLE><NAME>C</NAME><OUTCOME>a</OUTCOME><OUTCOME>b</OUTCOME></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><TABLE>0.2 0.3 0.5</TABLE></DEFINITION>
<DEFINITION><FOR>C</FOR><GIVEN>A</GIVEN><GIVEN>B</GIVEN>
<TABLE>0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.5 0.5 1 0</TABLE></DEFINITION></NETWORK>""",
}


@pytest.fixture
def load(tmp_path):
    def load(suffix, text):
        (tmp_path / f"m{suffix}").write_text(text)
        return netpoly.load(tmp_path / f"m{suffix}")

    return load


def netica(*fields):
    root = "node A { states = (a, b, c); probs = (0.2, 0.3, 0.5); };"
    return f"bnet n {{ {root}\nnode B {{ parents = (A); {'; '.join(fields)}; }}; }};"


@pytest.mark.parametrize("suffix", SAME)
def test_each_format_gives_the_same_network(load, suffix):
    network = load(suffix, SAME[suffix])
    assert {x: "".join(network.states(x)) for x in network.variables} == {
        "A": "ab",
        "B": "xyz",
        "C": "ab",
    }
    assert network.parents("C") == ("A", "B")
    assert_allclose(
        joint(network.source), np.einsum("a,b,abc->abc", [0.25, 0.75], [0.2, 0.3, 0.5], TABLE)
    )


@pytest.mark.parametrize("seed", range(15))
def test_dsc_survives_a_round_trip(seed, tmp_path):
    names = [*AWKWARD, "a:b", "a = b", "node"]
    before = random_network(np.random.default_rng(seed), names=names, states=names)
    Network(before).save(tmp_path / "m.dsc")
    after = netpoly.load(tmp_path / "m.dsc").source
    assert after.vocabulary() == before.vocabulary()
    assert_allclose(joint(after), joint(before), atol=1e-14)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("states = (x, y); functable = (y, #0, x)", {"x": 0.8, "y": 0.2}),
        ("states = (x, y); functable = (y, @imposs, x)", {"x": 0.65, "y": 0.35}),
        ("numstates = 2; probs = (1, 0, @imposs, @imposs, 0, 1)", {"state0": 0.35, "state1": 0.65}),
        (
            'numstates = 2; statetitles = (, "b c"); probs = (#0, (0, 1), #1)',
            {"state0": 0.2, "b c": 0.8},
        ),
        ("levels = (2030, 1.5); functable = (1.5, 2030, 2030)", {"2030": 0.8, "1.5": 0.2}),
        (
            "discrete = FALSE; levels = (-INFINITY, 10, 20); functable = (-3, 10, 20)",
            {"(-inf, 10)": 0.2, "[10, 20]": 0.8},
        ),
        (
            "discrete = FALSE; levels = (0, 0, 5, INFINITY); functable = (0, 1, 5)",
            {"0": 0.2, "(0, 5)": 0.3, "[5, inf)": 0.5},
        ),
        (
            "discrete = FALSE; states = (hi, lo); levels = (9, 5, 0); functable = (9, 5, 0)",
            {"hi": 0.5, "lo": 0.5},
        ),
    ],
)
def test_neticas_ways_to_give_states_and_tables(load, fields, expected):
    assert load(".dne", netica(fields)).infer("B")["B"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("kind = DISTURBANCE; states = (x, y)", "the disturbance node 'B' is not supported"),
        ("kind = UTILITY; discrete = FALSE", "the table of 'B' is missing"),
        ("discrete = FALSE", "continuous node 'B' has no levels"),
        ("states = (x); delays = ((1)); probs = (1, 1, 1)", "dynamic node 'B'"),
        ('states = (x); equation = "B (A) = x"', "convert its equation"),
        ("states = (x); probs = (1, @undef, 1)", "not defined"),
        ("states = (x); probs = (1, 1)", "2 numbers where 3"),
        ("states = (x); functable = (x, x, #1)", "no state for '#1'"),
        ("states = (x, y); probs = (#0, #2, #1)", "3 rows of 2 states"),
        ("states = (x, y); probs = (0.5, #0, 0.5, #1)", "3 rows of 2 states"),
        ("states = (x, y); probs = (0,5 0,5 0,5 0,5 0,5 0,5)", "decimals with a point"),
        ("states = (x) probs = (1, 1, 1)", "does not end with ';'"),
    ],
)
def test_what_a_netica_file_cannot_give_is_refused(load, fields, cause):
    with pytest.raises(InputError, match=cause) as fault:
        load(".dne", netica(fields))
    assert fault.value.position.line == 2


def test_neticas_saved_findings_are_reported(load):
    with pytest.warns(DataWarning, match="findings saved for B are not entered"):
        load(".dne", netica("states = (x, y); functable = (x, y, y); evidence = x"))


@needs_shared
def test_neticas_own_beliefs_are_reproduced():
    posterior = netpoly.load(DATA / "diagrams" / "coma.dne").infer()
    beliefs = [next(iter(posterior[name].values())) for name in "ABCDE"]
    assert_allclose(beliefs, [0.8, 0.68, 0.92, 0.68, 0.384], atol=1e-6)


@pytest.mark.parametrize(
    "states",
    [
        ("(0.0, 18.0]", "(18.0, 65.0]"),
        ("(-inf, -1e-3)", "[-1e-3, inf)"),
        ("[0,1[", "[1,2]"),
        ("]0, 1]", "]1, 2["),
        ("[0;5[", "(5;9]"),
        ("low (0, 1]", "none"),
    ],
)
@pytest.mark.parametrize("size", ["[ 2 ]", ""])
def test_unquoted_intervals_in_bif(load, states, size):
    first, second = states
    text = "".join(
        f"variable {x} {{ type discrete {size} {{ {first}, {second} }}; }}" for x in "ABC"
    )
    text += "probability ( A ) { table 1, 0; } probability ( B ) { table 1, 0; }"
    text += f"probability ( C | A, B ) {{ ( {second}, {first} ) 0, 1; default 1, 0; }}"
    network = load(".bif", text)
    assert network.states("A") == states
    assert network.table("C")[..., 1].tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize("suffix", [".bif", ".xml", ".net", ".dne", ".dsc", ".xdsl", ".uai"])
def test_a_negative_residue_is_zero(load, tmp_path, suffix):
    path = tmp_path / f"m{suffix}"
    with warnings.catch_warnings(action="ignore"):  # that UAI holds no names
        Network().add("A", ["a", "b", "c"], [0.25, 0.75, 1e-20]).save(path)
    text = path.read_text()
    (node,) = load(suffix, text.replace("1e-20", "-1.1920929E-7")).source.factors
    assert node.values.tolist() == [0.25, 0.75, 0]
    with pytest.raises(InputError, match="not negative"):
        load(suffix, text.replace("1e-20", "-0.001"))


@pytest.mark.parametrize(
    "last", ["3", "3e-200", "x", "1-2", "1_0", "1e-400", f"0.{1:0400}", "", "3 4"]
)
def test_the_last_word_of_a_long_uai_file_is_read_as_carefully_as_any(load, last):
    count = 3000
    scopes = " ".join(f"1 {number}" for number in range(count))
    text = f"MARKOV {count} {'2 ' * count} {count} {scopes} {'2 1 3 ' * (count - 1)}\n2 1 {last}"
    if last in ("3", "3e-200"):
        assert load(".uai", text).source.parameters[-4:].tolist() == [1, 3, 1, float(last)]
    else:
        with pytest.raises(InputError, match=r"m\.uai:2:"):
            load(".uai", text)


def test_a_residue_in_a_potential_is_relative(load):
    assert load(".uai", "MARKOV 1 2 1 1 0 2 1000 -1e-4").infer()["0"]["1"] == 0
    with pytest.raises(InputError, match="not negative"):
        load(".uai", "MARKOV 1 2 1 1 0 2 1e-9 -1e-9")


@pytest.mark.parametrize("rows", [[[0.6, 0], [0.1, 0]], [[0, 0], [0.5, 0.5]], [[0.99, 0], [1, 0]]])
def test_folded_evidence_counts_in_a_barren_variable_and_in_copies(load, tmp_path, rows):
    with pytest.warns(DataWarning, match=r"m.uai:2:1: this row sums to less than one"):
        network = load(
            ".uai", "BAYES 2 2 2 2 1 0 2 0 1 2 .3 .7 4\n" + " ".join(map(str, np.ravel(rows)))
        )
    weights = np.sum(rows, axis=1) * [0.3, 0.7]
    network.save(tmp_path / "copy.uai")
    network.save(tmp_path / "copy.npc")
    for model in (network, *(netpoly.load(tmp_path / f"copy.{x}") for x in ("uai", "npc"))):
        for compiler in ("elimination", "jointree", "ddnnf"):
            posterior = model.configured(compiler=compiler).infer("0")
            assert posterior.log_evidence == pytest.approx(np.log(weights.sum()))
            assert posterior["0"]["0"] == pytest.approx(weights[0] / weights.sum())
    assert run("convert", tmp_path / "m.uai", tmp_path / "m.cnf").exit_code == 0
    count = run("count", tmp_path / "m.cnf").stdout.split()[1]
    assert float(count) == pytest.approx(weights.sum())
    for suffix in (".bif", ".pl"):
        assert run("convert", tmp_path / "m.uai", tmp_path / f"out{suffix}").exit_code == 2


@pytest.mark.parametrize(
    "row", [".33 .33 .33", "3.333e-1 " * 3, "0.9876 0.01235 0", ".999 4e-4 4e-4"]
)
def test_rounding_in_uai_is_not_evidence(load, row):
    assert load(".uai", f"BAYES 1 3 1 1 0 3 {row}").infer().log_evidence == pytest.approx(0)


@pytest.mark.parametrize("row", ["0.59 0.40 0", ".495 .495 0", ".330 .330 .330", ".3 .3 .3"])
def test_a_uai_row_that_rounding_cannot_explain_is_used_as_written(load, row):
    with pytest.warns(DataWarning, match="evidence is folded in"):
        network = load(".uai", f"BAYES 1 3 1 1 0 3 {row}")
    assert np.exp(network.infer().log_evidence) == pytest.approx(sum(map(float, row.split())))


@pytest.mark.parametrize(("row", "cause"), [(".6 .42", "sums to 1.02"), (".6 -.4", "not negative")])
def test_folded_evidence_excuses_no_other_fault(load, row, cause):
    with pytest.raises(InputError, match=f"m.uai:2:1: .*{cause}"):
        load(".uai", f"BAYES 2 2 2 2 1 0 2 0 1 2 .3 .7 4 .5 0\n{row}")
