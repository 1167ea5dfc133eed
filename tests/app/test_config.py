import re
from pathlib import Path

import pytest

from foldchat.app.config import Config, ConfigFile, ModelSettings
from foldchat.app.errors import FoldchatError
from foldchat.folding.planning import manual
from foldchat.folding.policy import RETIRED
from tests.support.core import configure, say

DOCS = (Path(__file__).parents[2] / "docs/config.md").read_text(encoding="utf-8")


def read(tmp_path, data):
    path = tmp_path / "config.toml"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return ConfigFile(path)


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = 'system = """请简短\n回答"""\n\n[folding]\ncool_down = 3\n'
    windows = read(tmp_path, "\ufeff" + text.replace("\n", "\r\n")).config
    assert windows == read(tmp_path, text).config
    assert (windows.system, windows.folding) == ("请简短\n回答", {"cool_down": 3})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nmodel = openai", "line 2"),
        ('modle = "x"', "is `model` meant"),
        ('Model = "x"', "is `model` meant"),
        ('window = "big"', "`window`"),
        ("window = 5", ">= 256"),
        ('preset = "fast"', "balanced"),
        ("folding = 3", "`folding`"),
        ('notes = "no"', "`notes`"),
        ("[folding]\ntrigger = 2", "`trigger`"),
        ('[folding]\nmodel = "x"', "wrong table"),
        ("[models.m]\ninput_price = 1", "go together"),
        ('[providers.work]\nbase_url = "localhost"', "providers.work"),
        ('api_key = "sk-SECRET"', "no setting `api_key`"),
        ('[providers.openai]\nkey_env = "sk-SECRET"', "never the key itself"),
        ('model = "x"'.encode("utf-16"), "UTF-8"),
    ],
)
def test_an_error_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(FoldchatError, match=r"config\.toml") as caught:
        read(tmp_path, text)
    assert cause in str(caught.value) and "SECRET" not in str(caught.value)


def test_retired_settings_are_named_and_the_rest_holds(tmp_path):
    text = 'notes = false\nembedding_model = "e"\n[folding]\nbill_limit = 2\nfold_to = 900\n'
    file = read(tmp_path, text)
    assert file.config == Config(folding={"notes": False, "fold_to": 900})
    assert file.notice == (
        f"{file.path} holds retired settings: `notes` is read as `[folding] notes` (move it "
        "there); `embedding_model` is dropped (remove it); `bill_limit` is dropped (use "
        "`patience`)."
    )
    assert file.path.read_text() == text
    assert read(tmp_path, "notes = false\n[folding]\nnotes = true").config.folding["notes"]
    assert not read(tmp_path, "[folding]\nnotes = false").notice


def test_saving_keeps_comments_tables_and_a_symlink(tmp_path):
    real = read(tmp_path, '# mine\nbase_url = "http://old/v1"\n[folding]\ncool_down = 3\n').path
    (tmp_path / "link.toml").symlink_to(real)
    ConfigFile(tmp_path / "link.toml").save(model="ollama/qwen3", base_url=None)
    assert ConfigFile(real).config == Config(model="ollama/qwen3", folding={"cool_down": 3})
    assert real.read_text().startswith("# mine")


@pytest.mark.parametrize("name", ["test/v1.5", "test"])
@pytest.mark.parametrize(
    "tables", ["", '[models."v1.5"]\nmax_output = 9\n[keys]\n[models.""]\nmax_output = 9']
)
async def test_a_saved_window_joins_the_models_other_settings(
    open_session, server, home, name, tables
):
    configure(home, server, tables)
    session = open_session(model=name)
    for window in (4_000, 5_000):
        session.services.settings.save("models", session.model.name, window=window)
        assert session.model.window == (window, "your setting")
    assert session.model.limits.max_output == (9 if tables else 8_192)


async def test_a_reload_reaches_the_next_request_and_keeps_the_window(open_session, server, home):
    session = open_session()
    await session.services.describe(session.model)
    shown = session.request(None)
    assert not session.services.settings.reload() and session.is_current(shown)
    configure(home, server, "max_output = 77", "free = true\nextra_body.seed = 1")
    assert session.services.settings.reload() and not session.is_current(shown)
    assert session.model.window == (128_000, "server")
    await say(session, "Hello")
    assert (server.requests[0].json["max_tokens"], server.requests[0].json["seed"]) == (77, 1)


async def test_a_typo_in_a_running_app_is_told_once_and_changes_nothing(open_session, home):
    session = open_session()
    (home / "config.toml").write_text("model = ")
    with pytest.raises(FoldchatError):
        session.services.settings.reload()
    assert not session.services.settings.reload()
    assert (await say(session, "Hello")).text == "ok"


async def test_a_flag_outranks_the_chat_which_outranks_the_config(open_session, server, home):
    def chosen(session):
        return session.model.name, session.preset

    def choose(session):
        session.do(manual.configure("model", "test/own"))
        session.do(manual.configure("preset", "eager"))

    configure(home, server, 'preset = "Careful"')
    session = open_session()
    assert chosen(session) == ("test/test-model", "careful")
    choose(session)
    assert chosen(open_session()) == ("test/own", "eager")
    session = open_session(model="test/flag", preset="full")
    assert chosen(session) == ("test/flag", "full")
    choose(session)
    assert chosen(session) == ("test/own", "eager")


async def test_the_most_particular_window_wins(open_session, server, home):
    configure(home, server, 'window = 1000\n[models."test/test-model"]\nwindow = 2000')
    flags = [{"model": "test/other"}, {}, {"window": 3_000}]
    assert [open_session(**each).model.window[0] for each in flags] == [1_000, 2_000, 3_000]


def test_the_manual_has_every_setting_and_its_example_is_valid(tmp_path):
    for name in (*Config.__struct_fields__, *ModelSettings.__struct_fields__):
        assert re.search(rf"`\[?{name}\b", DOCS), name
    assert read(tmp_path, re.search(r"```toml\n(.*?)```", DOCS, re.S)[1]).config.models
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")
    assert [name for name in RETIRED if f"`{name}`" not in changelog] == []
