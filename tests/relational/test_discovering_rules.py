"""`discover` on a learning file."""

import os
import pickle
import re
import subprocess
import sys
from itertools import count, pairwise
from random import Random

import pytest

import netpoly
from netpoly import DataWarning, InputError, Program, limits
from tests.support import EXAMPLES, run, run_json

BLIGHT = (EXAMPLES / "blight.pl").read_text()
PLANTED = {
    "blight(A) :- shaded(A), soil(A,clay)",
    "blight(A) :- beside(A,B), old_seed(B)",
}


def shapes(found):
    """Return the clauses without their numbers, each with a sorted body."""
    parts = (re.fullmatch(r"(.*):[\d.]+(?: :- (.*))?\.", c).groups("") for c in found.clauses)
    return {f"{head} :- {', '.join(sorted(body.split(', ')))}" for head, body in parts}


def problem(header, facts, size=150):
    rng = Random(0)
    models = (f"begin(model({n})). {facts(rng)} end(model({n}))." for n in range(size))
    return "\n".join([":- sc.", header, *models])


def true_ones(**atoms):
    return " ".join(f"{name}." for name, holds in atoms.items() if holds)


@pytest.fixture
def discover(tmp_path):
    """Discover, and check that the saved program scores as the search said that it would."""

    def checked(text, **options):
        (tmp_path / "problem.pl").write_text(text)
        found = netpoly.discover(tmp_path / "problem.pl", **options)
        found.model.save(tmp_path / "rules.pl")
        score = netpoly.load(tmp_path / "rules.pl").score(
            tmp_path / "problem.pl", folds=options.get("folds"), objective=found.objective
        )
        assert score.log_likelihood == pytest.approx(found.log_likelihood, abs=1e-3)
        assert score.details == found.details
        return found

    return checked


@pytest.mark.parametrize("setting", ["single_var,false", "single_var,true", "neg_literals,true"])
def test_the_rules_that_made_the_data_are_found(discover, setting):
    found = discover(f"{BLIGHT}:- set_sc({setting}).")
    assert PLANTED <= shapes(found) <= PLANTED | {"blight(A) :- plot(A)"}


def test_labels_that_single_choices_cannot_give_together_are_taken_apart(discover, tmp_path):
    found = discover(f"{BLIGHT}:- set_sc(single_var,true). modeb(*, blight(+plot)).")
    assert shapes(found) >= PLANTED
    with pytest.warns(DataWarning, match="the objective is atoms.*single_var"):
        score = found.model.score(tmp_path / "problem.pl")
    assert score.log_likelihood == pytest.approx(found.log_likelihood, abs=1e-3)


@pytest.mark.parametrize("method", ["em", "ib", "rib"])
def test_every_method_takes_such_labels_apart(method, tmp_path):
    (tmp_path / "ill.pl").write_text(""":- sc. :- set_sc(single_var,true).
        :- begin_in. ill(X):0.5 :- plot(X). :- end_in.
        output(ill/1). input_cw(plot/1).
        begin(model(a)). plot(p). plot(q). ill(p). neg(ill(q)). end(model(a)).
        begin(model(b)). plot(p). plot(q). ill(p). ill(q). end(model(b)).""")
    fit = run_json("learn", tmp_path / "ill.pl", "--method", method)
    assert (fit["objective"], fit["parameters"]) == ("atoms", [[pytest.approx(0.75)]])


def test_the_program_answers_queries_once_it_has_facts(tmp_path):
    rules = tmp_path / "rules.pl"
    found = run_json("discover", EXAMPLES / "blight.pl", "--folds", "train", "-o", rules)
    chance = {
        c.split(" :- ")[1][:4]: float(re.search(r":([\d.]+)", c)[1]) for c in found["clauses"]
    }
    text = rules.read_text()
    assert all(clause in text.splitlines() for clause in found["clauses"])
    assert len(text.splitlines()) < 25
    assert run_json("score", rules, EXAMPLES / "blight.pl", "--folds", "test")["auc_roc"] > 0.85
    assert run("infer", rules, "-q", "blight(b)").exit_code == 0
    facts = "plot(b). hedge(a,b). hedge(b,c). old_seed(a). old_seed(c).\n"
    expected = 1 - (1 - chance["besi"]) ** 2 * (1 - chance.get("plot", 0))
    for full in (text + facts, text.replace(":- end_lpad", facts + ":- end_lpad")):
        assert Program(full).infer("blight(X)")["blight(b)"]["true"] == pytest.approx(expected)


def test_the_same_seed_gives_the_same_rules_in_any_process():
    command = [sys.executable, "-m", "netpoly", "discover", EXAMPLES / "blight.pl", "--seed", "3"]
    first, second = (
        subprocess.check_output([*command, "--json"], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


def interrupt_at(stage, calls):
    seen = count()

    def progress(name, done, total):
        if name == stage and next(seen) == calls:
            raise KeyboardInterrupt

    return progress


def test_ctrl_c_keeps_the_best_theory_so_far(discover):
    stopped = [discover(BLIGHT, progress=interrupt_at("clauses", level)) for level in range(3)]
    assert all(found.interrupted and found.clauses for found in stopped)
    assert all(a.log_likelihood < b.log_likelihood for a, b in pairwise(stopped))


def test_the_result_is_a_fit(tmp_path):
    found = netpoly.discover(Program(BLIGHT), report=tmp_path / "run.html")
    assert "old_seed" in (tmp_path / "run.html").read_text()
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
    assert all(f":{p} " in c for (p,), c in zip(found.parameters, found.clauses, strict=True))


@pytest.mark.parametrize(
    "line",
    [
        ":- set_sc(max_var,1).",
        ":- set_sc(maxdepth_var,1).",
        ":- set_sc(max_iter,1).",
        "banned([blight(X):_], [beside(X,Y), old_seed(Y)]).",
        "determination(blight/1,soil/2). determination(blight/1,old_seed/1).",
        "lookahead_cons(old_seed(X), [soil(X,rock)]).",
    ],
)
def test_the_file_can_rule_a_clause_out(discover, line):
    assert not any(
        re.search(r"beside\(A,B\).*old_seed\(B", c) for c in discover(BLIGHT + line).clauses
    )


def test_a_lookahead_adds_its_literals_in_one_step(discover):
    found = discover(BLIGHT + ":- set_sc(max_iter,1). lookahead(beside(_,Y), [old_seed(Y)]).")
    assert "blight(A) :- beside(A,B), old_seed(B)" in shapes(found)


def test_comparisons_and_negation(discover):
    def facts(rng):
        size, shut = rng.randrange(5), rng.random() < 0.4
        return f"size({size}). " + true_ones(shut=shut, big=size >= 3 and not shut)

    header = """output(big/0). input(size/1). input(shut/0). :- set_sc(megaex_bottom,30).
    modeh(*,big). modeb(1,size(-n)). modeb(*,(+n) >= (#n)). modeb(*,\\+ shut)."""
    (shape,) = shapes(discover(problem(header, facts)))
    assert shape.replace(" ", "") == "big:-A>=3,\\+shut,size(A)"


def test_a_head_for_each_constant_and_heads_that_overlap(discover):
    def facts(rng):
        return rng.choice(["wet. kind(moss).", "dry. kind(fern).", "dry. kind(fern). kind(moss)."])

    header = "output(kind/1). input(wet/0). input(dry/0). modeb(*,wet). modeb(*,dry).\n"
    header += "neg(kind(M,K)) :- member(K,[moss,fern]), \\+ kind(M,K). modeh(*,kind(#k))."
    assert {"kind(moss) :- wet", "kind(fern) :- dry"} <= shapes(discover(problem(header, facts)))
    assert discover(problem(header + " modeh(*,kind(+k)).", facts)).log_likelihood > -80


def weather(rng):
    cloud = rng.random() < 0.6
    rain = cloud and rng.random() < 0.5
    return true_ones(cloud=cloud, rain=rain, wet=rain and rng.random() < 0.9)


WEATHER = """input_cw(cloud/0). output(wet/0). modeh(*,wet). modeh(*,rain). modeb(*,cloud).
modeb(*,rain). """


def test_one_target_may_follow_from_another(discover):
    text = problem(WEATHER + "output(rain/0).", weather)
    assert shapes(discover(text)) == {"wet :- rain", "rain :- cloud"}
    stopped = discover(text, progress=interrupt_at("trying clauses", 0))
    assert stopped.interrupted
    assert shapes(stopped) == {"wet :- cloud", "rain :- cloud"}


def test_a_predicate_that_is_no_input_gets_clauses_if_the_targets_need_it(discover):
    def facts(rng):
        drawn = weather(rng)
        return drawn + " mud." * ("rain" in drawn and rng.random() < 0.9)

    found = discover(problem(WEATHER + "output(mud/0). modeh(*,mud).", facts))
    assert shapes(found) == {"wet :- rain", "mud :- rain", "rain :- cloud"}
    assert found.hidden == ["rain/0"]


def test_heads_that_exclude_each_other_become_one_clause(discover):
    def facts(rng):
        fates = ["grows(a).", "grows(a).", "rots(a).", ""]
        return f"seed(a). sown(a). {rng.choice(fates)} seed(b)."

    header = """output(grows/1). output(rots/1). input(sown/1). input(seed/1).
    modeb(*,sown(+s)). modeb(*,seed(+s)).
    modeh(*, [grows(+s), rots(+s)], [grows(S), rots(S)], [sown/1])."""
    found = discover(problem(header, facts))
    (clause,) = found.clauses
    assert re.fullmatch(r"grows\(A\):[\d.]+ ; rots\(A\):[\d.]+ :- sown\(A\)\.", clause)
    assert found.parameters == [pytest.approx([0.5, 0.25], abs=0.1)]


def test_recursion(discover):
    def facts(rng):
        source, nodes = rng.randrange(7), range(7)
        links = " ".join(f"node({n}). feeds({n},{n + 1})." for n in nodes)
        return f"{links} spring({source}). " + " ".join(f"flows({n})." for n in range(source, 8))

    header = """output(flows/1). input_cw(feeds/2). input_cw(spring/1). modeh(*,flows(+n)).
    modeb(*,feeds(-n,+n)). modeb(*,spring(+n)). modeb(*,flows(+n))."""
    found = discover(problem(header, facts, 12))
    assert shapes(found) == {"flows(A) :- spring(A)", "flows(A) :- feeds(B,A), flows(B)"}


def test_weights_count_whether_they_are_numbers_of_cases_or_shares(discover):
    header = ":- sc. output(wet/0). input(rain/0). modeh(*,wet). modeb(*,rain).\n"
    worlds = {"rain. wet.": 30, "rain.": 10, "": 60}
    for unit in (1, 0.01):
        models = (
            f"begin(model({n})). prob({weight * unit}). {facts} end(model({n}))."
            for n, (facts, weight) in enumerate(worlds.items())
        )
        found = discover(header + "\n".join(models))
        assert shapes(found) == {"wet :- rain"}
        assert found.parameters == [[pytest.approx(0.75, abs=0.01)]]


@pytest.mark.parametrize(
    ("line", "note"),
    [
        ("determination(blight/1, shadde/1).", "shadde/1, which has no mode.*shaded/1"),
        ("determination(blite/1, shaded/1).", "blite/1, which has no mode.*blight/1"),
        ("lookahead(beside(A,B), [old_sed(B)]).", "old_sed/1, which has no mode"),
        ("modeb(*, shaded(+plt)).", "no head or output has the type plt"),
        (":- set_sc(neg_ex, given).", "no target is false"),
    ],
)
def test_declarations_that_spoil_the_search_are_reported(discover, line, note):
    with pytest.warns(DataWarning, match=note):
        discover(BLIGHT + line)


@pytest.mark.parametrize("declared", ["", "input_cw(rainy/0)."])
@pytest.mark.parametrize(
    "body",
    [
        "setof(D, H^(hours(D,H), long(H)), _)",
        "aggregate_all(count, (hours(_,H), long(H)), 1)",
        "hours(_,H), maplist(long, [H])",
        "include(hours(monday), [5], [_])",
        "hours(_,H), call(long, H)",
        "partition(a,b,c,d)",
    ],
)
def test_the_background_may_hand_its_goals_to_the_library(discover, tmp_path, body, declared):
    header = f"""output(wet/0). input_cw(hours/2). modeh(*,wet). modeb(*,rainy). {declared}
        bg([(rainy :- {body}), (long(H) :- H > 3), (partition(a,b,c,d) :- hours(_,5))])."""
    days = ["hours(monday,5). wet.", "hours(monday,1). neg(wet)."]
    assert shapes(discover(problem(header, lambda rng: rng.choice(days), 30))) == {"wet :- rainy"}
    program = Program((tmp_path / "rules.pl").read_text() + "hours(monday,5).")
    assert program.infer("wet")["wet"]["true"] > 0.9


def test_a_depth_bound_that_cuts_the_background(discover):
    header = """output(wet/0). input_cw(rain/0). modeh(*,wet). modeb(*,storm).
        bg([(storm :- gale), (gale :- rain)])."""
    text = problem(header, lambda rng: rng.choice(["rain. wet.", "neg(wet)."]), 30)
    for setting in "depth,3", "single_var,true":
        assert shapes(discover(f"{text} :- set_sc({setting}).")) == {"wet :- storm"}
    with pytest.warns(DataWarning, match="depth bound of 2 cuts the background"):
        assert shapes(discover(f"{text} :- set_sc(depth,2).")) == {"wet :- "}


def test_the_saved_program_keeps_the_depth_bound_of_its_recursion(discover, tmp_path):
    header = """:- set_sc(depth,2). output(on/1). input_cw(first/1). input_cw(next/2).
        modeh(*,on(+n)). modeb(*,first(+n)). modeb(*,next(-n,+n)). modeb(*,on(+n)).
        banned([on(A)], [next(B,A), first(B)])."""
    chain = "first(1). next(1,2). next(2,3). next(4,5)."
    found = discover(problem(header, lambda _: f"{chain} on(1). on(2).", 30))
    assert "on(A) :- next(B,A), on(B)" in shapes(found)
    answers = Program((tmp_path / "rules.pl").read_text() + chain).infer(["on(2)", "on(3)"])
    assert answers["on(2)"]["true"] > 0.9
    assert answers["on(3)"]["true"] < 0.1


def test_what_the_search_passes_over_is_reported(discover, monkeypatch):
    with pytest.warns(DataWarning, match=r"declare input_cw\(shaded/1\)"):
        assert "shaded" not in str(discover(BLIGHT.replace("input_cw(shaded/1).", "")).clauses)
    monkeypatch.setattr(limits, "MAX_JOIN_ROWS", 5)
    with pytest.warns(DataWarning, match="over 5 instances"):
        assert "beside" not in str(discover(BLIGHT).clauses)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("modeb(*, shaded(", "modeb(*, shadde(", r":20:.*shadde/1.*shaded/1"),
        ("modeb(*, shaded(+plot", "modeb(*, shaded(+plot,+plot", r":20:.*shaded/2"),
        ("modeh(*, blight(", "modeh(*, blite(", r":17:.*blite/1"),
        ("modeb(*, shaded(+plot", "modeb(*, shaded(+Plot", r":20:.*lower case"),
        ("modeb(1,", "modeb(all,", r":19:.*recall"),
        ("modeh(*, blight(+plot", "modeh(*, blight(plot", "no modeh matches"),
        ("modeh(", "% modeh(", "has no modeh"),
        ("modeb(", "% modeb(", "has no modeb"),
        (":- sc.", ":- sc. :- set_sc(beamsize,0).", "beamsize must be a whole number"),
        (":- sc.", ":- sc. determination(blight,soil).", r":3:.*name/arity"),
        (":- sc.", ":- sc. modeb(*, (+plot) > (#plot)).", "the modes lead to the call"),
        (BLIGHT, "0.5::rain.", "plain program"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, old, new, message):
    (tmp_path / "problem.pl").write_text(BLIGHT.replace(old, new))
    with pytest.raises(InputError) as caught:
        netpoly.discover(tmp_path / "problem.pl")
    assert re.search(message, str(caught.value))


def test_the_options_of_tables_and_of_programs_do_not_mix():
    with pytest.raises(InputError, match="cv is for tables"):
        netpoly.discover(EXAMPLES / "blight.pl", cv=3)
    with pytest.raises(InputError, match="folds are parts of a learning file"):
        netpoly.discover({"A": ["x", "y"]}, folds="train")


def test_the_rules_do_not_replace_their_examples(tmp_path):
    (tmp_path / "problem.pl").write_text(BLIGHT)
    assert run("discover", tmp_path / "problem.pl", "-o", tmp_path / "problem.pl").exit_code
    assert (tmp_path / "problem.pl").read_text() == BLIGHT


def test_the_rules_are_not_saved_as_an_empty_network(tmp_path):
    result = run("discover", EXAMPLES / "blight.pl", "-o", tmp_path / "rules.bif")
    assert "only a program can hold clauses" in result.stderr
    assert not (tmp_path / "rules.bif").exists()
