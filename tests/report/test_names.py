"""Users' text stays text, and no display reaches outside itself."""

import re

import pytest

import netpoly
from tests.report.pages import CONTROLS, CONTROLS_SHOWN, MARKUP, awkward_network, parse, words

NAMES = (*MARKUP, CONTROLS)
NETWORK = awkward_network()
EVIDENCE = {MARKUP[1]: MARKUP[1], CONTROLS: CONTROLS}
ROWS = [{name: name for name in NAMES}, dict.fromkeys(NAMES, "no")]
PROGRAM = netpoly.Program(
    "t(0.5)::'<b>yes'. 0.5::'</script>' :- '<b>yes'. query('</script>').", name="<i>.pl"
)

PAGES = {
    "network": lambda path: NETWORK.report(path, MARKUP[0], EVIDENCE, title=MARKUP[1]),
    "circuit": lambda path: NETWORK.report(path, None, EVIDENCE, circuit=True),
    "learning": lambda path: NETWORK.fit(ROWS).report(path, title=MARKUP[1]),
    "program": lambda path: PROGRAM.report(path),
    "program circuit": lambda path: PROGRAM.report(path, circuit=True),
    "program learning": lambda path: PROGRAM.fit([{"'<b>yes'": "true"}]).report(path),
}
CELLS = {
    "network": lambda: NETWORK,
    "posterior": lambda: NETWORK.infer(),
    "joint": lambda: NETWORK.joint(NAMES),
    "explanation": lambda: NETWORK.mpe(),
    "influence": lambda: NETWORK.influence((), ROWS[0]),
    "sensitivity": lambda: NETWORK.sensitivity({CONTROLS: CONTROLS}),
    "samples": lambda: NETWORK.sample(3),
    "explanations": lambda: NETWORK.mpe_many(ROWS),
    "posteriors": lambda: NETWORK.infer_many(ROWS, NAMES),
    "program": lambda: PROGRAM,
    "program fit": lambda: PROGRAM.fit([{"'<b>yes'": "true"}]),
}


def check(markup, kind, scripts):
    tree = parse(markup)
    for name in ["<b>yes"] if kind.startswith("program") else [*MARKUP, CONTROLS_SHOWN]:
        assert name in words(tree)
    assert not tree.findall(".//b")
    assert len(tree.findall(".//script")) == scripts
    assert markup.replace("\n", "").isprintable()
    assert not re.search(r"https?:|url\(|@import", markup)
    for element in tree.iter():
        assert not {"src", "href", "id", "onload"} & set(element.keys())
    return tree


@pytest.mark.parametrize("kind", PAGES)
def test_pages(tmp_path, kind):
    PAGES[kind](tmp_path / "page.html")
    check((tmp_path / "page.html").read_text(encoding="utf-8"), kind, scripts=1)


@pytest.mark.parametrize("kind", CELLS)
def test_notebook_cells(kind):
    tree = check(CELLS[kind]()._repr_html_(), kind, scripts=0)
    assert not tree.findall(".//style")
