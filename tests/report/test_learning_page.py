import numpy as np
import pytest

import netpoly
from netpoly.display.chart import Curve, chart
from tests.report.pages import page_of, parse, tables, words
from tests.support import EXAMPLES, run

FAULTS = EXAMPLES / "faults.pl", EXAMPLES / "faults.ev"


def headings(page):
    return [heading.text for heading in page.iter("h2")]


def test_the_likelihood_curve_is_the_trace(tmp_path):
    fit = netpoly.load(EXAMPLES / "garden.bif").fit(EXAMPLES / "mornings.csv", "em")
    page = page_of(fit, tmp_path)
    svg = page.find(".//svg")
    heights = [float(p.split(",")[1]) for p in svg.find(".//polyline").get("points").split()]
    ticks = [t for t in svg.iter("text") if t.get("text-anchor") == "end"][::-1]
    pixels = [float(tick.get("y")) - 4 for tick in ticks]
    values = [float(tick.text.replace(",", "")) for tick in ticks]
    expected = [step.log_likelihood for step in fit.trace]
    assert np.interp(heights, pixels, values) == pytest.approx(expected, abs=0.05)
    assert f"{fit.log_likelihood:.2f}" in words(page)
    *_, before, learned, _ = tables(page)["Variable"][0]
    frame = fit.to_frame()
    furthest = max(abs(frame["value"] - frame["start"]))
    assert abs(float(learned) - float(before)) == pytest.approx(furthest, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "charts"),
    [
        (["--method", "em"], ["Log-likelihood"]),
        (["--method", "em", "--max-iter", "0"], ["Log-likelihood"]),
        (["--method", "ib"], ["Log-likelihood", "Information"]),
        (["--method", "rib"], ["Log-likelihood", "Information"]),
    ],
)
def test_each_method_shows_the_curves_that_it_measures(tmp_path, options, charts):
    assert run("learn", *FAULTS, *options, "--report", tmp_path / "run.html").exit_code == 0
    page = parse((tmp_path / "run.html").read_text(encoding="utf-8"))
    assert headings(page) == ["Result", *charts, "Parameters"]
    assert len(tables(page)["Clause"]) == 5


def test_mega_examples(tmp_path):
    page = page_of(netpoly.load(EXAMPLES / "damp.pl").fit(), tmp_path)
    assert len(tables(page)["Clause"]) == 3


def test_a_bad_page_name_is_refused_before_learning(tmp_path):
    result = run("learn", *FAULTS, "-o", tmp_path / "l.pl", "--report", tmp_path / "no" / "r.html")
    assert "no such folder" in result.stderr
    assert not (tmp_path / "l.pl").exists()


@pytest.mark.parametrize(
    "values", [[0.0], [-5.0, -5.0], [-1e12, -1e12 + 1e-3], [1e-17, -1e-17], [-np.inf, -3.0, -1.0]]
)
def test_level_and_infinite_curves_stay_in_the_plot(values):
    drawn = chart("", "", "", [Curve("", list(enumerate(values)))])
    bottom, top = drawn.y_ticks[0][0], drawn.y_ticks[-1][0]
    assert all(top <= y <= bottom for _, y in drawn.curves[0].points)
    assert len({label for _, label in drawn.y_ticks}) == len(drawn.y_ticks) > 1
