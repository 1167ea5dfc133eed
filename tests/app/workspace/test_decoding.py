import io

import pytest

from foldchat.app.workspace.attaching.files import gather
from foldchat.app.workspace.disk.places import locate
from foldchat.app.workspace.disk.reading import read_piped
from foldchat.app.workspace.disk.text_file import load

UTF_8 = [
    *("", "a", "x=1\n", "é", "→", "€5", "°C", "½", "“x”", "—", "±×÷", "✓ ✓ ✓ ✗\n", "日本", "👍"),
    *("~{ab~}", "+/v8 hi", "a\x07\x08b", "\x1b[1m\x1b[0m", "# coding: latin-1\nx = 'é'\n"),
]
SAVED = [
    ("class A {}\n", "utf-8-sig"),
    ("class A {} // é\n", "utf-16"),
    ("class A {}\n", "utf-32"),
    ("// naïve café\n", "cp1252"),
    ("print('Le “café” coûte 2 €, merci')\n", "cp1252"),
    ("# Проверка размера файла\nx = 1\n", "cp1251"),
    ("// 读取配置文件\nint x;\n", "gbk"),
    ("\ufeffclass A {} // é\n", "utf-16-be"),
    ("\ufeffclass A {}\n", "utf-32-be"),
    ("// Größe der Datei prüfen\nint x;\n", "cp1252"),
    ("# 日本語のコメントです\nx = 1\n", "shift_jis"),
    ("# 这是一个测试文件，用来检查\n", "gbk"),
    ("# 한국어 주석입니다\n", "cp949"),
]


@pytest.mark.parametrize(("text", "encoding"), [*((text, "utf-8") for text in UTF_8), *SAVED])
def test_files_and_pipes_come_through_unchanged(tmp_path, text, encoding):
    data = text.replace("\n", "\r\n").encode(encoding)
    (tmp_path / "a.txt").write_bytes(data)
    notes = []
    attached = gather("@a.txt", tmp_path, notes.append)[0].text
    file = load(locate("a.txt", tmp_path))
    assert attached == read_piped(io.BytesIO(data), notes.append) == file.text
    assert attached == text.removeprefix("\ufeff")
    assert file.encoded(file.raw) == data
    assert ["which is a guess" in note for note in notes] == [True] * 2 * ("utf" not in encoding)


@pytest.mark.parametrize(("text", "encoding"), [("a", "utf-8"), ("# it’s “fine”", "cp1252")])
def test_of_encodings_that_read_alike_an_edit_takes_the_likelier(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert load(locate("a.txt", tmp_path)).encoded("é") == "é".encode(encoding)


def test_a_folder_names_what_it_leaves_out(tmp_path):
    (tmp_path / "d/build").mkdir(parents=True)
    files = {"a.py": b"x", "b.bin": b"\0\1", "c.png": b"", "e.log": b"x" * 2_000_001}
    for name, data in (files | {"build/f.py": b"x", "../.gitignore": b"build/"}).items():
        (tmp_path / "d" / name).write_bytes(data)
    (tmp_path / "d/link").symlink_to("a.py")
    notes = []
    assert [each.name for each in gather("@d", tmp_path, notes.append)] == ["d/a.py"]
    assert notes == [
        "@d leaves out d/b.bin (binary); d/build/ (ignored by git); "
        "d/c.png (an image is attached only by name); d/e.log (over 2 MB); "
        "d/link (a link or special file)."
    ]


@pytest.mark.parametrize("path", ["types/index.d.ts", "acme/ui/theme.css", "a/b", "Makefile"])
def test_a_path_that_attaches_nothing_is_told_and_sent_as_text(tmp_path, path):
    (tmp_path / "types").mkdir()
    notes = []
    assert gather(f'@ann, see @{path}. @app.route("/x")', tmp_path, notes.append) == []
    assert notes == [f"@{path} is no file here, so it attaches nothing and stays text."]
