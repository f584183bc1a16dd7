import csv
import json
import math
import os
import subprocess
import sys

import pytest

import netpoly
from netpoly.cli.findings import split_finding
from netpoly.cli.main import main
from tests.support import EXAMPLES, run, run_json

GARDEN = EXAMPLES / "garden.bif"
IMPOSSIBLE = ["-e", "Rain=no", "-e", "Sprinkler=off", "-e", "Lawn=wet"]
PROGRAM = "0.3::rain. 0.4::hose. wet :- rain. wet :- hose. 0.5::p(1). 0.2::p(2). query(rain)."


@pytest.fixture
def program(tmp_path):
    (tmp_path / "wet.pl").write_text(PROGRAM)
    return tmp_path / "wet.pl"


def test_names_and_states_may_hold_an_equals_sign():
    known = {"CO2": ("<7.5", ">=7.5"), "a=b": ("c",), "a": ("x", "b=d")}
    assert split_finding("CO2=>=7.5", known) == ("CO2", ">=7.5")
    assert split_finding("a=b=c", known) == ("a=b", "c")
    assert split_finding(" a = b=d", known) == ("a", "b=d")
    with pytest.raises(netpoly.InputError, match="may mean"):
        split_finding("a=b=c", known | {"a": ("b=c",)})
    with pytest.raises(netpoly.InputError, match="needs a state"):
        split_finding("CO2", known)
    assert split_finding("p(X), X=1", None) == ("p(X), X=1", "true")
    assert split_finding("p(a=b) = False", None) == ("p(a=b)", "false")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.txt", "# seen\r\nLawn = wet\r\n\r\nRoses=wilting"),
        ("e.json", '{"Lawn": "wet", "Soil": null, "Roses": "wilting"}'),
        ("e", '{"log_probability": -1, "assignment": {"Lawn": "wet", "Roses": "wilting"}}'),
        ("e.csv", "id;Lawn;Soil;Roses\n7;wet;;wilting\n"),
        ("e.txt", "lawn=WET\nROSES=Wilting"),
        ("e.evid", "2 3 0 6 1"),
    ],
)
def test_every_kind_of_evidence_file(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    expected = run_json("infer", GARDEN, "-e", "Lawn=wet", "-e", "Roses=wilting")
    assert run_json("infer", GARDEN, "--evidence", tmp_path / name) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.txt", "wet\nhose=false"),
        ("e.json", '{"wet": true, "hose": false}'),
        ("e.tsv", "wet\those\ntrue\tfalse"),
        ("e.ev", "evidence(wet). evidence(\\+ hose).\nevidence(p(1), none).\n---\n"),
    ],
)
def test_evidence_files_for_a_program(name, text, program, tmp_path):
    (tmp_path / name).write_text(text)
    result = run_json("infer", program, "--evidence", tmp_path / name)
    assert result["log_evidence"] == pytest.approx(math.log(0.18))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("e.txt", "Lawn=wet\nRose=wilting", "e.txt:2: unknown variable 'Rose'; did you mean"),
        ("e.txt", "\nLawn=damp", "e.txt:2: 'Lawn' has no state 'damp'"),
        ("e.txt", "\n", "is empty"),
        ("e.txt", "Lawn wet", "e.txt:1: expected VARIABLE=STATE"),
        ("e.json", '{"Lawn":\n wet}', "e.json:2:2: not JSON"),
        ("e.json", "[" * 10**5, "expected one JSON object"),
        ("e.csv", "Lawn\nwet\ndry", "one row, not 2"),
        ("e.ev", "evidence(a).\n---\nevidence(b).", "e.ev:3: evidence must be one example"),
    ],
    ids=range(8),
)
def test_bad_evidence_files(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    result = run("infer", GARDEN, "--evidence", tmp_path / name)
    assert result.exit_code == 2
    assert message in result.stderr


def test_goals_and_literals_on_a_program(program):
    def wet(*arguments):
        return run_json("infer", program, "-q", "wet", *arguments)["marginals"]["wet"]["true"]

    assert wet("--do", "\\+ hose") == wet("--do", "not(hose)") == pytest.approx(0.3)
    assert wet("-e", "hose=false") == wet("-e", "\\+ hose") == pytest.approx(0.3)
    assert wet("--soft", "wet=2,1", "--soft", "wet=1.5,1") == pytest.approx(1.74 / 2.16)
    assert run_json("map", program, "-q", "p(X)", "-e", "p(1)")["assignment"] == {
        "p(1)": "true",
        "p(2)": "false",
    }
    assert run_json("infer", program, "-q", "wet", "--above", "0.58")["above"] is False
    assert "choices" in run_json("mpe", program, "-e", "wet")


def test_infer_adds_what_is_asked():
    flags = ["--joint", "--retract", "--families", "--above", "0.3"]
    result = run_json(
        "infer", GARDEN, "-q", "Rain=yes", "-q", "Aphids=no", "-e", "Lawn=wet", *flags
    )
    assert result["joint"][1]["assignment"] == {"Rain": "yes", "Aphids": "no"}
    assert result["above"] is (result["joint"][1]["probability"] > 0.3)
    assert result["retracted"]["Lawn"]["wet"] == pytest.approx(math.exp(result["log_evidence"]))
    assert len(result["families"]["Rain"]) == 6


def test_minus_infinity_is_null():
    result = run_json("mpe", GARDEN, *IMPOSSIBLE[:4], "--max-marginals")
    assert result["max_marginals"]["Lawn"] == {
        "wet": None,
        "dry": pytest.approx(result["log_probability"]),
    }


@pytest.mark.parametrize(
    "command",
    [
        "infer",
        "infer --above 0",
        "infer -q Soil --joint",
        "mpe",
        "mpe --via maxsat",
        "map -q Soil",
        "sensitivity -q Soil=moist",
        "sample -n 5 -o rows.csv",
    ],
)
def test_impossible_evidence_is_exit_3_from_every_command(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(*command.split(), GARDEN, *IMPOSSIBLE, "-e", "Slugs=few")
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (3, "", [])
    assert "Lawn=wet" in result.stderr
    assert "Slugs" not in result.stderr


def test_impossible_evidence_is_refused_by_every_method():
    model, seen = netpoly.load(GARDEN), {"Rain": "no", "Sprinkler": "off", "Lawn": "wet"}
    for method in (model.families, model.retract, model.influence, model.max_marginals):
        with pytest.raises(netpoly.ImpossibleEvidence):
            method(evidence=seen)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("infer -q Rain=maybe", 2),
        ("infer -o out.csv", 2),
        ("infer --data rows.csv --retract", 2),
        ("infer -q Rain --above 0.5", 2),
        ("infer --soft Rain=a,b", 2),
        ("infer --soft Rain=1e-200,1e-200 --soft Rain=1e-200,1e-200", 4),
        ("infer --soft Rain=-1,1 --soft Rain=-1,1", 2),
        ("sensitivity -q Rain=yes --target 2", 2),
        ("map -q Rain --time-limit nan", 2),
        ("infer -q Rain -q Soil -q Season --joint --max-memory 2K", 4),
        ("map -q Rain -q Soil --max-memory 10", 4),
    ],
)
def test_refusals(arguments, status):
    result = run(*arguments.split(), GARDEN)
    assert (result.exit_code, result.stdout) == (status, "")


def test_mpe_fills_a_table_and_keeps_its_other_columns(tmp_path):
    rows = "id,Rain,Sprinkler,Lawn\na,,off,wet\nb,no,off,wet\n"
    (tmp_path / "in.csv").write_text(rows)
    result = run("mpe", GARDEN, "--data", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "1 of 2 rows" in result.stderr
    first, second = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (first["id"], first["Rain"], first["Season"]) == ("a", "yes", "autumn")
    assert (second["Rain"], second["Season"], second["log_probability"]) == ("no", "", "-inf")


def test_samples_can_be_read_back(tmp_path):
    assert run_json("sample", GARDEN, "-n", 50, "-o", tmp_path / "s.parquet")["rows"] == 50
    assert (netpoly.load(GARDEN).infer_many(tmp_path / "s.parquet").log_evidence > -50).all()
    assert len(run("sample", GARDEN, "-n", 3).stdout.splitlines()) == 4


def test_maxsat(tmp_path):
    result = run_json("maxsat", EXAMPLES / "seating.wcnf")
    assert (result["penalty"], result["assignment"]) == (1.5, {"1": True, "2": True, "3": False})
    (tmp_path / "no.wcnf").write_text("h 1 0\nh -1 0\n")
    assert run("maxsat", tmp_path / "no.wcnf").exit_code == 3


def test_users_text_stays_text(tmp_path, monkeypatch, capsys):
    from netpoly.cli import output

    marginals = {"[bold]A": {"<b>yes": 1.0, "\x1b[31mno": 0.0}}
    output.print_distributions("p", marginals)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    output.print_distributions("p", marginals)
    printed = capsys.readouterr().out
    assert [printed.count(x) for x in ("[bold]A", "<b>yes", "\\x1b[31mno", "█")] == [4, 2, 2, 24]


def test_a_pipe_is_plain_and_imports_nothing_heavy():
    script = (
        "import json, sys; from netpoly.cli.main import main;"
        f"main(['infer', {str(GARDEN)!r}, '-e', 'Lawn=wet'], standalone_mode=False);"
        "print(json.dumps(list(sys.modules)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    *table, modules = done.stdout.splitlines()
    assert table[0].split() == ["variable", "state", "probability"]
    assert done.stderr == ""
    assert not {"numba", "rich", "pyarrow", "pysat", "netpoly.logic"} & set(json.loads(modules))


def test_every_command_has_an_example_in_its_help():
    for name in main.list_commands(None):
        assert f"netpoly {name}" in run(name, "--help").stdout.partition("\n")[2]


def test_the_shell_completes_states():
    assert "_NETPOLY_COMPLETE" in run("completion", "zsh").stdout
    words = {"COMP_WORDS": f"netpoly infer '{GARDEN}' -e La", "COMP_CWORD": "4"}
    environment = os.environ | words | {"_NETPOLY_COMPLETE": "bash_complete"}
    command = [sys.executable, "-m", "netpoly"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["plain,Lawn=wet", "plain,Lawn=dry"]
