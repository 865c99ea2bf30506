"""What the real `wandb sync` delivers of the runs that logbridge writes."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from servers import wandb_server
from tracker_runs import assert_read_back_whole, awkward_run, curve, points, write, write_log

import logbridge
from logbridge import SettingsError, WriteOptions
from logbridge.writers.folder_records import Records
from logbridge.writers.wandb import WandbWriter, history


@pytest.fixture
def server():
    with wandb_server() as server:
        yield server


def delivered(received):
    found = {}
    for row in received.history:
        for name in row.keys() - {"_step", "_timestamp", "_runtime"}:
            found.setdefault(name, []).append((row["_step"], repr(float(row[name])), row["_timestamp"]))
    return {"_step" if name == "step_" else name: found[name] for name in found}


def test_a_run_arrives_first_class(server, tmp_path, monkeypatch):
    for name, value in {"DIR": tmp_path, "PROJECT": "old", "ENTITY": "lab", "RUN_GROUP": "g", "TAGS": "x, y"}.items():
        monkeypatch.setenv(f"WANDB_{name}", str(value))
    run = awkward_run()
    outcome = write(run, "wandb")
    assert_read_back_whole(outcome.location, run)
    server.sync(tmp_path / "wandb")

    [received] = server.runs.values()
    assert delivered(received) == points(run.series)
    assert received.history[-1]["_runtime"] == 2998 / 4
    assert {name: value for name, value in received.config.items() if name != "_wandb"} == run.params
    assert (received.summary["Acc@1"], received.summary["train/loss"]) == (1.1, 1 / 3001)
    assert (received.summary["_wandb"]["runtime"], received.exit_code) == (3600, 1)
    expected = {"displayName": run.name, "project": "old", "entity": "lab", "groupName": "g"}
    assert {name: received.fields[name] for name in expected} == expected
    assert received.fields["tags"] == ["team=vision", "x", "y"]
    assert received.fields["notes"].startswith("    step 4, checkpoint: saved <b>best.pt</b>\n")
    assert json.loads(received.files["wandb-metadata.json"])["startedAt"].startswith("2024-06-01T00:00:00")


def test_the_log_is_attached_and_shown_as_console_output(server, tmp_path):
    log = write_log(tmp_path / "output.log")
    logbridge.convert(log, to="wandb", out=tmp_path)
    server.sync(tmp_path / "wandb")
    [received] = server.runs.values()
    assert received.files["source/output.log"] == log.read_bytes()
    assert [line.split(" ", 1)[1].rstrip() for line in received.lines["output.log"]][
        :30
    ] == log.read_text().splitlines()


def test_curves_with_a_point_an_epoch_are_charted_by_epoch(server, tmp_path):
    steps = [1, 2, 3, 4]
    series = {"epoch": curve(steps, [1, 1, 2, 2]), "loss": curve(steps, steps), "val/acc": curve([2, 4], [5, 6])}
    server.sync(write(awkward_run(series=series), "wandb", out=tmp_path).location)
    [received] = server.runs.values()
    metrics = received.config["_wandb"]["m"]  # by field number: 1 is the name, 5 the place of the axis in this list
    assert {metric["1"]: metrics[metric["5"] - 1]["1"] for metric in metrics if "5" in metric} == {"val/acc": "epoch"}
    assert delivered(received) == points(series)


def test_negative_steps_move_up_and_read_back(server, tmp_path):
    run = awkward_run(series={"a": curve([-2, 0], [1, 2])})
    outcome = write(run, "wandb", out=tmp_path)
    server.sync(outcome.location)
    assert [(row["_step"], row["a"]) for one in server.runs.values() for row in one.history] == [(0, 1), (2, 2)]
    assert "2 higher" in outcome.notices[0].message
    assert_read_back_whole(outcome.location, run)


def test_rows_do_not_depend_on_how_many_are_encoded_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_POINTS_AT_ONCE", 3)
    assert_read_back_whole(write(awkward_run(50), "wandb", out=tmp_path).location, awkward_run(50))


def test_an_extended_run_arrives_once_under_its_id_and_a_changed_one_as_a_new_run(server, tmp_path):
    def unsynced():
        return [one.unsynced for one in WandbWriter(WriteOptions(out=tmp_path)).stored()]

    def stream(run_id, message, append=server.stream):
        """Add only the rows past those that have arrived, so that a wrong offset doubles or loses some."""
        if chunk := message.get("files", {}).get("wandb-history.jsonl"):
            del chunk["content"][: len(server.runs[run_id].history) - chunk["offset"]]
        append(run_id, message)

    server.stream = stream
    first = write(awkward_run(5), "wandb", out=tmp_path)
    assert (write(awkward_run(10), "wandb", out=tmp_path).location, unsynced()) == (first.location, [True])
    server.sync(tmp_path / "wandb")
    [(run_id, received)] = server.runs.items()
    assert (write(awkward_run(10), "wandb", out=tmp_path).action, unsynced()) == ("unchanged", [False])
    edits = {"displayName": "mine", "tags": ["keep"], "notes": "Good."}
    received.fields.update(edits)

    for length in (15, 20):  # the second has no `.synced` to go by
        grown = write(awkward_run(length), "wandb", out=tmp_path)
        assert (grown.action, grown.location, unsynced()) == ("extended", first.location, [True])
    assert_read_back_whole(grown.location, awkward_run(20))
    server.sync(tmp_path / "wandb")
    assert ([*server.runs], unsynced()) == ([run_id], [False])
    assert delivered(received) == points(awkward_run(20).series)
    assert {name: received.fields[name] for name in edits} == edits

    changed = awkward_run(series={"train/loss": curve([0, 1], [7, 8])})
    replaced = write(changed, "wandb", out=tmp_path)
    assert run_id in replaced.notices[-1].message
    assert [*(tmp_path / "wandb").glob("offline-*")] == [Path(replaced.location)]
    server.sync(tmp_path / "wandb")
    assert [*map(delivered, server.runs.values())] == [points(awkward_run(20).series), points(changed.series)]
    assert [one.fields["displayName"] for one in server.runs.values()] == ["mine", changed.name]


def leave_sync_mark(outcome, suffix):
    [file] = Path(outcome.location).glob("*.wandb")
    Path(f"{file}{suffix}").touch()


def test_a_run_whose_sync_failed_still_arrives_with_its_name(server, tmp_path):
    leave_sync_mark(write(awkward_run(5), "wandb", out=tmp_path), ".syncstate")
    server.sync(write(awkward_run(10), "wandb", out=tmp_path).location)
    assert [one.fields["displayName"] for one in server.runs.values()] == [awkward_run().name]


def test_undo_does_not_forget_that_a_later_version_was_synced(tmp_path):
    first = write(awkward_run(5), "wandb", out=tmp_path)
    grown = logbridge.write(awkward_run(10), "wandb", out=tmp_path)
    leave_sync_mark(first, ".synced")
    logbridge.undo(grown.import_id, "wandb", out=tmp_path)
    assert write(awkward_run(series={"a": curve([0], [7])}), "wandb", out=tmp_path).location != first.location


def test_a_person_s_file_follows_a_run_whose_move_to_a_new_id_was_interrupted(tmp_path, monkeypatch):
    first, changed = write(awkward_run(5), "wandb", out=tmp_path), awkward_run(series={"a": curve([0], [7])})
    leave_sync_mark(first, ".synced")
    Path(first.location, "notes.txt").write_text("mine")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(WandbWriter, "_move_additions", Mock(side_effect=KeyboardInterrupt))
        write(changed, "wandb", out=tmp_path)
    folder = Path(write(changed, "wandb", out=tmp_path).location)
    assert [*(tmp_path / "wandb").glob("offline-*")] == [folder]
    assert ((folder / "notes.txt").read_text(), [*folder.glob("*.synced")]) == ("mine", [])


def test_a_run_has_one_record_after_a_kill_while_its_log_s_start_changed(tmp_path, monkeypatch):
    log, writer = write_log(tmp_path / "a.log"), WandbWriter(WriteOptions(out=tmp_path))
    logbridge.convert(log, "wandb", out=tmp_path)
    log.write_text("".join(write_log(log, 40).read_text().splitlines(keepends=True)[10:]))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Records, "_write", Mock(side_effect=KeyboardInterrupt))
        logbridge.convert(log, "wandb", out=tmp_path)
    assert logbridge.convert(log, "wandb", out=tmp_path).runs[0].outcomes[0].action == "extended"
    [stored] = writer.stored()
    assert len(logbridge.read(stored.location)[0].series["train/loss"]) == 40


def test_the_printed_command_names_only_unsynced_runs_of_logbridge(tmp_path):
    def command(count):
        runs = [awkward_run(5, id=str(n)) for n in range(count)]
        return logbridge.write(runs, to="wandb", out=tmp_path).open_commands["wandb"]

    assert command(4) == f"wandb sync {tmp_path}/wandb/offline-run-*"
    first = [*tmp_path.glob("wandb/*/*.wandb")]
    for file in first:
        Path(f"{file}.synced").touch()
    named = command(8).split()[2:]
    assert sorted(named) == sorted(str(file.parent) for file in tmp_path.glob("wandb/*/*.wandb") if file not in first)


def test_a_project_that_wandb_would_refuse_is_refused_first(tmp_path):
    with pytest.raises(SettingsError, match="cannot be a W&B project"):
        write(awkward_run(5), "wandb", out=tmp_path, project="team/project")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("folder", "action"),
    [("a/offline-run-1", "converted"), ("a/run-1", "already tracked"), ("wandb/offline-run-1", "already tracked")],
)
def test_a_live_run_that_is_uploaded_or_in_the_destination_is_already_tracked(tmp_path, folder, action):
    (tmp_path / folder).mkdir(parents=True)
    file = shutil.copy(Path(__file__).parent / "fixtures/wandb-0.16.6.wandb", tmp_path / folder / "run-known123.wandb")
    assert logbridge.convert(file, to="wandb", out=tmp_path).runs[0].outcomes[0].action == action
