"""The drawing alone: in a notebook, as SVG, and as DOT that Graphviz reads."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import netpoly
from tests.networks.test_editing import picnic
from tests.report.pages import (
    CONTROLS_SHOWN,
    MARKUP,
    awkward_network,
    bars,
    cards,
    links,
    page_of,
    parse,
    random_network,
    words,
)
from tests.support import EXAMPLES, run

GARDEN = EXAMPLES / "garden.bif"
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="there is no dot on PATH")


def texts(svg):
    return [(each.text or "").strip() for each in ElementTree.fromstring(svg).findall(".//{*}text")]


def rendered(dot):
    done = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


def test_a_notebook_and_an_svg_file_show_the_posteriors(tmp_path):
    garden = netpoly.load(GARDEN)
    assert run("report", GARDEN, "-e", "Lawn=wet", "-o", tmp_path / "g.svg").exit_code == 0
    svg = (tmp_path / "g.svg").read_text(encoding="utf-8")
    assert ElementTree.fromstring(svg).tag == "{http://www.w3.org/2000/svg}svg"
    for markup in (svg, garden.draw(evidence={"Lawn": "wet"})._repr_html_()):
        assert cards(parse(markup))["Lawn"] == "observed"
        for name, posterior in garden.infer(evidence={"Lawn": "wet"}).items():
            assert bars(parse(markup))[name] == pytest.approx(posterior, rel=1e-5)


def test_display_names_are_drawn_and_may_be_given():
    picture = netpoly.load(EXAMPLES / "fever.xdsl").draw(do={"Common cold": "yes"})
    assert "Common cold" in texts(picture.svg)
    assert "Cold" not in texts(picture.svg)
    assert cards(parse(picture.svg))["Cold"] == "forced"
    assert "<b>Common cold</b>" in picture.dot


def test_dot_has_the_whole_of_a_large_model_and_svg_says_what_it_lacks():
    network = random_network(300)
    picture = network.draw("Variable7")
    network.add("Later", ["yes"], [1], [])
    assert picture.dot.count(" -> ") == len(network.edges)
    assert "Later" not in picture.dot
    assert "30 of 300 variables" in words(parse(picture.svg))
    assert "9 of 301 variables" in network.draw(max_nodes=9).dot


def test_names_stay_text_in_svg():
    picture = awkward_network().draw(title=MARKUP[1])
    root = ElementTree.fromstring(picture.svg)
    assert {each.tag.partition("}")[2] for each in root.iter()} == {
        *("svg", "title", "rect", "g", "path", "text")
    }
    for name in (*MARKUP, CONTROLS_SHOWN):
        assert name in words(root)


@needs_graphviz
def test_names_stay_text_in_dot():
    network, names = (
        awkward_network(),
        ["\\N", "ends in \\", "a]", '" -> "b', "&#93;", "雨", "node"],
    )
    for name in names:
        network.add(name, ["yes", "no"], [[1, 0], [0, 1]], MARKUP[0])
    svg = rendered(network.draw(evidence={"a]": "yes"}, title='"}\\').dot)
    assert {*MARKUP, CONTROLS_SHOWN, *names} <= set(texts(svg))
    assert (svg.count(b'class="node"'), svg.count(b'class="edge"')) == (12, 11)


@needs_graphviz
def test_graphviz_reads_rules_and_potentials():
    program = netpoly.Program("0.5::a. 0.5::b. 0.25::c :- a, \\+ b.")
    assert {"0.25", "0.062"} <= set(texts(rendered(program.draw("c").dot)))
    assert b'class="edge"' in rendered(netpoly.load(EXAMPLES / "ring.uai").draw().dot)


def test_a_picture_is_saved_only_under_its_own_extensions(tmp_path):
    with pytest.raises(netpoly.InputError, match=r"\.svg or \.dot"):
        netpoly.load(GARDEN).draw().save(tmp_path / "garden.bif")
    assert run("report", GARDEN, "--circuit", "-o", tmp_path / "c.svg").exit_code == 2


def test_decisions_and_utilities_have_shapes_of_their_own(tmp_path):
    network = picnic()
    page = page_of(network, tmp_path, "Weather", {"Place": "park", "Forecast": "foul"})
    assert cards(page)["Place"] == "forced"
    assert "expected 0.780488" in words(page)  # (0.14 * 10 - 0.27 * 4) / 0.41
    assert "This page is still" in words(page)
    cell = parse(network._repr_html_())
    assert [len(cell.findall(f".//{path}")) for path in ("polygon", "rect[@rx='0']")] == [1, 1]
    assert len(cell.findall(".//path[@stroke-dasharray]")) == 1
    assert "shape=hexagon" in network.draw(evidence={"Place": "hall"}).dot


def test_a_dynamic_network_is_drawn_for_one_step_or_unrolled(tmp_path):
    pump, page = EXAMPLES / "pump.xdsl", tmp_path / "pump.svg"
    assert set(cards(parse(netpoly.load(pump)._repr_html_()))) == {
        *("Make", "Pump", "Noise", "Pump[t-1]")
    }
    assert "--steps" in run("report", pump, "-o", page).stderr
    assert run("report", pump, "--steps", 2, "-e", "Noise[1]=loud", "-o", page).exit_code == 0
    assert cards(parse(page.read_text(encoding="utf-8")))["Noise[1]"] == "observed"


@pytest.mark.parametrize("evidence", [{}, {"Ask": "yes"}, {"Weather": "wet"}])
def test_open_decisions_follow_the_best_policy(tmp_path, evidence):
    network = netpoly.load(EXAMPLES / "picnic.xdsl")
    page = page_of(network, tmp_path, evidence=evidence)
    shown = [float(words(t).split()[1]) for t in page.iter("text") if "expected" in words(t)]
    assert sum(shown) == pytest.approx(network.decide(evidence).expected_utility, rel=1e-5)
    assert "under the best policy" in words(page)
    assert len(links(page)) == len(network.edges)


def test_a_decision_of_a_program_is_set_by_evidence_or_chosen(tmp_path):
    program = netpoly.Program("?::go. 0.5::win :- go. 0.9::glad :- win. utility(win, 10).")
    page = page_of(program, tmp_path, "win", {"go": True, "glad": False})
    assert bars(page)["win"]["true"] == pytest.approx(0.05 / 0.55, rel=1e-5)
    assert "This page is still" in words(page)
    assert bars(page_of(program, tmp_path, "win"))["win"]["true"] == 0.5  # since going is best
