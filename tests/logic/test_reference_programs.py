"""ProbLog's and cplint's own test programs."""

import json
import re

import pytest

from netpoly import ImpossibleEvidence, InputError, Program
from tests.support import DATA, needs_shared

pytestmark = needs_shared


def listed(path):
    return json.loads(path.read_text()) if path.exists() else {}


PROBLOG = listed(DATA / "problog" / "expected.json")
CPLINT = listed(DATA / "cplint" / "expected.json")

CAUSES = {
    "unknown_predicate": "unknown predicate",
    "negative_cycle": "negation",
    "nonground_query": "not ground",
    "nonground_probabilistic_clause": "not ground",
    "cycle_through_findall": "cycle through findall",
    "bad_builtin_argument": "needs a list",
}
REFUSED = {
    "extern_test.pl": "Python",
    "extern_test_out.pl": "Python",
    "smokers_csv.pl": "db",
    "smokers_db.pl": "db",
}


def anonymous(key):
    key = key.replace("((d,e);f,", "((d,e;f),")  # ProbLog prints this one with other brackets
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
        with pytest.raises(InputError, match=rf"{name}:\d+.*`(abduce|decide)`"):
            Program.from_file(path).infer()
    for case in CPLINT[name]:
        evidence, do = ({case[key]: True} if case[key] else None for key in ("evidence", "do"))
        (found,) = Program.from_file(path).infer(case["query"], evidence, do=do).values()
        assert found["true"] == pytest.approx(case["probability"], abs=case["tolerance"])
