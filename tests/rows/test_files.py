import gzip
import os
import signal
import stat
import subprocess
import sys
import threading

import pytest

import netpoly
from netpoly import DataWarning, InputError, LimitExceeded, files, limits

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")

SHORT = ["0.5::é.", "a\n°C\n", "x\n€5\n", "naïve", "Å\nø\n", "% it’s “ok”\n", "Fièvre,Âge\r\nà,é"]  # noqa: RUF001


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", SHORT)
def test_short_texts_are_decoded(tmp_path, text, encoding):
    (tmp_path / "f").write_bytes(text.encode(encoding))
    assert files.read_text(tmp_path / "f") == text


@pytest.mark.parametrize(
    "text", [*SHORT, "a,b\nx,café", "A\nØ\n", "µg/l", "£5\n", "Größe", "São\n"]
)
@pytest.mark.parametrize("lines", [0, 20_000])
def test_other_text_is_western_and_says_so(tmp_path, text, lines):
    text = "variable x { yes, no }\n" * lines + text
    (tmp_path / "f").write_bytes(text.encode("cp1252"))
    with pytest.warns(DataWarning, match="f: not Unicode, so read as Windows-1252.*--charset"):
        assert files.read_text(tmp_path / "f") == text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("line", "charset"),
    [
        ("variable Ból { średni, słaby }", "cp1250"),
        ("variable Ateş { yüksek, düşük }", "cp1254"),
        ("variable Температура { высокая, низкая }", "koi8-r"),
        ("variable 発熱 { あり, なし }", "cp932"),
        ("variable 发烧 { 严重, 没有 }", "gbk"),
    ],
)
def test_a_named_charset_is_for_text_that_is_not_unicode(tmp_path, line, charset):
    text = "variable x { yes, no }\n" * 20_000 + line + "\n"
    for encoding in (charset, "utf-8", "utf-16", "utf-16-le"):
        (tmp_path / "f").write_bytes(text.encode(encoding))
        with files.using_charset(charset):
            assert files.read_text(tmp_path / "f") == text


def test_a_byte_that_the_charset_lacks_has_its_line(tmp_path):
    (tmp_path / "f").write_bytes(b"first\nna\xefve \x81\n")
    with files.using_charset("cp1252"), pytest.raises(InputError, match=r"f:2: .* not in cp1252"):
        files.read_text(tmp_path / "f")


def test_ascii_needs_no_detector(tmp_path):
    (tmp_path / "f").write_text("plain")
    code = "import sys, netpoly.files as f; f.read_text('f'); sys.exit('chardet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def test_bad_files_name_their_cause(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"text" * 100)[:-10])
    (tmp_path / "binary").write_bytes(bytes(range(256)) * 4)
    (tmp_path / "odd").write_bytes("one\ntwo\n".encode("utf-16")[:-1])
    causes = {"cut.gz": "ended before", "binary": "not a text", "odd": "damaged", "no": "No such"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            files.read_text(tmp_path / name)


def test_size_is_limited_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    files.write_text(tmp_path / "f.gz", "a" * 1000)
    assert len(files.read_text(tmp_path / "f.gz")) == 1000
    files.write_text(tmp_path / "f.gz", "a" * 1001)
    with pytest.raises(LimitExceeded, match="limit of 1000"):
        files.read_text(tmp_path / "f.gz")


@posix
def test_replacing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to("target")
    with files.replacing(link) as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
        temporary.write_text("new")
    assert link.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o640)


@posix
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    files.write_text(pipe, "through")
    reader.join(10)
    assert received == ["through"]
    assert pipe.is_fifo()


def test_unwritable_places_name_their_cause(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        files.write_text(tmp_path, "")
    with pytest.raises(InputError, match="No such file"):
        files.write_text(tmp_path / "absent" / "f", "")
    files.write_text(tmp_path / ("n" * 250), "a name near the longest allowed")


def python_in(folder, *lines):
    code = "\n".join(["import os, resource, signal", "from netpoly import files", *lines])
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


@posix
def test_a_full_disk_leaves_the_earlier_file(tmp_path):
    (tmp_path / "f").write_text("old")
    child = python_in(
        tmp_path,
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))",
        "files.write_text('f', 'x' * 5000)",
    )
    assert "f: cannot write the file: File too large" in child.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]


@posix
def test_a_kill_leaves_the_earlier_file(tmp_path):
    (tmp_path / "f").write_text("old")
    child = python_in(
        tmp_path,
        "with files.writing('f') as file:",
        "    file.write(b'new'); file.flush(); os.kill(os.getpid(), signal.SIGKILL)",
    )
    assert child.returncode == -signal.SIGKILL
    assert (tmp_path / "f").read_text() == "old"


def test_what_joining_files_leaves_is_dropped(tmp_path):
    (tmp_path / "f").write_bytes("\ufeffa.\r\n\ufeffb.\r\n\x1a".encode())
    assert files.read_text(tmp_path / "f") == "a.\r\nb.\r\n"


@pytest.mark.parametrize(
    ("path", "cause"),
    [("x" * 300, "too long"), ("a\0", "null"), ("Rain,Lawn\n" + "yes,wet\n" * 50, "its content")],
)
def test_a_text_that_can_be_no_path_is_refused(path, cause):
    model = netpoly.Program("0.5::a.")
    for use in (netpoly.load, netpoly.discover, model.infer_many, model.fit, model.save):
        with pytest.raises(InputError, match=cause):
            use(path)
