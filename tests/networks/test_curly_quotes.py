"""Files whose quotes a word processor has curled."""

import re

import pytest

import netpoly


def _network(*states):
    model = netpoly.Network().add("A", states, [0.2, 0.8])
    return model.add("B", ["x y", "z"], [[0.9, 0.1], [0.25, 0.75]], parents=["A"])


@pytest.mark.parametrize("suffix", ["net", "dsc", "bif", "dne", "oobn"])
@pytest.mark.parametrize("quotes", ["“”", "„“", '“"'])
def test_curly_quotes_are_quotes(tmp_path, suffix, quotes):
    path, model = tmp_path / f"m.{suffix}", _network("very low", "high")
    model.save(path)
    curled = re.sub(r'"([^"]*)"', rf"{quotes[0]}\1{quotes[1]}", path.read_text())
    path.write_text(curled, encoding="utf-8")
    assert netpoly.load(path).infer().to_dict() == model.infer().to_dict()


@pytest.mark.parametrize("suffix", ["net", "dsc", "bif", "dne"])
def test_those_in_a_name_stay(tmp_path, suffix):
    _network("“low”", "so “high”").save(tmp_path / f"m.{suffix}")
    assert netpoly.load(tmp_path / f"m.{suffix}").states("A") == ("“low”", "so “high”")
