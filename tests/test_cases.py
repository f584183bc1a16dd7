"""Every entry of the shared cases: kinds of fault that users of other tools reported."""

import json

import pytest

from tests.support import SHARED, run

CASES = [
    pytest.param(path.parent, case, id=case["name"])
    for path in sorted(SHARED.glob("cases/*/cases.json"))
    for case in json.loads(path.read_text())
]


def assert_contains(found, expected, tolerance):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(found[key], value, tolerance)
    elif isinstance(expected, list):
        for item, value in zip(found, expected, strict=True):
            assert_contains(item, value, tolerance)
    else:
        assert found == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(("folder", "case"), CASES)
def test_case(folder, case, monkeypatch):
    monkeypatch.chdir(folder)
    result = run(*case["args"], "--json")
    assert result.exit_code == case["exit"], result.stderr
    for word in case.get("stderr", ()):
        assert word in result.stderr
    if "expect" in case:
        assert_contains(json.loads(result.stdout), case["expect"], case.get("tolerance", 1e-6))
