"""Tables as they come: numbers, identifiers, missing cells, weights and mistakes."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import netpoly
from netpoly import DataWarning, InputError, LimitExceeded
from netpoly.learn.structure.completion import completed
from netpoly.learn.structure.sample import Sample
from tests.structure.tables import ONE_THREAD, columns_of, random_network, skeleton
from tests.support import DATA, needs_shared, run, run_json

pytestmark = pytest.mark.filterwarnings("ignore::netpoly.DataWarning")


def patients(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    age, smokes = rng.uniform(20, 80, rows).round(1), rng.random(rows) < 0.4
    ill = rng.random(rows) < 0.05 + 0.6 * (age > 60) + 0.3 * smokes
    return pd.DataFrame(
        {
            "No": np.arange(rows) + 1,
            "Age": age,
            "Smokes": np.where(smokes, "yes", "no"),
            "Remark": [f"seen on visit {number}, all well" for number in range(rows)],
            "Visits": rng.poisson(1 + 2 * ill),
            "Ill": ill.astype(int),
            "Site": "north",
            "Blank": None,
        }
    )


def test_useless_columns_are_left_out_and_numbers_are_cut_by_the_target():
    with pytest.warns(DataWarning, match="'No' .an identifier.; 'Remark' .free text.; 'Site' .con"):
        found = netpoly.discover(patients(), target="ill")
    assert found.reasons["Blank"] == "empty" and found.ignored == ["No", "Remark", "Site", "Blank"]
    low, high = found.states["Age"]
    assert 58 < float(low.removeprefix("(-inf, ")[:-1]) < 62 and high.endswith(", inf)")
    assert found.states["Ill"] == ("0", "1")
    assert skeleton(found.edges) == skeleton(("Ill", x) for x in ("Age", "Smokes", "Visits"))
    assert found.model.score(patients()).log_likelihood == pytest.approx(found.log_likelihood)
    assert isinstance(found, netpoly.Fit)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


def test_bins_can_be_counted_given_or_declined():
    bins = {"Age": [65, 40.5], "No": 4, "Visits": "none"}
    states = netpoly.discover(patients(), "Ill", bins=bins, ignore="Smokes").states
    assert states["Age"] == ("(-inf, 40.5]", "(40.5, 65]", "(65, inf)")
    assert states["No"] == ("[-inf, 75]", "(75, 150]", "(150, 225]", "(225, inf)")
    assert states["Visits"][:3] == ("0", "1", "2") and "Smokes" not in states


SAVED = {
    "semicolons": lambda frame: frame.to_csv(sep=";", decimal=",", index=False),
    "tabs": lambda frame: frame.to_csv(sep="\t", index=False),
    "index": lambda frame: frame.to_csv(),
    "title": lambda frame: "Patients, by visit\n\n" + frame.to_csv(index=False),
    "padded title": lambda frame: "Patients,,,\n,,,\n" + frame.to_csv(index=False),
    "row names": lambda frame: frame.to_csv(sep=" ", index_label=False),
    "last separator": lambda frame: frame.to_csv(index=False, lineterminator=",\n").replace(
        ",\n", "\n", 1
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_gives_the_same_however_it_was_saved(way, tmp_path):
    frame = patients()[["Age", "Smokes", "Visits", "Ill"]]
    (tmp_path / "rows.csv").write_text(SAVED[way](frame))
    found = run_json("discover", tmp_path / "rows.csv", "--target", "Ill")
    assert found == json.loads(json.dumps(netpoly.discover(frame, "Ill").to_dict()))


def test_letter_case_in_cells_changes_nothing():
    clean = patients()[["Age", "Smokes"]].assign(
        Ill=np.where(patients().Ill, "very ill", "None"),
    )
    typed = clean.copy()
    for first, retype in enumerate(
        [str.upper, str.title, str.lower, lambda x: x.replace(" ", "  ")]
    ):
        typed.loc[first::11, ["Smokes", "Ill"]] = clean.loc[first::11, ["Smokes", "Ill"]].map(
            retype
        )
    with pytest.warns(DataWarning, match="'Smokes', other spellings are read as"):
        found = netpoly.discover(typed, "Ill", cv=3)
    assert found.to_dict() == netpoly.discover(clean, "Ill", cv=3).to_dict()
    assert found.model.score(typed).log_likelihood == pytest.approx(found.log_likelihood)
    assert len(netpoly.discover(typed, bins={"Smokes": "none"}).states["Smokes"]) == 6


@pytest.mark.parametrize(
    "values", [["AA", "Aa", "aa"], ["AA", "Aa", "aa", "unread"], ["MW", "mW", "kW"], ["A", "a"]]
)
def test_letter_case_that_means_something_is_kept(values):
    assert set(netpoly.discover({"X": values * 10}).states["X"]) == set(values)


def test_initials_are_the_answers_that_they_stand_for():
    rows = {
        "Ill": ["Yes", "Y", "no", "N", "n", "Yes"] * 5,
        "Base": ["yes", "no", "Y", "C", "N"] * 6,
    }
    found = netpoly.discover(rows)
    assert (found.states["Ill"], len(found.states["Base"])) == (("Yes", "no"), 5)
    assert found.model.score(rows).log_likelihood == pytest.approx(found.log_likelihood)


def test_a_header_on_two_lines_is_a_name_on_one(tmp_path):
    (tmp_path / "rows.csv").write_text('"Leaf \ncolour",Ill\n' + "brown,yes\ngreen,no\n" * 9)
    netpoly.discover(tmp_path / "rows.csv", output=tmp_path / "found.bif")
    model = netpoly.load(tmp_path / "found.bif")
    assert model.variables == ("Leaf colour", "Ill")
    assert model.score(tmp_path / "rows.csv", target="Ill").accuracy == 1


def test_dates_are_left_out_though_they_repeat():
    rows = np.arange(300)
    frame = patients()[["Age", "Ill"]].assign(
        Day=(np.datetime64("2020-01-01") + rows % 30).astype(str),
        Share=[f"{row % 40}%" for row in rows],
        PatientNo=np.random.default_rng(0).choice(10**6, 300, replace=False),
        Ticked=np.where(rows % 2, "x", ""),
        Band=[f"{row % 25 * 4}-{row % 25 * 4 + 3}" for row in rows],
        Form=[f"{row % 10}{'ABC'[row % 3]}" for row in rows],
    )
    found = netpoly.discover(frame, "Ill")
    assert found.ignored == ["Day", "PatientNo", "Ticked"]
    assert found.reasons["Ticked"] == "constant but for its missing cells"
    assert len(found.model.predict(frame.assign(Day="2021-06-01"), "Ill")) == 300


def test_several_kinds_of_words_do_not_turn_numbers_into_states():
    frame = patients()[["Age", "Ill"]].assign(Age=lambda rows: (rows.Age // 3).astype(object))
    gaps = frame.copy()
    frame.loc[:3, "Age"], gaps.loc[:3, "Age"] = ["-", "refused", "unknown", "tbd"], None
    assert netpoly.discover(frame, "Ill").to_dict() == netpoly.discover(gaps, "Ill").to_dict()


def test_a_weight_is_a_repeated_row():
    frame = patients()[["Age", "Smokes", "Visits", "Ill"]].assign(n=np.arange(300) % 4)
    weighted = netpoly.discover(frame, "Ill", weights="n")
    repeated = netpoly.discover(frame.loc[frame.index.repeat(frame.n)], "Ill", ignore="n")
    assert (weighted.edges, weighted.states) == (repeated.edges, repeated.states)
    assert weighted.score == pytest.approx(repeated.score)


def test_a_few_words_among_numbers_are_missing_and_reported():
    frame = patients().astype({"Age": object})
    frame.loc[:2, "Age"] = ["refused", "NA", None]
    with pytest.warns(DataWarning, match="'Age', 1 .* as missing: 'refused'"):
        assert len(netpoly.discover(frame, "Ill").states["Age"]) == 2


def test_missing_cells_are_drawn_from_their_exact_posterior():
    network, rows = random_network(11, 7), 20_000
    names, seen = network.variables, {"v2": "a", "v6": "b"}
    dag = [tuple(map(names.index, network.parents(name))) for name in names]
    codes = np.full((7, rows), -1, np.int16)
    codes[[2, 6]] = [[0], [1]]
    sample = Sample(names, tuple(map(network.states, names)), codes, np.ones(rows))
    drawn = completed(sample, dag, network.source, np.random.default_rng(0), ONE_THREAD)
    joint = network.joint([name for name in names if name not in seen], seen).values
    assert abs(drawn.counts([0, 1, 3, 4, 5]) / rows - joint).max() < 0.012
    assert (drawn.codes[[2, 6]] == codes[[2, 6]]).all()


def test_structural_em_finds_the_graph_of_the_complete_rows():
    columns, rng = columns_of(random_network(1, 8, most_parents=2), 4000), np.random.default_rng(0)
    holed = {x: np.where(rng.random(4000) < 0.25, None, cells) for x, cells in columns.items()}
    whole, found = netpoly.discover(columns), netpoly.discover(holed, prior=0, arc_penalty=0)
    assert len(skeleton(found.edges) ^ skeleton(whole.edges)) <= 1
    tables = [found.model.table(name) for name in columns]
    free = sum(table.size - table.size // table.shape[-1] for table in tables)
    likelihood = found.model.score(holed).log_likelihood
    assert found.score == pytest.approx(likelihood - free * np.log(4000) / 2, abs=0.1)


MISTAKES = [
    (["--require", "Age->Ill", "--require", "Ill->Smokes->Age"], "cycle: .*Ill -> Smokes"),
    (["--require", "Age->Age"], "cycle"),
    (["--require", "Age->Ill", "--forbid", "*->Ill"], "Age -> Ill is both required and forbidden"),
    (["--require", "Age->Ill", "--max-parents", "0"], "at most 0"),
    (["--require", "Age->Ill", "--max-width", "0"], "width"),
    (["--require", "Age->Ill", "--ignore", "Age"], "is to be ignored"),
    (["--require", "Age-Ill"], "'A->B'"),
    (["--forbid", "Agee->Ill"], "did you mean 'Age'"),
    (["--target", "Site"], "'Site': it is constant"),
    (["--target", "Blank"], "'Blank': it is empty"),
    (["--structure", "tan"], "needs a target"),
    (["--bins", "Smokes=3"], "cannot cut the column 'Smokes'"),
    (["--bins", "Age=1"], "at least 2"),
    (["--bins", "Age=old"], "--bins takes"),
    (["--score", "aic"], "bic, bdeu, k2"),
    (["--cv", "1"], "at least 2"),
    (["--cv", "301"], "301 folds need as many rows"),
    (["--arc-penalty", "-1"], "0 or more"),
    (["--prior", "model:5"], "bdeu:N"),
    (["-o", "network.doc"], "not that of a model"),
]


@pytest.mark.parametrize(("options", "message"), MISTAKES)
def test_a_mistake_is_named(options, message, tmp_path):
    patients().to_csv(tmp_path / "rows.csv", index=False)
    result = run("discover", tmp_path / "rows.csv", *options)
    assert result.exit_code == 2
    assert pd.Series([result.stderr]).str.contains(message).all(), result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,B\nx,1\n", "only one row"),
        ("A,B\n", "no rows"),
        ("", "is empty"),
        ("A,B\nx,\nx,\n", r"no column is left to learn from: 'A' \(constant\); 'B' \(empty\)"),
        ("A,B\nkg,cm\n" + "1,2\n3,4\n" * 4, "rows.csv:2: .* units"),
        ("A,B\n" + "x,2\ny,4\n" * 4 + "Total,24\n", "rows.csv:10: .* totals"),
        ("A,B\n" + "x,2\ny,4\n" * 4 + ",\nSource: survey,\n", "rows.csv:11: .* a note"),
        ("A,A\nx,y\ny,x\n", "columns 1 and 2 are both 'A'"),
        ("5.1,3.5,a\n4.9,3.1,b\n4.7,3.2,a\n", "no header"),
        ("A;B\n" + "".join(f"{n},250;x\n" for n in range(1, 9)), "decimals or thousands"),
    ],
)
def test_a_table_that_cannot_be_learned_says_why(text, message, tmp_path):
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        netpoly.discover(tmp_path / "rows.csv")


@pytest.mark.parametrize("suffix", [".xdsl", ".net", ".dne"])
@pytest.mark.parametrize("command", [["discover"], ["learn", "arcs.edges"]])
def test_a_name_that_the_output_cannot_hold_is_refused_first(
    command, suffix, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("netpoly.api.discovering.learn")
    monkeypatch.setattr(netpoly.Network, "fit", None)
    (tmp_path / "rows.csv").write_text("Heart rate,B\n" + "x,u\ny,v\n" * 4)
    (tmp_path / "arcs.edges").write_text("Heart rate -> B")
    result = run(*command, "rows.csv", "-o", f"out{suffix}")
    assert result.exit_code == 2
    assert "cannot hold the name 'Heart rate'" in result.stderr


def test_the_smallest_tables_give_a_network_and_the_widest_a_refusal():
    assert netpoly.discover({"A": ["None", "x"]}).states == {"A": ("None", "x")}
    with pytest.raises(LimitExceeded, match="26 variables"):
        netpoly.discover({f"c{n}": [0, 1] for n in range(26)}, structure="exact")


def test_the_page_marks_what_the_data_cannot_tell_and_keeps_names_as_text(tmp_path):
    rng = np.random.default_rng(0)
    a, b, d = rng.integers(2, size=(3, 400))
    columns = {"A": a, "B": b, "C": a + b, "<script>": d, "E": d ^ (rng.random(400) < 0.1)}
    found = netpoly.discover(columns, "C", cv=2, bootstrap=3, report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert found.undirected == [("<script>", "E")] and len(found.edges) == 3
    assert page.count("stroke-dasharray") == page.count(">cannot tell<") == 1
    assert page.count("<script>") == 1 and "&lt;script&gt;" in found._repr_html_()
    assert not netpoly.discover(columns, require=[("E", "<script>")]).undirected


@needs_shared
def test_titanic_goes_from_its_raw_files_to_predictions(tmp_path):
    train, test = (DATA / "tables" / f"titanic_{part}.csv" for part in ("train", "test"))
    found = run_json("discover", train, "--target", "Survived", "--cv", 5, "-o", tmp_path / "t.bif")
    assert found["accuracy"] >= 0.78
    assert found["ignored"] == ["PassengerId", "Name", "Ticket", "Cabin"]
    assert netpoly.load(tmp_path / "t.bif").predict(test, "Survived").isin([0, 1]).sum() == 418
