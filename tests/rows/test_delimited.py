import csv
import gzip
import io
import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netpoly import Error, InputError, LimitExceeded, costs, files, limits
from netpoly.rows import open_table
from tests.rows.models import ATOMS, CLINIC, decoded, lowered_for

CLEAN = "Flu,Fever,Dose\nyes,high,1\n,none,2.5\nno,,2\n"
MEANING = [
    {"Flu": "yes", "Fever": "high", "Dose": "1"},
    {"Fever": "none", "Dose": "2.5"},
    {"Flu": "no", "Dose": "2"},
]


@pytest.fixture(params=["csv", "arrow", "small blocks"])
def saved(request, tmp_path, monkeypatch):
    """Saves a text, to be read by each of the ways that a block can take."""
    if request.param != "csv":
        monkeypatch.setattr(costs, "CHARACTERS_WORTH_ARROW", 0)
    if request.param == "small blocks":
        monkeypatch.setattr(files, "_BLOCK_BYTES", 17)

    def save(text, encoding="utf-8", name="t.csv"):
        content = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("2.5", "2,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", "\n \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("Dose,", "Dose"),
        CLEAN.replace("Dose", "Dose,"),
        CLEAN.rstrip(),
        CLEAN.upper(),
        CLEAN + "\n\n",
        CLEAN + ",,\n,,\n,,\n",
        CLEAN.replace("\n", ",,\n") + ",,,,\n\n,,,,checked by Ann\n",
        CLEAN.replace("\n", ",\n") + ',,,"a note,\non two lines"\n,,,\n',
        "Flu study, 2024\n\n" + CLEAN,
        "Flu,,\n,,\n" + CLEAN,
        "# Flu Fever Dose\nsep=,\n" + CLEAN,
        'The "Flu study\n' + CLEAN,
        f"```csv\n{CLEAN}```\n",
        ",Flu,Fever,Dose\n0,yes,high,1.0\n1,,none,2.5\n2,no,,2.0\n",
        '"","Flu","Fever","Dose"\n"1","yes","high",1\n"2",NA,"none",2.5\n"3","no",NA,2\n',
        '"Flu" "Fever" "Dose"\n"1" "yes" "high" 1\n"2" NA "none" 2.5\n"3" "no" NA 2\n',
        'note,Flu,Fever,Dose\n"a,\nb",yes,high,1\n5" tall,?,none,2.5\n"""", "no", "", 2\n',
    ],
)
def test_tables_as_people_save_them(saved, text):
    assert decoded(saved(text)) == MEANING


@pytest.mark.parametrize(
    ("name", "state", "encoding"),
    [
        ("Âge", "âgé", "cp1252"),
        ("Âge", "âgé", "utf-8-sig"),
        ("Âge", "âgé", "utf-16"),
        ("Ból", "średni", "cp1250"),
        ("Жар", "да", "cp1251"),
        ("חום", "כן", "cp1255"),
        ("発熱", "あり", "cp932"),
        ("Age", "âgé", "cp1252"),
    ],
)
def test_encodings(saved, name, state, encoding):
    path = saved(f"id,{name}\n" + "0,x\n" * 30 + f"1,{state}\n", encoding, "t.csv.gz")
    with files.using_charset(encoding):
        assert decoded(path, {name: ("x", state)}) == [{name: "x"}] * 30 + [{name: state}]


def test_a_lone_accent_is_western(saved):
    with pytest.warns(UserWarning, match="Windows-1252"):
        assert decoded(saved("A\nØ\n", "cp1252"), {"A": ("x", "Ø")}) == [{"A": "Ø"}]


@pytest.mark.parametrize(
    ("text", "observed"),
    [
        ("Flu,Fever\nyes,\n,\n", [1, 0]),
        ("Flu,Fever\n,\n,\n", [0, 0]),
        ("Flu,Fever\n,\nyes,high\nno,mild\nno,mild\nno,mild\n,\n,\n", [0, 2, 2, 2, 2, 0, 0]),
        ('Flu\nyes\n\n""\nno\n\n', [1, 0, 0, 1]),
        ("Flu,Fever\n", []),
    ],
)
def test_a_case_with_nothing_observed_keeps_its_place(saved, text, observed):
    assert [len(row) for row in decoded(saved(text))] == observed


def test_atoms_need_no_quotes(saved):
    path = saved('id,edge(a,b),"edge(b, c)",EDGE(C,D),Alarm\n7,TRUE,0,yes,\n')
    assert decoded(path, ATOMS) == [
        {"edge(a,b)": "true", "edge(b,c)": "false", "edge(c,d)": "true"}
    ]


def test_numbered_variables_are_not_confused_with_their_states(saved):
    numbered = dict.fromkeys("012", ("0", "1"))
    rows = decoded(saved(",0,1\n0,0,1\n1,1,0\n2,0,1\n"), numbered)
    assert [row["0"] for row in rows] == ["0", "1", "0"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n" + CLEAN + "\nno,hihg,1\n", r"t.csv:7: 'Fever' has no state 'hihg'.*mean 'high'"),
        (CLEAN + "no,mild,3\nmaybe,,\n", r"t.csv:5: 'Dose' has no state '3'"),
        ('Flu,note\nno,"a\nb"\nnein,c\n', r"t.csv:4: 'Flu'"),
        (CLEAN + "no,mild\n", r"t.csv:5: the header has 3 columns, and this row has 2"),
        ("Flu,Fever\nyes,high,no\n", r"t.csv:2: the header has 2 columns, and this row has 3"),
        (CLEAN + 'no,mild,"1\nno,mild,1\n', r"t.csv:5: a quote is never closed"),
        (CLEAN + "no,None,1\n", r"t.csv:5: .*leave the cell empty"),
        (CLEAN.replace("Fever", "Fevre"), r"t.csv:1: .*'Fevre'.*did you mean 'Fever'"),
        (CLEAN.replace("Fever", "Fever (level)"), r"did you mean 'Fever'"),
        (CLEAN.replace("Flu", "Ful"), r"did you mean 'Flu'"),
        ("Flu,Feverr\nyes,\n", r"did you mean 'Fever'"),
        (CLEAN.replace("Dose", "FLU"), r"columns 1 and 3 are both 'Flu'"),
        (CLEAN.partition("\n")[2], r"t.csv:1: no header names a variable"),
        ("\n", r"t.csv: the table is empty"),
    ],
)
def test_faults_have_a_line_and_a_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        decoded(saved(text))


@pytest.mark.parametrize("header", ["egde(a)", "edge.a.b."])
def test_a_misspelt_predicate_is_refused(saved, header):
    with pytest.raises(InputError, match="did you mean 'edge"):
        decoded(saved(f"alarm,{header}\n1,1\n"), ATOMS)


def test_other_columns_are_ignored_even_if_a_little_like_a_hidden_variable(saved):
    table = open_table(saved("id,Flu,Date,\n1,yes,May,\n"), CLINIC)
    assert (table.names, table.ignored) == (("Flu",), ("id", "Date"))


def test_a_row_is_found_again_by_its_number(saved):
    table = open_table(saved("title\n" + CLEAN.replace("\n", "\n\n")), CLINIC)
    assert [table.position(row).line for row in range(3)] == [4, 6, 8]


def test_an_endless_row_is_over_the_limit(saved, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 1000)
    with pytest.raises(LimitExceeded, match="limit of 1000"):
        decoded(saved(CLEAN + "x" * 5000))


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=[CLEAN], daemon=True).start()
    table = open_table(tmp_path / "pipe", CLINIC)
    assert len(table.read(lowered_for(table)).evidence) == 3
    with pytest.raises(InputError, match="not a pipe"):
        table.census()


AWKWARD = {"a": ("x", 'say "hi"', "two\nlines", "p,q"), "b": ("1", ";", "é")}


@given(
    rows=st.lists(st.tuples(st.sampled_from(AWKWARD["a"]), st.sampled_from(("", *AWKWARD["b"])))),
    separator=st.sampled_from(",;\t"),
    block=st.integers(8, 80),
)
def test_blocks_may_end_anywhere(tmp_path_factory, rows, separator, block):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("a", "b"), *rows])
    path = tmp_path_factory.mktemp("blocks") / "t.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK_BYTES", block)
        patch.setattr(costs, "CHARACTERS_WORTH_ARROW", 0)
        assert [(row["a"], row.get("b", "")) for row in decoded(path, AWKWARD)] == rows


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.binary(max_size=3)), max_size=4))
@pytest.mark.filterwarnings("ignore::netpoly.DataWarning")
def test_a_mutated_table_is_read_or_refused_with_a_place(tmp_path_factory, edits):
    content = bytearray(CLEAN.encode())
    for place, inserted in edits:
        content[place : place + 1] = inserted
    path = tmp_path_factory.mktemp("mutated") / "t.csv"
    path.write_bytes(content)
    try:
        assert len(decoded(path)) <= len(content.splitlines())
    except Error as error:
        assert error.position.file == str(path)
