"""Pages read back as trees, and models to put on them."""

import html
import random
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, TreeBuilder

import netpoly

MARKUP = ("<b>yes", "</script><script>alert(1)</script>", "\"' onload='x", "]]>&amp;{{ 7*7 }}")
CONTROLS = "a\x00\x1b\u202eb"
CONTROLS_SHOWN = "a\\x00\\x1b\\u202eb"


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, dict(attributes))
        if tag == "meta":
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)


def parse(markup) -> Element:
    reader = _Reader()
    reader.feed(f"<root>{markup}</root>")
    return reader.builder.close()


def page_of(reported, folder, *arguments, **options):
    reported.report(folder / "page.html", *arguments, **options)
    return parse((folder / "page.html").read_text(encoding="utf-8"))


def words(element):
    return " ".join("".join(element.itertext()).split())


def nodes(tree):
    """Return each node of a drawing as its role and the lines of its hint."""
    found = tree.findall(".//*[@data-node]")
    return [(node.get("data-role"), (node.findtext("title") or "").split("\n")) for node in found]


def links(tree):
    return [tuple(map(int, e.get("data-ends").split())) for e in tree.findall(".//*[@data-ends]")]


def cards(tree):
    """Return the role of each named node."""
    return {lines[0]: role for role, lines in nodes(tree)}


def bars(tree):
    """Return the probability of each state, by variable."""
    return {
        name: {state: float(value.split()[0]) for state, _, value in map(_entry, lines) if state}
        for _, (name, *lines) in nodes(tree)
    }


def _entry(line):
    return ("", "", "") if "::" in line else line.partition(": ")


def tables(tree):
    """Return the rows of each table, by the heading of its first column."""
    listed = [[list(map(words, row)) for row in table.iter("tr")] for table in tree.iter("table")]
    return {rows[0][0]: rows[1:] for rows in listed}


def framed(markup):
    return f'<iframe width="1280" height="900" srcdoc="{html.escape(markup)}"></iframe>'


def random_network(size, seed=0):
    rng, network = random.Random(seed), netpoly.Network()
    for number in range(size):
        earlier = network.variables[-6:]
        parents = rng.sample(earlier, min(len(earlier), rng.choice((1, 1, 2))))
        rows = [[p := rng.uniform(0.05, 0.95), 1 - p] for _ in range(2 ** len(parents))]
        network.add(f"Variable{number}", ["yes", "no"], rows if parents else rows[0], parents)
    return network


def awkward_network():
    """Return a chain whose variables and states are named in markup and control characters."""
    network, parents = netpoly.Network(), []
    for name in (*MARKUP, CONTROLS):
        rows = [[0.3, 0.7], [0.6, 0.4]] if parents else [0.2, 0.8]
        network.add(name, [name, "no"], rows, parents)
        parents = [name]
    return network
