"""Every kind of text file, in a code page, through the command and through Python."""

import json

import pytest

import netpoly
from tests.support import run

pytestmark = pytest.mark.filterwarnings("error::netpoly.DataWarning")


def oven(state):
    return netpoly.Network().add("Oven", [state, "off"], [0.25, 0.75])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("suffix", [".bif", ".xml", ".net", ".xdsl"])
def test_a_western_model_is_read_with_one_note(tmp_path, suffix):
    path = tmp_path / f"m{suffix}"
    oven("medium").save(path)
    path.write_bytes(path.read_bytes().replace(b"medium", b"m\xe9dio"))
    result = run("infer", path.name, "--json")
    assert json.loads(result.stdout)["marginals"]["Oven"]["médio"] == 0.25
    assert result.stderr.count("Windows-1252") == 1
    with pytest.warns(netpoly.DataWarning, match="Windows-1252"):
        netpoly.load(path)
    assert netpoly.load(path, charset="cp1251").states("Oven")[0] == "mйdio"


@pytest.mark.parametrize("declared", ["windows-1251", "KOI8-R", "Shift_JIS"])
def test_xml_is_in_the_encoding_that_it_declares_unless_it_is_unicode(tmp_path, declared):
    path = tmp_path / "m.xml"
    oven("жж").save(path)
    text = path.read_text("utf-8").replace("UTF-8", declared)
    path.write_text(text, declared)
    with pytest.warns(netpoly.DataWarning, match=declared):
        assert netpoly.load(path).states("Oven")[0] == "жж"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_text(text, encoding)
        assert netpoly.load(path).states("Oven")[0] == "жж"


@pytest.mark.parametrize(
    "words",
    [
        "infer m.bif --data t.csv",
        "mpe m.bif --data t.csv",
        "infer m.bif --evidence e.txt",
        "learn m.bif t.csv",
        "score m.bif t.csv",
    ],
)
def test_commands_name_the_encoding_taken_and_take_another(tmp_path, words):
    for state, charset in (("médio", "cp1252"), ("жж", "cp1251")):
        oven(state).save("m.bif")
        (tmp_path / "t.csv").write_text(f"Oven\noff\n{state}", charset)
        (tmp_path / "e.txt").write_text(f"Oven={state}", charset)
        plain, named = run(*words.split()), run(*words.split(), "--charset", charset)
        assert (plain.exit_code, named.exit_code) == (0 if charset == "cp1252" else 2, 0)
        assert (plain.stderr.count("read as Windows-1252"), "1252" in named.stderr) == (1, False)


def test_functions_take_a_charset(tmp_path):
    (tmp_path / "t.csv").write_text("Oven\n" + "жж", "cp1251")
    model, named = oven("жж"), {"charset": "cp1251"}
    assert model.fit("t.csv", **named).model.table("Oven").tolist() == [1, 0]
    assert netpoly.Network.from_edges(["Oven"], "t.csv", **named).states("Oven") == ("жж",)
    model.infer_to_file("t.csv", "out.csv", **named)
    for method in (model.score, model.infer_many, model.mpe_many, model.gradients):
        method("t.csv", **named)
    assert len(list(model.mpe_chunks("t.csv", **named))) == 1


def test_consulted_programs_and_examples_take_the_charset(tmp_path):
    (tmp_path / "main.pl").write_text(":- consult(facts).")
    (tmp_path / "facts.pl").write_text("0.5::hot('жж').", "cp1251")
    (tmp_path / "cases.ev").write_text("evidence(hot('жж')).", "cp1251")
    program = netpoly.load("main.pl", charset="cp1251")
    score = program.score("cases.ev", charset="cp1251")
    assert score.log_likelihood == pytest.approx(-0.693147)


@pytest.mark.parametrize("name", ["klingon", "rot13", ""])
def test_an_unknown_charset_is_refused(name):
    oven("on").save("m.bif")
    result = run("infer", "m.bif", "--charset", name)
    assert (result.exit_code, "unknown charset" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "charset"), [("Дождь", "cp1251"), ("雨", "cp932"), ("Łza", "cp1250")]
)
def test_a_column_is_not_lost_to_the_presumed_encoding(tmp_path, name, charset):
    oven("on").add(name, ["a", "b"], [0.5, 0.5]).save("m.bif")
    (tmp_path / "t.csv").write_text(f"Oven,{name}\non,a\n", charset)
    refused = run("score", "m.bif", "t.csv")
    assert (refused.exit_code, "--charset" in refused.stderr.splitlines()[-1]) == (2, True)
    named = run("score", "m.bif", "t.csv", "--charset", charset, "--json")
    assert json.loads(named.stdout)["log_likelihood"] == pytest.approx(-2.0794415)
    (tmp_path / "t.csv").write_text("Oven,Café\non,a\n", "utf-8")
    assert run("score", "m.bif", "t.csv").exit_code == 0


@pytest.mark.parametrize("charsets", [("cp1251", "utf-8"), ("utf-8", "cp1251")])
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("t.csv", "wet(дождь)\nfalse\n"),
        ("t.ev", "evidence(wet(дождь), false)."),
        ("t.kb", "output(wet/1). begin(model(m)). neg(wet(дождь)). end(model(m))."),
    ],
)
def test_learning_loses_no_argument_to_an_encoding(tmp_path, charsets, name, data):
    (tmp_path / "m.pl").write_text("t(0.5)::wet('дождь').", charsets[0])
    (tmp_path / name).write_text(data.replace("дождь", "'дождь'"), charsets[1])
    for command in ("learn", "score"):
        refused = run(command, "m.pl", name)
        assert (refused.exit_code, "in cp1251," in refused.stderr.splitlines()[-1]) == (2, True)
        assert run(command, "m.pl", name, "--charset", "cp1251").exit_code == 0


def test_a_reader_warns_at_the_line_of_the_caller(tmp_path):
    (tmp_path / "m.pl").write_text("0.5::'é'.", "cp1252")
    with pytest.warns(netpoly.DataWarning) as caught:
        netpoly.load("m.pl")
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("name", "charset"), [("дождь", "cp1251"), ("雨", "cp932"), ("łza", "cp1250")]
)
@pytest.mark.parametrize(
    "words",
    [
        "infer m.bif --data t.csv",
        "infer m.bif --data only.csv",
        "mpe m.bif --data t.csv",
        "score m.bif t.csv",
        "infer m.bif --evidence t.csv",
        "infer m.bif -e NAME=true",
        "infer m.pl -e wet('NAME')=false",
        "infer m.pl -q wet('NAME')",
        "infer m.pl --data atoms.csv",
        "score m.pl atoms.csv",
        "ground m.pl -q wet('NAME')",
    ],
)
def test_a_model_in_another_code_page_loses_no_name(tmp_path, words, name, charset):
    oven("on").add(name, ["true", "false"], [0.5, 0.5]).save("m.bif")
    (tmp_path / "m.bif").write_text((tmp_path / "m.bif").read_text("utf-8"), charset)
    (tmp_path / "m.pl").write_text(f"0.5::wet('{name}'). a :- wet(_). query(a).", charset)
    (tmp_path / "t.csv").write_text(f"Oven,{name.upper()}\non,true\n", "utf-8")
    (tmp_path / "only.csv").write_text(f"{name}\ntrue\n", "utf-8")
    (tmp_path / "atoms.csv").write_text(f"wet('{name}')\nfalse\n", "utf-8")
    words = words.replace("NAME", name).split()
    refused = run(*words)
    assert (refused.exit_code, f"in {charset}," in refused.stderr.splitlines()[-1]) == (2, True)
    assert run(*words, "--charset", charset).exit_code == 0


def test_a_foreign_column_that_no_code_page_explains_is_only_ignored():
    model = oven("on").add("Café", ["a", "b"], [0.5, 0.5])
    with pytest.warns(netpoly.DataWarning, match="Имя"):
        assert len(model.mpe_many({"Oven": ["on"], "Имя": ["Оля"]})) == 1
