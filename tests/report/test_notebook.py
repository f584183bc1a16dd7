import netpoly
from tests.report.pages import cards, parse, random_network, tables, words
from tests.support import EXAMPLES

GARDEN = netpoly.load(EXAMPLES / "garden.bif")


def shown(value):
    return parse(value._repr_html_())


def test_a_network_is_drawn_and_a_program_listed():
    assert tuple(cards(shown(GARDEN))) == GARDEN.variables
    assert "30 of 400 variables" in words(shown(random_network(400)))
    assert "0 variables" in words(shown(netpoly.Network()))
    program = netpoly.Program("t(_)::a. b :- a.")  # it could not be compiled
    assert tables(shown(program)) == {"clause": [["t(_)::a."], ["b :- a."]]}


def test_a_posterior_has_its_numbers_and_bars():
    cell = shown(GARDEN.infer("Rain", {"Lawn": "wet"}))
    assert tables(cell)["variable"] == [["Rain", "yes", "0.569774"], ["Rain", "no", "0.430226"]]
    assert "width:57%" in cell.find(".//td/span/span").get("style")
    assert "log_evidence -0.603873" in words(cell)


def test_an_explanation_says_whether_it_is_exact():
    assert "exact yes" in words(shown(GARDEN.mpe({"Lawn": "wet"})))


def test_long_and_wide_results_say_what_is_left_out():
    cell = shown(random_network(30).sample(1000))
    assert len(tables(cell)["Variable0"]) == 40
    assert "and 960 more rows and 6 more columns" in words(cell)
