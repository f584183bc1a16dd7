import csv
import gzip
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import InputError, LimitExceeded, Network
from netpoly.formats.catalog import read_network, write_network
from netpoly.formats.networks import uai
from netpoly.network import Conditional
from tests.networks.samples import AWKWARD, joint, random_markov, random_network
from tests.support import DATA, EXAMPLES, needs_shared, run_json

FORMATS = DATA / "formats"
NAMES = {
    ".bif": AWKWARD,
    ".xml": [*AWKWARD, 'say "hi"', "line\nbreak"],
    ".net": None,
    ".oobn": None,
    ".dne": None,
    ".xdsl": [name for name in AWKWARD if " " not in name],
}
MORE_STATES = {
    ".dne": ['"', "a\nb", "#0", "@imposs"],
    ".net": ['say "hi"', "line\nbreak", " a"],
    ".xdsl": ['"', "a\tb", " a"],
}

A = "variable A { type discrete [ 2 ] { a, b }; }\n"
AB = A + "variable B { type discrete [ 2 ] { x, y }; }\nprobability ( A ) { table 0.5, 0.5; }\n"
NET = 'node A { states = ("a" "b"); }\n'
XML = "<BIF><NETWORK>\n<VARIABLE><NAME>A</NAME><OUTCOME>a</OUTCOME></VARIABLE>\n{}</NETWORK></BIF>"
XDSL = (
    '<smile><nodes><cpt id="A"><state id="a"/><state id="b"/>'
    "<probabilities>1 0</probabilities></cpt>\n{}</nodes></smile>"
)
NOISY = (
    '<noisymax id="B"><state id="x"/><state id="y"/><parents>A</parents>'
    "<strengths>{}</strengths><parameters>{}</parameters></noisymax>"
)


@pytest.fixture
def read(tmp_path):
    def read(suffix, text):
        path = tmp_path / f"model{suffix}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_network(path)

    return read


def index():
    if not FORMATS.is_dir():
        return []
    with (FORMATS / "INDEX.tsv").open() as file:
        return [(row["file"], row["expect"]) for row in csv.DictReader(file, delimiter="\t")]


def assert_marginals(posterior, expected):
    for name, distribution in expected.items():
        assert posterior[name] == pytest.approx(distribution, abs=1e-9)


@needs_shared
@pytest.mark.parametrize(("file", "expect"), index())
def test_other_tools_files_are_read_or_refused(file, expect):
    if "_decision." in file:
        assert netpoly.load(FORMATS / file).decisions
    elif expect == "refuse":
        with pytest.raises(InputError) as refusal:
            netpoly.load(FORMATS / file)
        assert refusal.value.position.line
    else:
        expected = json.loads((FORMATS / "expected.json").read_text())[file]
        assert_marginals(netpoly.load(FORMATS / file).infer(), expected)


@needs_shared
def test_other_tools_evidence_files():
    for case in json.loads((FORMATS / "expected_evidence.json").read_text()):
        pairs = uai.read_evidence(
            FORMATS / case["evidence_file"], read_network(FORMATS / case["model"]).vocabulary()
        )
        assert dict(pairs) == case["evidence"]


@needs_shared
@pytest.mark.parametrize("path", sorted((DATA / "uai").glob("*.evid")), ids=lambda path: path.name)
def test_the_competitions_answers(path):
    stem = path.with_suffix("")
    network = netpoly.load(stem if stem.exists() else f"{stem}.gz")
    posterior = network.infer(evidence=uai.read_evidence(path, network.domains))
    log10_partition = float(path.with_suffix(".PR").read_text().split()[1])
    assert posterior.log_evidence / np.log(10) == pytest.approx(log10_partition, rel=1e-5)
    words = iter(path.with_suffix(".MAR").read_text().split()[2:])
    for name in network.variables:
        expected = [float(next(words)) for _ in range(int(next(words)))]
        if name in posterior:
            assert_allclose(list(posterior[name].values()), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("suffix", NAMES)
@pytest.mark.filterwarnings("ignore:names such as")
def test_a_random_network_survives_a_round_trip(suffix, seed, tmp_path):
    states = AWKWARD + MORE_STATES.get(suffix, [])
    before = random_network(np.random.default_rng(seed), names=NAMES[suffix], states=states)
    path = tmp_path / f"network{suffix}{'.gz' * (seed % 2)}"
    write_network(before, path)
    after = read_network(path)
    assert (after.name, after.variables) == (before.name, before.variables)
    for name, node in before.nodes.items():
        assert after.parents(name) == node.parents
        assert_allclose(after.table(name), before.table(name), rtol=1e-14)
        if isinstance(node, Conditional):
            assert np.array_equal(after.nodes[name].values, node.values)


def test_xdsl_keeps_nodes_structured(tmp_path):
    before = netpoly.load(EXAMPLES / "fever.xdsl")
    before.save(tmp_path / "copy.xdsl")
    after = netpoly.load(tmp_path / "copy.xdsl")
    assert list(map(type, after.source.factors)) == list(map(type, before.source.factors))
    assert after.source.variables["Flu"][2:4] == ("Influenza", (216, 38))
    assert_allclose(after.table("Fever")[0, :, 1], 0.7 * 0.99 * np.array([1, 0.4, 0.05]))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("make", [random_network, random_markov])
def test_uai_keeps_the_numbers_and_says_that_names_are_lost(make, seed, tmp_path):
    before = make(np.random.default_rng(seed))
    with pytest.warns(UserWarning, match="no names"):
        Network(before).save(tmp_path / "network.uai")
    assert_allclose(joint(read_network(tmp_path / "network.uai")), joint(before), atol=1e-14)


@pytest.mark.parametrize(
    ("suffix", "name"),
    [
        (".bif", 'a"b'),
        (".bif", "a\nb"),
        (".net", "a-b"),
        (".xml", " a"),
        (".xdsl", "a b"),
        (".xdsl", "\1"),
    ],
)
def test_a_name_that_a_format_cannot_hold_is_refused_and_the_file_is_kept(suffix, name, tmp_path):
    path = tmp_path / f"earlier{suffix}"
    path.write_text("earlier")
    with pytest.raises(InputError, match="cannot hold the name"):
        Network().add(name, ["a", "b"], [0.5, 0.5]).save(path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    "block",
    [
        "probability ( B | A ) {\n  (a) 0.1, 0.9;\n  (b) 0.3, 0.7;\n}",
        "probability(B|A){( b ).3 7e-1;(a)0.1,0.9;};",
        'PROBABILITY ( "B" "A" ) { TABLE 0.1 0.3 0.9 0.7 ; }',
        "probability ( B, A ) { default 0.3, 0.7; /* (b) 1, 0; } */ (a) 0.1, 0.9; // }\n}",
        'probability ( B | A ) {\n property note = "}; (a)"\n ("a") 0.1, 0.9;\r (b) 0.3,\n0.7; }',
    ],
)
def test_bif_dialects(block, read):
    for text in (AB + block, block + AB):
        assert_allclose(read(".bif", text).table("B"), [[0.1, 0.9], [0.3, 0.7]])


def test_bif_names_may_hold_spaces_and_brackets_without_quotes(read):
    definition = read(
        ".bif",
        "variable Wind speed { type discrete [ 2 ] { very low, (2_3] }; }"
        "variable B { type discrete [ 1 ] { only one }; }"
        "probability ( Wind speed ) { table 1, 0; }"
        "probability ( B | Wind speed ) { (very low) 1; ((2_3]) 1; }",
    )
    assert definition.vocabulary() == {"Wind speed": ("very low", "(2_3]"), "B": ("only one",)}


def test_a_hugin_class_with_unlabelled_states_and_counts(read):
    definition = read(
        ".net",
        "class Trip { inputs = ();\n"
        'node T { states = ("" ""); subtype = interval; state_values = (0 10 infinity); }\n'
        'discrete node Late { label = "100% \\"late\\""; subtype = boolean; states = ("" ""); }\n'
        "potential (T) { }\n"
        "potential (Late | T) { model_data = (T == 1); data = ((1 2) % rare\n (5 5)); } }",
    )
    assert definition.vocabulary() == {"T": ("0 - 10", "10 - infinity"), "Late": ("false", "true")}
    assert definition.variables["Late"].label == '100% "late"'
    assert_allclose(joint(definition), [[1 / 6, 1 / 3], [1 / 4, 1 / 4]])


@pytest.mark.parametrize(
    ("suffix", "text", "line", "cause"),
    [
        (".bif", "", 1, "no variables"),
        (".bif", A + A, 2, "declared twice"),
        (".bif", A, 1, "table of 'A' is missing"),
        (".bif", A.replace("2", "3"), 1, "declares 3 states but lists 2"),
        (
            ".bif",
            AB + "probability ( B | A ) {\n (a) 1, 0;\n (b) 0.5, 0.4;\n}",
            6,
            "A=b sums to 0.9",
        ),
        (".bif", AB + "probability ( B | A ) {\n (a) 1, 0;\n (a) 1, 0;\n}", 6, "duplicate row"),
        (".bif", AB + "probability ( B | A ) {\n (a) 1, 0;\n}", 4, "missing 1 of its 2 rows"),
        (".bif", AB + "probability ( B | A ) {\n (a) 1, 0;\n (c) 1, 0;\n}", 6, "no state 'c'"),
        (".bif", AB + "probability ( B | A ) {\n (a) 1, 0; 1\n (b) 0;\n}", 5, "expected"),
        (".bif", AB + "probability ( B | A ) {\n (a) 1, 0\n (b) 1, 0;\n}", 5, "end with ';'"),
        (".bif", AB + "probability ( B | A ) {\n (a) 1, 0;\n (b) 1, 0;\n", 7, "end of the file"),
        (".bif", AB + "probability ( B | C ) { table 1, 0; }", 4, "unknown variable 'C'"),
        (".bif", AB + "probability ( B | B ) { default 1, 0; }", 4, "cycle"),
        (".bif", AB + "probability ( A ) { table 1, 0; }", 4, "duplicate table"),
        (".bif", AB + "probability ( B ) { table 0_1, 0; }", 4, "found '0_1'"),
        (".bif", AB + "probability ( B ) { table 1e-400, 1; }", 4, "too small"),
        (".bif", AB + "probability ( B ) { table nan, 1; }", 4, "finite"),
        (".net", NET + "potential (A) {\n data = (0 -1); }", 3, "not negative"),
        (".net", NET + "potential (A) {\n data = (0,1 0,9); }", 3, "with a point"),
        (".net", NET + "potential (A) { model_data = (1); }", 2, "no 'data'"),
        (".net", NET + "potential (A) { fading = (1) data = (1 2); }", 2, "name = value;"),
        (".net", NET + "function D { }", 2, "function node 'D'"),
        (".uai", "BAYES 1 2\n1\n1 1\n2 1 0", 3, "below 1"),
        (".uai", "BAYES 1 2\n1\n1 0\n2 1", 4, "file ends"),
        (".uai", "MARKOV 1 2\n1\n1 0\n2 1 1\n7", 5, "end of the file"),
        (".uai", "MARKOV 1 2\n1\n2 0 0\n4 1 1 1 1", 3, "twice"),
        (".xml", XML.format("<DEFINITION><FOR>A</FOR></DEFINITION>"), 3, "one <TABLE>"),
        (".xml", XML.format("<VARIABLE>"), 3, "mismatched tag"),
        (".xml", '<!DOCTYPE BIF [\n<!ENTITY a "aa">]><BIF>&a;</BIF>', 2, "never expanded"),
        (".xml", '<!DOCTYPE BIF [\n<!ENTITY a SYSTEM "other.txt">]><BIF/>', 2, "never expanded"),
        (".xml", '<!DOCTYPE BIF SYSTEM "other.dtd">\n<BIF>&a;</BIF>', 2, "never expanded"),
        (".xdsl", XDSL.format('<noisyadder id="B"/>'), 2, "noisyadder node 'B'"),
        (".xdsl", XDSL.format(NOISY.format("0 0", "1 0 0 1 0 1")), 2, "each state of 'A' once"),
        (".xdsl", XDSL.format(NOISY.format("0 1", "1 0 1 0 0 1")), 2, "must be 0 ... 0 1"),
        (".xdsl", XDSL.format(NOISY.format("0 1", "1 0 0 1 1 1")), 2, "leak of 'B' sums to 2"),
    ],
)
def test_a_fault_has_a_line_and_a_cause(suffix, text, line, cause, read):
    with pytest.raises(InputError, match=cause) as fault:
        read(suffix, text)
    assert fault.value.position.line == line


def wide_bif(parents):
    names = [f"P{i}" for i in range(parents)]
    declared = "".join(A.replace("A", name) for name in [*names, "A"])
    return declared + f"probability ( A | {', '.join(names)} ) {{ default 1, 0; }}"


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".bif", wide_bif(30)),
        (".bif", wide_bif(80)),
        (".uai", "MARKOV 1 99999999999"),
        (".uai", "MARKOV 3 30000 30000 30000 1 3 0 1 2"),
        (".xml", "<a>" * 100_000),
    ],
    ids=["entries", "parents", "states", "scope", "nesting"],
)
def test_an_oversized_model_is_refused_before_it_is_made(suffix, text, read):
    with pytest.raises(LimitExceeded, match="limit") as refusal:
        read(suffix, text)
    assert refusal.value.position.line


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_compression(encoding, read):
    text = (A + "probability ( A ) { table 1, 0; }").replace("a, b", "été, b").replace("\n", "\r\n")
    assert read(".BIF.gz", gzip.compress(text.encode(encoding))).vocabulary() == {"A": ("été", "b")}


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf-16"])
def test_genies_declared_encoding_gives_way_to_a_byte_order_mark(encoding, read):
    text = '<?xml version="1.0" encoding="ISO-8859-1"?>' + XDSL.format("").replace('"a"', '"été"')
    assert read(".xdsl", text.encode(encoding)).vocabulary() == {"A": ("été", "b")}


@pytest.mark.parametrize(
    ("text", "pairs"),
    [("", []), ("0", []), ("1\n0", []), ("1\n2 0", [("2", "0")]), ("1\n1 3 1", [("3", "1")])],
)
def test_both_layouts_of_evidence(text, pairs, tmp_path):
    (tmp_path / "e.evid").write_text(text)
    assert (
        uai.read_evidence(tmp_path / "e.evid", read_network(EXAMPLES / "ring.uai").vocabulary())
        == pairs
    )


@pytest.mark.parametrize("text", ["2 3 0", "\ufeff2\r\n3\t0\r\n\r\n", "2 3 0 # two of four"])
def test_a_query_file_asks_what_its_numbers_name(text, tmp_path):
    (tmp_path / "q.query").write_text(text)
    garden = EXAMPLES / "garden.bif"
    names = netpoly.load(garden).variables
    listed = run_json("map", garden, "--query-file", tmp_path / "q.query")
    assert listed == run_json("map", garden, "-q", names[3], "-q", names[0])


@pytest.mark.parametrize("text", ["", "0", "1 4", "2 0", "1 0 1", "1 x"])
def test_bad_queries(text, tmp_path):
    (tmp_path / "q.query").write_text(text)
    with pytest.raises(InputError, match=r"q\.query:1"):
        uai.read_query(tmp_path / "q.query", "0123")


@pytest.mark.parametrize("text", ["1 4 0", "1 0 2", "2 0 1", "2\n1 0 0\n1 1 1", "1 x 0"])
def test_bad_evidence(text, tmp_path):
    (tmp_path / "e.evid").write_text(text)
    with pytest.raises(InputError, match=r"e\.evid:1"):
        uai.read_evidence(tmp_path / "e.evid", read_network(EXAMPLES / "ring.uai").vocabulary())


@pytest.mark.parametrize("states", [("<1e-7", "[1e-7, 5]", "(5, inf)"), ("6-9", "-2-5.5", "10+")])
def test_a_number_means_the_same_interval_in_the_program(states, tmp_path):
    network = netpoly.Network().add("X", states, [0.2, 0.3, 0.5])
    network.add("Y", ["a", "b"], [[0.1, 0.9], [0.4, 0.6], [0.8, 0.2]], ["X"])
    network.save(tmp_path / "m.pl")
    program = netpoly.load(tmp_path / "m.pl")
    assert len(program.infer().marginals) == 5
    for number in ("-2", "0", "1.0e-7", "5", "5.5", "9", "1000"):
        found = program.infer("value('Y',a)", {f"value('X',{number})": True})["value('Y',a)"]
        assert found["true"] == pytest.approx(network.infer("Y", {"X": number})["Y"]["a"])


def test_a_row_of_numbers_is_no_header_for_numbered_variables(tmp_path):
    (tmp_path / "rows.csv").write_text("Rain,Lawn\n0,1\n1,1\n")
    with pytest.raises(InputError, match="no header names a variable"):
        netpoly.load(EXAMPLES / "ring.uai").infer_many(tmp_path / "rows.csv")
