"""ProbLog's and cplint's own test programs, and the cases of faults reported against them."""

import json
import re

import pytest

from netpoly import ImpossibleEvidence, InputError, Program
from tests.support import DATA, SHARED, needs_shared, run

pytestmark = needs_shared


def listed(path):
    return json.loads(path.read_text()) if path.exists() else {}


PROBLOG = listed(DATA / "problog" / "expected.json")
CPLINT = listed(DATA / "cplint" / "expected.json")
CASES = [c for c in listed(SHARED / "cases/programs/cases.json") if c["args"][0] == "infer"]

CAUSES = {
    "unknown_predicate": "unknown predicate",
    "negative_cycle": "negation",
    "nonground_query": "not ground",
    "nonground_probabilistic_clause": "not ground",
    "cycle_through_findall": "cycle through findall",
    "bad_builtin_argument": "needs a list",
}
REFUSED = {
    "aggregate_builtins.pl": "aggregate",
    "aggregate_builtins_scoped.pl": "aggregate",
    "aggregate_custom.pl": "collect",
    "aggregate_satisfy.pl": "collect",
    "clause2_basic_tests.pl": "clause/3",
    "extern_test.pl": "Python",
    "extern_test_out.pl": "Python",
    "scope_manipulation.pl": "scope",
    "smokers_csv.pl": "db",
    "smokers_db.pl": "db",
}


def anonymous(key):
    return re.sub(r"\b(X\d+|V_\d+)", "_", key)


@pytest.mark.parametrize("name", PROBLOG)
def test_problog(name):
    expected, path = PROBLOG[name], DATA / "problog" / name
    if expected.get("error") == "impossible_evidence":
        with pytest.raises(ImpossibleEvidence):
            Program.from_file(path).infer()
    elif cause := REFUSED.get(name) or CAUSES.get(expected.get("error")):
        with pytest.raises(InputError, match=rf"{name}:\d+.*{cause}"):
            Program.from_file(path).infer()
    else:
        found = {anonymous(k): p["true"] for k, p in Program.from_file(path).infer().items()}
        assert found == pytest.approx({anonymous(k): p for k, p in expected["marginals"].items()})


@pytest.mark.parametrize("name", CPLINT)
def test_cplint(name):
    path = DATA / "cplint" / name
    if not CPLINT[name]:
        with pytest.raises(InputError, match=rf"{name}:\d+.*(abduction|decision)"):
            Program.from_file(path)
    for case in CPLINT[name]:
        evidence, do = ({case[key]: True} if case[key] else None for key in ("evidence", "do"))
        (found,) = Program.from_file(path).infer(case["query"], evidence, do=do).values()
        assert found["true"] == pytest.approx(case["probability"], abs=case["tolerance"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, monkeypatch):
    monkeypatch.chdir(SHARED / "cases" / "programs")
    monkeypatch.setattr("netpoly.limits.MAX_GROUNDING_STEPS", 100_000)
    result = run(*case["args"], "--json")
    assert result.exit_code == case["exit"]
    assert all(word in result.stderr for word in case.get("stderr", ()))
    if "expect" in case:
        found = json.loads(result.stdout)
        assert found["log_evidence"] == pytest.approx(case["expect"]["log_evidence"])
        for key, states in case["expect"]["marginals"].items():
            assert found["marginals"][key] == pytest.approx(states)
