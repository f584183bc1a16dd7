"""The parsers of networks, programs, formulas and evidence."""

from __future__ import annotations

import hashlib
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import netpoly
from fuzz.target import EXAMPLES, Seed, Target, example, example_model
from netpoly.cli.evidence_files import read_findings
from netpoly.files import read_text
from netpoly.files.extensions import NETWORK_FORMATS
from netpoly.formats import formulas
from netpoly.formats.boolean import ace, dimacs, nnf, wcnf
from netpoly.formats.edges import read_edges
from netpoly.formats.evidence import read_examples
from netpoly.formats.networks import uai
from netpoly.logic.syntax import plain, reader
from netpoly.logic.syntax.operators import Operators
from netpoly.logic.syntax.tokens import Text
from netpoly.logic.terms import Term

_JAVABAYES = b"""// a comment
network "n" { property "a = b"; }
variable "A" { type discrete[2] { "a" "b c" }; property "position = (1, 2)" ; }
variable B { type discrete [ 2 ] { x, y }; property label = "\\u0041"; }
probability ( "A" ) { default .5 5e-1; }
probability ( "B" "A" ) { /* child slowest */ table 0.1 0.3 0.9 0.7 ; }
"""
_HUGIN = b"""class C { inputs = ();
node A { label = "\\"a\\""; states = ("" ""); subtype = interval; state_values = (0 1 2); }
discrete node B { position = (1 2); states = ("x" "y"); }  % a comment
potential (A) { } potential (B | A) { data = ((1 2) (3 4)); } }
"""
_INTERVALS = b"""variable A { type discrete [ 2 ] { (0, 1.5], [2;inf[ }; }
variable B { type discrete [ 1 ] { b }; }
probability ( A ) { table 1, -1e-7; } probability ( B | A ) { ( (0, 1.5] ) 1; ([2;inf[) 1; }
"""
_NETICA = b"""bnet n { visual V1 { f = font {shape= "A;"; size= 9;}; };
define node Two { states = (a, b); };  // a comment
node A (Two) { probs = (.5, .5); title = "x\\\n  y"; visual V1 { center = (1, 2); }; };
node B { discrete = FALSE; levels = (0, 0, 5, INFINITY); parents = (A); functable = (7, #0); };
node C { numstates = 2; statetitles = (, "c");
  parents = (A); probs = ((1, 0), (@imposs, @imposs)); };
node T { kind = CONSTANT; }; };
"""
_GENIE = b"""<smile><nodes>
<cpt id="A" dynamic="anchor"><state id="a"/><probabilities>1</probabilities></cpt>
<deterministic id="X" dynamic="plate"><state id="x"/><parents>A</parents>
  <resultingstates>x</resultingstates></deterministic></nodes><dynamic numslices="2">
<cpt id="X" order="1"><parents>X</parents><probabilities>1</probabilities></cpt></dynamic></smile>
"""
_UTILITIES = b"""<smile><nodes><decision id="X"><state id="x"/></decision>
<utility id="U"><parents>X</parents><utilities>-2</utilities></utility>
<mau id="M"><parents>U</parents><weights>3</weights></mau></nodes></smile>
"""
_DSC = b"""belief network "n" properties { type a = real; }
node A { name: "a"; type: discrete[2] = {"a", "b"}; position = (1, 2); }
node B { type = discrete[2] { "x", "y" }; }
probability (A) { .5, .5; } probability (B | A) { default: 1, 0; (1) = 0, 1; }
"""
_FOLDED = b"BAYES 2 2 2 2 1 0 2 0 1 2 .3 .7 4 .6 0 0 0"
_PROBLOG = b""":- use_module(library(lists)).
0.3::edge(1,2); 1/5::edge(1,'a b'). t(_)::f(X) :- member(X, [a, "s"|_]), \\+ g. % a comment
P::g :- P is 0x1F / 2.0e3, (0'a > 1 -> true ; fail). /* block */
evidence(g, false). query(edge(_,_)).
"""
_CHOICES = b"? :: a. ?::b; ?::c. 0.5::d :- a, b. d => 4. utility(\\+ c, -1/2).\n"
_CPLINT = b""":- use_module(library(slipcover)).
:- sc.
:- set_sc(depth, 2).
:- begin_in.
pos:0.5 ; neg:0.25 :- circle(A), \\+ inside(A,_).
:- end_in.
output(pos/0). input(circle/1). fold(train, [1]).
begin(model(1)). pos. circle(o1). neg(inside(o1,o1)). end(model(1)).
"""
_PADDING = f"%{' ' * 4096}\n" + "f(0).\n" * 8  # what follows is read as in a large file
_FACTS = (
    b"""e(a,b). 0.5::e(b, 10). 1 :: e(c_1,-2). 2.5e-03::g(1.5). f(007). e(a,b).
evidence(e(a,b),true). 0.2::a; 0.3::b(1) :- e(a,b), \\+ g(1.5), c. d :- a.
"""
    + b"h(x):0.25. h(y, 2) : 1.0. h(z).\n" * 4
)
_MODES = b""":- sc.
:- set_sc(max_iter, 1). :- set_sc(neg_literals, true).
output(p/1). output(r/1). input_cw(q/2). input(s/1).
modeh(*, p(+t)). modeh(1, [p(+t), r(+t)], [p(A), r(A)], [q/2]).
modeb(2, q(+t, -#k)). modeb(*, q(+t, -t)). modeb(*, \\+ s(+t)).
determination(p/1, q/2). determination(p/1, s/1).
lookahead(q(A, B), [s(B)]). banned([p(A)], [q(A, A)]).
begin(model(1)). p(a). neg(p(b)). r(b). q(a, b). s(b). end(model(1)).
"""


def _converted(name: str, path: Path) -> bytes:
    with warnings.catch_warnings(action="ignore", category=netpoly.DataWarning):
        example_model(name).save(path)
    return path.read_bytes()


def _literal_map(path: Path) -> bytes:
    _converted("ring.uai", path.with_suffix(".ac"))
    return path.read_bytes()


def _unsealed(name: str, compiler: str, path: Path, steps: int = 0) -> bytes:
    model: Any = netpoly.load(EXAMPLES / name, compiler=compiler)
    (model.unroll(steps) if steps else model).save(path)
    return path.read_bytes()[: -hashlib.sha256().digest_size]


def _saved_circuit(path: Path) -> None:
    """Put the checksum right, so that changes reach the checks behind it and then the kernels."""
    body = path.read_bytes()
    path.write_bytes(body + hashlib.sha256(body).digest())
    _network(path)


def _network(path: Path) -> None:
    """A network that loads must answer, or refuse the question."""
    model = netpoly.load(path)
    if isinstance(model, netpoly.Network):
        with suppress(netpoly.Error):
            model = model.unroll(3) if model.source.timeline else model
            made = {name: model.states(name)[0] for name in model.decisions}
            model.infer(do=made)
            model.mpe(do=made)
            if made:
                model.decide()


def _plain_facts(path: Path) -> None:
    """The patterns for large files must give the terms that the parser gives."""
    content = f"{_PADDING}{read_text(path)}"
    text, terms = Text(str(path), content), []
    for sentence in reader.sentences(text, Operators(), whole=True):
        is_run = isinstance(sentence, reader.Run)
        facts = list(sentence.sentences()) if isinstance(sentence, reader.Run) else [sentence]
        terms += [(fact.term, fact) for fact in facts if fact.spans is None]
        if is_run:
            _check_heads(sentence, [fact.term for fact in facts])
    for term, fact in terms:
        if not isinstance(fact, reader.Unreadable):
            parsed = reader.parse_term(content[fact.start : fact.end])
            assert repr(term) == repr(parsed), f"{term} is parsed as {parsed}"


def _check_heads(run: reader.Sentence, facts: list[Term]) -> None:
    heads = [f[2] if f[0] == "::" else f[1] if f[0] == ":" else f for f in facts]
    found = {}
    for _, places, own in plain.run_heads(run.text.content, run.start, run.end):
        found.update(zip(places, own, strict=True))
    assert repr([found[place] for place in sorted(found)]) == repr(heads)
    assert len(list(plain.run_rows(run.text.content, run.start, run.end))) == len(facts)


def _decisions(path: Path) -> None:
    """A question about a program that loads may be refused with no place in it."""
    program = netpoly.Program.from_file(path)
    with suppress(netpoly.Error):
        program.abduce("puddle") if program.parsed.abducibles else program.decide()


def _findings(path: Path) -> None:
    garden = example_model("garden.bif")
    read_findings(str(path), garden, garden.source.vocabulary())


def _network_targets() -> dict[str, Target]:
    picnic = partial(_converted, "picnic.xdsl")
    dialects: dict[str, list[Seed]] = {
        "bif": [_JAVABAYES, _INTERVALS],
        "net": [_HUGIN, picnic],
        "oobn": [_HUGIN, picnic],
        "dne": [_NETICA, picnic],
        "xmlbif": [picnic],
        "xdsl": [picnic, example("pump.xdsl"), _GENIE, _UTILITIES],
        "dsc": [_DSC],
        "uai": [example("ring.uai"), _FOLDED],
    }
    suffixes = {module: suffix for suffix, module in NETWORK_FORMATS.items()}
    fever = partial(_converted, "fever.xdsl")
    return {
        module: Target(suffix, _network, (fever, *dialects.get(module, ())))
        for module, suffix in suffixes.items()
    }


MODELS = {
    **_network_targets(),
    "npc": Target(
        ".npc",
        _saved_circuit,
        (
            partial(_unsealed, "fever.xdsl", "ddnnf"),
            partial(_unsealed, "ring.uai", "auto"),
            partial(_unsealed, "damp.pl", "auto"),
            partial(_unsealed, "picnic.xdsl", "auto"),
            partial(_unsealed, "pump.xdsl", "auto"),
            partial(_unsealed, "pump.xdsl", "auto", steps=3),
        ),
    ),
    "evid": Target(
        ".evid",
        lambda path: uai.read_evidence(path, example_model("ring.uai").source.vocabulary()),
        (b"2 0 1 3 0\n", b"1\n1 2 0\n"),
    ),
    "query": Target(
        ".query",
        lambda path: uai.read_query(path, example_model("ring.uai").variables),
        (b"2 0 3\n",),
    ),
    "program": Target(".pl", netpoly.load, (example("damp.pl"), _PROBLOG, _CPLINT)),
    "facts": Target(".pl", _plain_facts, (_FACTS,)),
    "modes": Target(".pl", netpoly.discover, (_MODES,)),
    "edges": Target(".edges", read_edges, (example("customers.edges"), b'from,to\n"A",B\n')),
    "decisions": Target(".pl", _decisions, (example("samples.pl"), example("leak.pl"), _CHOICES)),
    "examples": Target(".ev", read_examples, (b"evidence(a(1),true).\n---\nevidence(\\+b).\n",)),
    "findings": Target(
        ".txt",
        _findings,
        (b"Lawn=wet\nRain = no\n", b'{"Lawn": "wet", "Rain": "no"}'),
    ),
    "cnf": Target(
        ".cnf",
        dimacs.read_cnf,
        (
            example("formula.cnf"),
            b"p cnf 2 1\nc p weight 1 1/3 0\nc p weight -1 5e-1 0\n1 -2 0\n",
            b"p cnf 2 1 1\nc p show 1 0\n1 0\n2 0\nc MUST MULTIPLY BY 2**4\n",
        ),
    ),
    "wcnf": Target(".wcnf", wcnf.read_wcnf, (example("seating.wcnf"), b"h 1 2 0\n0.5 -1 0\n")),
    "formula": Target(".txt", formulas.read_formula, (example("formula.txt"),)),
    "nnf": Target(".nnf", nnf.read_nnf, (b"nnf 5 4 2\nL 1\nL -1\nL 2\nO 1 2 0 1\nA 2 2 3\n",)),
    "ac": Target(".ac", ace.read_ac, (partial(_converted, "ring.uai"),)),
    "lmap": Target(".lmap", lambda path: ace.read_ac(path.with_suffix(".ac")), (_literal_map,)),
}
