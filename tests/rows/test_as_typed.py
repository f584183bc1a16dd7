"""Tables as people type them: amounts with units, rows of totals, and stray cells."""

import numpy as np
import pytest

import netpoly
from netpoly.errors import InputError
from netpoly.rows import open_table
from netpoly.rows.cells import BAD, state_map
from netpoly.rows.numerals import numbers_of
from tests.support import run, run_json

NAN = float("nan")


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["$701.72", "$ 5", "7", "$1,250", "USD 3", "$ -"], [701.72, 5, 7, 1250, 3, 0]),
        (["-$5", "$-6", "($7.50)", "$(1,008.00)", "$9-"], [-5, -6, -7.5, -1008, -9]),
        (["1.234,50 €", "12,5\xa0€", "1 250 EUR", "€3"], [1234.5, 12.5, 1250, 3]),
        (["12.5%", "3 %", "-.5%", "0", "(4%)"], [12.5, 3, -0.5, 0, -4]),
        (["$45k", "$1.2M", "3k", "$2bn"], [45e3, 1.2e6, 3e3, 2e9]),
        (["₹1,25,000.50", "₹2,500"], [125000.5, 2500]),
        (["1 year", "2 yrs", "30 Years"], [1, 2, 30]),
        (["1.8 m", "2m", "3rd", "10A", "$", "5-7%"], [1.8, 2, NAN, NAN, NAN, NAN]),
        (["$5", "€6", "7"], [NAN, NAN, 7]),
        (["12%", "0.12"], [NAN, 0.12]),
        (["€1,250"], [NAN]),
    ],
)
def test_amounts(texts, numbers):
    np.testing.assert_array_equal(numbers_of(texts), numbers)


def _columns(rows=200):
    price = np.random.default_rng(0).uniform(5, 3000, rows).round(2)
    return {"price": price.tolist(), "sold": np.where(price > 1200, "no", "yes").tolist()}


@pytest.mark.parametrize("form", ["${:,.2f}", "{} €", "{}%", "{} kg"])
def test_amounts_are_learned_and_predicted_from_as_plain_numbers(form):
    clean = _columns()
    typed = clean | {"price": list(map(form.format, clean["price"]))}
    plain, found = (netpoly.discover(rows, target="sold").model for rows in (clean, typed))
    assert found.states("price") == plain.states("price")
    assert found.predict(typed, "sold").to_dict() == plain.predict(clean, "sold").to_dict()


def test_mixed_units_are_refused():
    rows = _columns()
    model = netpoly.discover(rows, target="sold").model
    rows["price"] = [f"{'$€'[n % 2]}{price}" for n, price in enumerate(rows["price"])]
    with pytest.raises(InputError, match="'price' mixes units"):
        netpoly.discover(rows)
    with pytest.raises(InputError, match="plain numbers"):
        model.predict(rows, "sold")


def test_per_cent_is_not_taken_for_a_fraction():
    assert state_map(("40%", "0.3%"), ("<0.5", ">=0.5")).states[1:].tolist() == [BAD, 0]
    assert state_map(("40%", "70%"), ("<50", ">=50")).states[1:].tolist() == [0, 1]


@pytest.mark.parametrize(("label", "after"), [("Total", ""), ("", ""), ("Summe", "Mittel,7,\n")])
def test_a_row_of_sums_is_no_case(tmp_path, label, after):
    rows, path = _columns(), tmp_path / "t.csv"
    lines = [f"c{n},{p},{s}\n" for n, (p, s) in enumerate(zip(*rows.values(), strict=True))]
    path.write_text("".join(["id,price,sold\n", *lines]))
    model = netpoly.discover(path, target="sold").model
    path.write_text(f"{path.read_text()}{label},{sum(rows['price']):.2f},\n{after}")
    for use in (netpoly.discover, model.score, model.fit, lambda t: model.predict(t, "sold")):
        with pytest.raises(InputError, match=r"t\.csv:202: this row seems to hold totals"):
            use(path)


def test_chance_sums_in_a_wide_table_of_small_counts_are_cases():
    counts = np.random.default_rng(0).integers(1, 4, (30, 40))
    counts[:4, :3] = [[1], [1], [2], [4]]
    model = netpoly.Network()
    for column in range(40):
        model = model.add(f"q{column}", ["<2.5", ">=2.5"], [0.5, 0.5])
    rows = {f"q{column}": cells.tolist() for column, cells in enumerate(counts.T)}
    assert model.score(rows).log_likelihood == pytest.approx(counts.size * np.log(0.5))


@pytest.mark.parametrize("place", ["Z500000", "XFD1048576", "XFD3"])
def test_a_stray_cell_far_from_a_table(tmp_path, place):
    book = pytest.importorskip("xlsxwriter").Workbook(tmp_path / "t.xlsx")
    sheet = book.add_worksheet()
    for number, row in {0: "ab", 1: "xu", 2: "y", 9000: "yv"}.items():
        sheet.write_row(number, 0, row)
    sheet.write(place, "note")
    book.close()
    table = open_table(tmp_path / "t.xlsx", None)
    assert table.whole()[0]["b"].cells() == ["u", "", "v"]
    assert table.position(2).line == 9001


def test_a_frames_row_is_read_as_its_table_is():
    pandas = pytest.importorskip("pandas")
    model = netpoly.discover(_columns(), target="sold").model
    frame = pandas.DataFrame({"price": ["$701.72", "$1,701.72", "n/a"], "sold": ["YES", "", "no "]})
    rows = [model.infer(evidence=frame.iloc[row]).log_evidence for row in range(3)]
    assert rows == pytest.approx(model.infer_many(frame).log_evidence)


def test_the_command_reads_amounts_in_evidence_and_a_table_after_the_model(tmp_path):
    model, rows, out = tmp_path / "m.bif", tmp_path / "t.csv", tmp_path / "out.csv"
    netpoly.discover(_columns(), target="sold").model.save(model)
    typed, plain = (run_json("infer", model, "-e", f"price={p}") for p in ("$1,701.72", "1701.72"))
    assert typed == plain
    rows.write_text('price\n$701.72\n"$1,701.72"\n')
    run("predict", model, rows, "-q", "sold", "-o", out)
    assert [line.split(",")[0] for line in out.read_text().split()] == ["sold", "yes", "no"]
