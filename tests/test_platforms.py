"""What is written for Windows and for isolated installs, as far as Linux can try it."""

import nturl2path
import sqlite3
import sysconfig
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

import logbridge
from logbridge.api import view
from logbridge.codecs.mlflow.addresses import folder_path, sqlite_path
from logbridge.codecs.sqlite import sqlite_file_uri
from logbridge.knowledge import shell
from logbridge.writers.placement import fitted

SHARE = r"\\nas\runs\old logs\mlflow.db"


@pytest.mark.parametrize(
    ("path", "uri"),
    [(SHARE, "file:////nas/runs/old%20logs/mlflow.db"), (r"C:\50%\a#.db", "file:///C:/50%25/a%23.db")],
)
def test_sqlite_uris_have_no_host(path, uri):
    assert sqlite_file_uri(PureWindowsPath(path)) == uri


def test_sqlite_opens_a_uri_with_a_share_s_two_slashes(tmp_path):
    with closing(sqlite3.connect(sqlite_file_uri(PureWindowsPath(f"/{tmp_path}/é ?.db")), uri=True)) as database:
        database.execute("CREATE TABLE a (b)")
    assert (tmp_path / "é ?.db").exists()


def test_a_store_on_a_share_keeps_its_server(monkeypatch):
    monkeypatch.setattr("urllib.request.url2pathname", nturl2path.url2pathname)
    share = PureWindowsPath(SHARE)
    assert PureWindowsPath(str(sqlite_path(f"sqlite:///{share}"))) == share
    assert PureWindowsPath(str(folder_path(share.parent.as_uri()))) == share.parent


@pytest.mark.parametrize(
    ("word", "printed"),
    [
        (r"C:\runs\a-1", r"C:\runs\a-1"),
        ("C:\\my runs\\", '"C:\\my runs\\\\"'),
        ("http://host/#/a?b=1&c", '"http://host/#/a?b=1&c"'),
        ('it\'s "{loss}"', '"it\'s ""{loss}"""'),
    ],
)
def test_windows_commands_use_double_quotes(monkeypatch, word, printed):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    assert shell.command_line("run", word) == f"run {printed}"


def test_a_program_that_is_not_on_the_path_is_printed_with_its_folder(monkeypatch, tmp_path):
    scripts = sysconfig.get_path("scripts")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert shell.runnable("wandb sync a") == f"{scripts}/wandb sync a"
    monkeypatch.setenv("PATH", scripts)
    assert shell.runnable("wandb sync a") == "wandb sync a"


def test_long_places_are_shortened_on_windows_and_stay_distinct():
    root, places = PureWindowsPath(r"C:\Users\someone\runs"), [f"{top}/{'deep/' * 60}seed-1" for top in "ab"]
    short = {fitted(root, place) for place in places}
    event_file = "events.out.tfevents.1717200000.logbridge.0123abcd"
    assert [len(str(root / place / event_file)) < 260 and place.endswith("seed-1") for place in short] == [True] * 2
    assert fitted(root, "a/b") == "a/b"
    assert fitted(PurePosixPath("/runs"), places[0]) == places[0]


def test_view_copies_event_files_where_it_may_not_link(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("a required privilege is not held by the client")

    served = []
    logbridge.write(logbridge.Run("a/b", {"x": logbridge.Series([1], [2])}), to="tensorboard", out=tmp_path / "tb")
    monkeypatch.setattr(Path, "symlink_to", refuse)
    monkeypatch.setattr(view, "_serve", lambda runs, *_: served.append(runs) or ("", None))
    with logbridge.view(tmp_path / "tb"):
        [run] = logbridge.read(served[0] / "tb/a/b")
    assert run.series["x"].values.tolist() == [2]
