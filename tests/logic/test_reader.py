"""Text to terms and clauses, and back."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netpoly import InputError
from netpoly.logic.clauses import Kind
from netpoly.logic.program import read_program
from netpoly.logic.syntax.reader import SEPARATOR, parse_sentences, parse_term
from netpoly.logic.syntax.writer import term_key, term_text
from netpoly.logic.terms import String, compound, detached, list_items, make_list, real, variable

NAMES = st.sampled_from(
    [
        "a",
        "B c",
        "it's",
        "\n",
        "é",
        "[]",
        "-",
        "+",
        "\\+",
        ",",
        ";",
        ":-",
        "is",
        "not",
        "^",
        "|",
        "",
    ]
)
TERMS = st.recursive(
    NAMES
    | st.integers(-3, 3)
    | st.floats(allow_nan=False, allow_infinity=False).map(real)
    | st.builds(String, st.text(max_size=3))
    | st.integers(0, 2).map(variable),
    lambda inner: (
        st.lists(inner, max_size=3).map(make_list)
        | st.builds(compound, NAMES, inner)
        | st.builds(compound, NAMES, inner, inner)
    ),
    max_leaves=8,
)


@given(st.lists(TERMS, min_size=5, max_size=10))
def test_written_terms_read_back(terms):
    for term in map(detached, terms):
        assert parse_term(term_key(term)) == term
        assert parse_term(term_text(term)) == term


@pytest.mark.parametrize(
    ("written", "term"),
    [
        ("a:1/6", (":", "a", ("/", 1, 6))),
        ("1-2-3", ("-", ("-", 1, 2), 3)),
        ("2^3^4", ("^", 2, ("^", 3, 4))),
        ("2*-1", ("*", 2, -1)),
        ("- 1", ("-", 1)),
        ("a:-\\+b", (":-", "a", ("\\+", "b"))),
        ("\\+ (a,b)", ("\\+", (",", "a", "b"))),
        ("7 mod(2)", ("mod", 7, 2)),
        ("f(0x10, 0'a, 1e-13, 'abc', /* x */ *)", ("f", 16, 97, 1e-13, "abc", "*")),
        ("m(+a, -#b)", ("m", ("+", "a"), ("-#", "b"))),
        ("action :- table", (":-", "action", "table")),
        ("[table-1]", make_list([("-", "table", 1)])),
        ("f(action+a, -a, not -b)", ("f", ("+", "action", "a"), ("-", "a"), ("not", ("-", "b")))),
        ("a\\==-1", ("\\==", "a", -1)),
        ("7//-2^-1", ("//", 7, ("^", -2, -1))),
        ("1-.5>+.2", (">", ("-", 1, 0.5), ("+", 0.2))),
        ("a->\\+b", ("->", "a", ("\\+", "b"))),
        ("\\+\\+a", ("\\+", ("\\+", "a"))),
        ("\\+(a,b)", ("\\+", (",", "a", "b"))),
        ("f(--, ++)", ("f", "--", "++")),
        ("f('\\x10FFFF\\', 0'\\x41\\)", ("f", "\U0010ffff", 65)),
        ("f(0.0e-400, 5e-324)", ("f", 0.0, 5e-324)),
    ],
)
def test_syntax(written, term):
    assert parse_term(written) == term


def test_declared_operators_are_not_cut_up():
    text = ":- op(500,yfx,--), op(500,yfx,++), op(450,xfx,..). a--b++1..5."
    assert list(parse_sentences(text))[1].term == ("++", ("--", "a", "b"), ("..", 1, 5))


def test_the_text_in_a_saved_circuit_keeps_its_meaning():
    """Version 1 files hold programs that were read like this when they were saved."""
    (sentence,) = parse_sentences("f(1e-400, 'a\\qb').")
    assert sentence.term == ("f", 0.0, "aqb")


def test_kinds_of_constant_differ():
    assert len({parse_term(f"f({each})") for each in ("2", "2.0", "'2'", '"2"')}) == 4


def test_plain_facts_read_as_the_full_parser_reads_them():
    facts = ["0.5::e(a, -1,2.0)", "neg(e(a,b))", "e(a,1):0.25", "1::e(x_1,1e-3)"]
    fast = list(parse_sentences("".join(f"{fact}.\r\n" for fact in facts)))
    assert all(sentence.spans is None for sentence in fast)
    assert [each.term for each in fast] == [parse_term(f.replace(",", " ,")) for f in facts]
    assert [each.position.line for each in fast] == [1, 2, 3, 4]


def random_ground_clause(rng, mark):
    def atom():
        constants = ["a", "b_1", "\u00e9", "7", "007", "-2", "2.0", "1e-3"][: rng.choice([2, 8])]
        arguments = rng.choice(constants, size=rng.choice([0, 1, 2], p=[0.02, 0.49, 0.49]))
        name = rng.choice(["e", "f1"])
        return f"{name}({rng.choice([',', ', ']).join(arguments)})" if len(arguments) else name

    def head(chances):
        chance = rng.choice(chances)
        return atom() if not chance else f"{atom()}:{chance}" if mark else f"{chance} :: {atom()}"

    if rng.random() < 0.96:
        return head(["", "0.25", "1", "1.0", "0", "2.5e-3"])
    body = ", ".join(rng.choice(["", "\\+", "\\+ "]) + atom() for _ in range(rng.integers(1, 4)))
    return f"{'; '.join(head(['0.25']) for _ in range(rng.integers(1, 4)))} :- {body}"


@pytest.mark.parametrize("seed", range(4))
def test_a_large_file_reads_as_the_full_parser_reads_it(seed):
    rng = np.random.default_rng(seed)
    clauses = [random_ground_clause(rng, seed % 2) for _ in range(600)]
    fast = read_program("".join(f"{clause}.\r\n" for clause in clauses))
    slow = read_program("".join(f"{clause} .\n" for clause in clauses))
    assert len(fast.parts) < len(slow.parts) - 50
    assert fast.dialect is slow.dialect

    def facts(clause):
        written = clause.text.content[clause.start : clause.end]
        return str(clause), clause.heads, clause.annotations, clause.index, written

    for key, predicate in slow.database.predicates.items():
        own = fast.database.predicates[key]
        assert facts(own.entry(len(own.heads) // 2)[2]) == facts(
            predicate.entry(len(own.heads) // 2)[2]
        )
        assert [(*e[:2], e[2].index) for e in own.entries] == [
            (*e[:2], e[2].index) for e in predicate.entries
        ]
    assert list(map(facts, fast.clauses)) == list(map(facts, slow.clauses))


@pytest.mark.parametrize("wrong", ["1.5::e(1)", "2e-0::e(1)", "0.5::e(1,)"])
def test_a_wrong_fact_among_many_is_found_unasked(wrong):
    with pytest.raises(InputError, match=r"x\.pl:701:"):
        read_program("0.5::e(1).\n" * 700 + f"{wrong}.\n0.5::e(2).", "x.pl")


def test_deep_terms_need_no_stack():
    depth = 20_000
    for text in "f(" * depth + "a" + ")" * depth, f"[{','.join(['1'] * depth)}]":
        assert parse_term(text) == parse_term(text)
        assert term_key(parse_term(text)) == text
    assert len(list_items(parse_term(text))) == depth


def test_separators_operators_and_pickling():
    read = parse_sentences(":- op(700, xfx, likes).\n--- one\nX likes f(X).", separators=True)
    _, line, last = (sentence.term for sentence in read)
    assert line == SEPARATOR
    assert pickle.loads(pickle.dumps(last)) == ("likes", variable(0), ("f", variable(0)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.\nb :- c d.", "2:8: syntax error: expected an operator"),
        ("a.\nb(1", "2:4: syntax error: .* the end of the text"),
        ("a.\nb", "2:2: .*full stop"),
        ("a('b).", "1:3: .*quoted atom is never closed"),
        ("a. /* b", "1:4: .*comment is never closed"),
        ("a(\u201cb).", "1:3: .*unexpected character"),
    ],
)
def test_syntax_errors(text, message):
    with pytest.raises(InputError, match=f"x.pl:{message}"):
        list(parse_sentences(text, "x.pl"))


def test_annotations_know_their_places():
    text = ":- sc.\nin([(a:t(_) ; b(X) : 1/4 :- c(X)), % why\n d:p(0.5), e])."
    program = read_program(text)
    first, second, _ = program.theory
    assert [each.kind for each in first.annotations] == [Kind.TUNABLE, Kind.PLAIN]
    assert second.position.line == 3
    spans = [*first.annotation_spans(), *second.annotation_spans()]
    assert [text[start:end] for start, end in spans] == ["t(_)", "1/4", "p(0.5)"]
