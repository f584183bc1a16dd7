"""A fit, its model, and that model saved and loaded again are one model."""

import copy
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import InputError, Program
from tests.support import EXAMPLES, run, run_json, truths

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PEOPLE = ["ann", "bob", "cy", "di"]
BACKGROUND = """
person(ann,10). person(bob,70). person(cy,40). person(di,15).
group(Age,young) :- Age < 18, !.
group(Age,'A b') :- Age < 50, !.
group(_,(old,-1.0)).
first(P) :- once(p0(P)).
nobody :- \\+ p0(_).
"""
BODIES = [
    "person(P,A), group(A,G)",
    "person(P,A), group(A,G), !",
    "person(P,A), (A > 30 -> G = A ; G = [P])",
    "person(P,A), member(G,[1,2])",
]
ANNOTATIONS = ["t(_)", "t(0.2)", "t(_,G)", "t(0.3,G)", "t(0.25,G,P)", "0.15", "p(0.1)"]


def reloaded(model, path):
    model.save(path)
    return netpoly.load(path)


def random_text(rng, form):
    lines = [form.format("t(0.4)", "p0(P)") + " :- person(P,_)."]
    for number in range(1, 4):
        names = [f"p{number}(P)", f"other{number}(P)"][: rng.integers(1, 3)]
        heads = "; ".join(form.format(rng.choice(ANNOTATIONS), name) for name in names)
        cause = rng.choice(["true", f"p{number - 1}(P)", "first(F), F == P", "nobody"])
        lines.append(f"{heads} :- {rng.choice(BODIES)}, {cause}.")
    return "\n".join(lines) + BACKGROUND


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_are_saved_as_they_were_learned(seed, tmp_path):
    rng = np.random.default_rng(seed)
    form, dialect = [("{0}::{1}", "problog"), ("{0}::{1}", "cplint"), ("{1}:{0}", "cplint")][
        seed % 3
    ]
    text = random_text(rng, form)
    truth = Program(text.replace("t(_", "t(0.3"), dialect)
    atoms = [f"p{number}({name})" for number in range(4) for name in PEOPLE]
    seen = [atom for atom in atoms if "cy" not in atom]
    data = truth.sample(30, seen, seed=seed).to_frame()
    fit = Program(text, dialect).fit(data, "em", max_iter=5)
    loaded = reloaded(fit.model, tmp_path / ("out.pl", "out.npc")[seed % 5 == 0])
    for model in fit.model, loaded, pickle.loads(pickle.dumps(fit)).model:
        assert model.parsed.dialect == dialect
        assert model.score(data).log_likelihood == pytest.approx(fit.log_likelihood, abs=1e-8)
        assert truths(model, atoms) == pytest.approx(truths(fit.model, atoms), abs=1e-12)
    again = loaded.fit(data, "em", max_iter=5)
    assert again.to_frame()[["key", "head"]].equals(fit.to_frame()[["key", "head"]])
    assert_allclose(again.to_frame()["start"], fit.to_frame()["value"], atol=0.011)


def test_a_key_that_a_cut_chose_keeps_its_number(tmp_path):
    program = Program(f"t(_,G)::p0(P) :- person(P,A), group(A,G). {BACKGROUND}")
    fit = program.fit({"p0(ann)": [1, 0, 0, 0], "p0(bob)": [1, 1, 1, 0]})
    expected = {"p0(ann)": 0.25, "p0(bob)": 0.75, "p0(cy)": 0.5, "p0(di)": 0.25}
    assert truths(reloaded(fit.model, tmp_path / "out.pl"), "p0(_)") == pytest.approx(expected)


def test_keys_that_no_example_reaches_keep_their_start_through_two_rounds(tmp_path):
    model = Program("t(0.3,X)::fails(X) :- part(X). part(pump). part(valve). part(belt).")
    for data in {"fails(pump)": [1, 1]}, {"fails(valve)": [1, 0]}:
        model = reloaded(model.fit(data).model, tmp_path / "out.pl")
    expected = {"fails(pump)": 1, "fails(valve)": 0.5, "fails(belt)": 0.3}
    assert truths(model, "fails(_)") == pytest.approx(expected)


@pytest.mark.parametrize(
    "key", ["'='", "(-)", "- 1", "(a:-b)", '"s"', "2.0", "f(_,Y,Y)", "_", "[]"]
)
def test_any_term_may_be_a_key(key):
    fit = Program(f"a:t(0.9,K) :- K = {key}.").fit({"a": [1, 0, 0, 0]})
    assert truths(fit.model, "a") == pytest.approx({"a": 0.25})
    assert fit.model.fit({"a": [1, 0]}).model.parsed.text.content.count("0.5,") == 1


@pytest.mark.parametrize(
    "text", ["0.5::a.\nt(0.5)::b :- a.", "a:0.5. b:t(_) :- a.", "0.5::a;t(0.1)::c. t(_)::b :- a."]
)
def test_learning_resumes_and_fixed_numbers_stay(text, tmp_path):
    model, data = tmp_path / "model.pl", tmp_path / "rows.csv"
    model.write_text(text)
    for rows, learned in ("1,1\n1,0\n1,1", 2 / 3), ("1,1\n1,0\n1,0", 1 / 3), ("1,1\n1,0", 0.5):
        data.write_text(f"a,b\n{rows}\n")
        run_json("learn", model, data, "-o", model)
        assert truths(netpoly.load(model), ["a", "b"]) == pytest.approx(
            {"a": 0.5, "b": learned / 2}
        )
    assert model.read_text().count("/*t*/") == text.count("t(")


@pytest.mark.parametrize("command", ["convert", "learn", "ground", "npc"])
def test_every_way_of_saving_keeps_the_dialect(command, tmp_path):
    source, saved, data = tmp_path / "in.pl", tmp_path / "out.pl", tmp_path / "rows.csv"
    source.write_text("0.5::a(1). 0.5::a(2). q :- \\+ a(_). query(q). % no line end")
    data.write_text("a(1),a(2)\n1,0\n0,1\n")
    target = tmp_path / "out.npc" if command == "npc" else saved
    arguments = {"learn": ["learn", source, data, "-o"], "ground": ["ground", source, "-o"]}
    assert not run(
        *arguments.get(command, ["convert", source]), target, "--dialect", "cplint"
    ).exit_code
    if command == "npc":
        run("convert", target, saved)
    assert truths(netpoly.load(saved)) == pytest.approx({"q": 0.75})


def test_a_stated_dialect_can_be_overridden_and_saved_again(tmp_path):
    program = Program(":- pita. q :- X is 4/2, X == 2.", "problog")
    assert truths(reloaded(program, tmp_path / "a.pl"), "q") == {"q": 0}
    other = netpoly.load(tmp_path / "a.pl", "cplint")
    assert truths(reloaded(other, tmp_path / "b.pl"), "q") == {"q": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (":- set_netpoly(dialect, prolog).", "no dialect 'prolog'"),
        ("t([a=0.1],X)::p(X).", "must end with _="),
        ("t([a=0.1,a=0.2,_=0.3],X)::p(X).", "two probabilities"),
        ("t([a=1.5,_=0.3],X)::p(X).", "between 0 and 1"),
        ("t([a,_=0.3],X)::p(X).", "expected Key=Probability"),
        ("t([a=0.1,_=0.3],X,Y)::p(X,Y).", "a list of 2 values"),
        ("t([a=0.1,_=0.3],X)::p(X,Y); t(_,Y)::q(X,Y).", "the same key"),
    ],
)
def test_bad_saved_programs(text, message):
    with pytest.raises(InputError, match=f":2:1: .*{message}"):
        Program(f"\n{text}")


def test_a_keyed_theory_is_saved_with_its_mega_examples(tmp_path):
    examples = "".join(
        f"begin(model(m{i})). kind({kind}). {label}. end(model(m{i})).\n"
        for i, (kind, label) in enumerate(
            [("u", "pos"), ("u", "neg(pos)"), ("v", "pos"), *[("v", "neg(pos)")] * 3]
        )
    )
    text = f"in([(pos:t(_,K) :- kind(K))]). output(pos/0). input_cw(kind/1).\n{examples}"
    loaded = reloaded(Program(text).fit().model, tmp_path / "out.pl")
    expected = 2 * math.log(0.5) + math.log(0.25) + 3 * math.log(0.75)
    assert loaded.score().log_likelihood == pytest.approx(expected)
    assert_allclose(loaded.fit().parameters, [[0.5], [0.25]])


@pytest.mark.parametrize(
    ("model", "data", "method"),
    [
        ("garden.bif", "mornings.csv", "em"),
        ("faults.pl", "faults.ev", "ib"),
        ("faults.pl", "faults.ev", "rib"),
        ("damp.pl", None, "em"),
        ("damp.pl", None, "rib"),
    ],
)
def test_every_kind_of_fit_pickles(model, data, method, tmp_path):
    data = data and EXAMPLES / data
    fit = netpoly.load(EXAMPLES / model).fit(data, method, restarts=1)
    for other in pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(fit)))), copy.deepcopy(fit):
        assert (other.to_dict(), other._repr_html_()) == (fit.to_dict(), fit._repr_html_())
        assert other.to_frame().equals(fit.to_frame())
        assert other.model.score(data).log_likelihood == pytest.approx(fit.log_likelihood)
        other.report(tmp_path / "page.html")


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ("t(_)::a :- b. t(_)::b :- a. t(_)::a.", ".bif", "cannot hold the cycle through a, b"),
        ("t(_)::a :- b(1). t(_)::b(1).", ".net", "cannot hold the name 'b(1)'"),
    ],
)
def test_a_program_that_the_output_cannot_hold_is_refused_first(
    text, suffix, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Program, "fit", None)
    (tmp_path / "m.pl").write_text(text)
    (tmp_path / "m.ev").write_text("evidence(a,true).")
    result = run("learn", "m.pl", "m.ev", "-o", f"out{suffix}")
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_program_is_learned_straight_into_a_network(tmp_path):
    files = EXAMPLES / "faults.pl", EXAMPLES / "faults.ev"
    fit = run_json("learn", *files, "-o", tmp_path / "out.bif")
    posterior = netpoly.load(tmp_path / "out.bif").infer("worn_belt")
    assert posterior["worn_belt"]["true"] == pytest.approx(fit["parameters"][0][0])
