import gzip
import inspect
import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from archives import command, log_text, make_archive, put
from click.testing import CliRunner

import logbridge
from logbridge.api.keywords import ArchiveSettings
from logbridge.cli import main


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.fixture
def messy(archive):
    make_archive(archive, 3)
    put(archive / "notes.txt", "Book the cluster.\n")
    (archive / "broken.log.gz").write_bytes(gzip.compress(b"x")[:10] + b"\xff" * 50)
    return archive


def test_the_closing_table_then_verify_and_undo(messy):
    done = command("backfill", messy, "--to", "tensorboard", "--out", "my charts")
    shown = lines_of(done.stderr)
    assert (done.returncode, done.stdout) == (1, "")
    assert {"converted 3", "unchanged 0", "not a log 1", "1 no training curves found", "failed 1"} <= set(shown)
    assert shown[shown.index("Failed:") + 1].startswith("broken:")
    assert shown[shown.index("Open with:") + 1].startswith("tensorboard --logdir")

    check = ("verify", messy, "--to", "tensorboard", "--out", "my charts", "--ignore", "*.gz")
    assert command(*check).returncode == 0
    undo = shlex.split(shown[-1])[1:]
    assert lines_of(command(*undo, "--dry-run").stderr)[-1] == "Would remove 3 runs."
    assert len(json.loads(command(*undo, "--json").stdout)["removed"]) == 3
    checked = command(*check)
    assert checked.returncode == 1 and "missing 3" in lines_of(checked.stderr)


def test_json_has_every_row(messy):
    report = json.loads(command("backfill", messy, "--to", "jsonl", "--to", "csv", "--json").stdout)
    assert report["counts"] == {"converted": 6, "not a log": 1, "failed": 1}
    assert [(row["name"], row["destination"]) for row in report["rows"][:4]] == [
        ("broken", None),
        ("notes", None),
        ("run-00", "jsonl"),
        ("run-00", "csv"),
    ]


def test_a_dry_run_lists_files_and_points(archive):
    make_archive(archive, 1)
    shown = lines_of(command("backfill", "archive", "--to", "csv", "--dry-run").stderr)
    assert shown[:2] == ["converted run-00 (csv, 20 points)", "archive/run-00/train.log"]


def test_a_terminal_gets_a_progress_bar(archive):
    make_archive(archive, 2)
    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "logbridge", "backfill", archive, "--to", "csv"]
    with subprocess.Popen(arguments, stderr=theirs, env=os.environ | {"TERM": "xterm", "NO_COLOR": "1"}):
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert b"2/2" in screen and b"left" in screen


@pytest.mark.parametrize("option", [["--jobs", "0"], ["--max-points", "3"], ["--limit", "-1"], ["--out", "-"]])
def test_wrong_usage(option):
    assert CliRunner().invoke(main, ["backfill", ".", "--to", "csv", *option]).exit_code == 2


@pytest.mark.parametrize("name", ["backfill", "verify", "undo"])
def test_each_option_is_a_keyword_of_the_function(name):
    keywords = {*inspect.signature(getattr(logbridge, name)).parameters, *ArchiveSettings.__annotations__, "as_json"}
    keywords |= {"follow", *inspect.signature(logbridge.follow_backfill).parameters} if name == "backfill" else set()
    assert {option.name for option in main.get_command(None, name).params} <= keywords


def test_a_script_needs_no_main_guard(archive):
    put(archive / "a.log", log_text(1))
    script = put(Path("script.py"), "import logbridge\nprint(logbridge.backfill('archive', 'csv', jobs=2).counts)\n")
    done = subprocess.run([sys.executable, "-W", "error", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("{'converted': 1}\n", "")
