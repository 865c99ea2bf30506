"""Media and artifacts through repeating, extending, verifying and undoing, and with sources that mislead."""

import gzip
import json
import pickle
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from whole_runs import files, items, log_with_tensorboard, picture

import logbridge
from logbridge import Attachment, Blob, Media, Run, Series, Stored, Writer
from logbridge.cli import main
from logbridge.codecs.wandb import framed, record_type
from logbridge.transform import masking
from logbridge.writers.mlflow.store import Store

TAKERS = ["tensorboard", "wandb", "jsonl", "mlflow"]
TOKEN = "hf_" + "a1B2" * 9


def convert(source, to, **options):
    report = logbridge.convert(source, to, out="out", **options)
    [run] = report.runs
    return report, run.outcomes[0], {one.code: one for one in (*run.notices, *run.outcomes[0].notices)}


def stored(outcome):
    [run] = logbridge.read(outcome.location)
    return run


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def source(tmp_path):
    return log_with_tensorboard(tmp_path / "job", (10, 20))


@pytest.mark.parametrize("to", TAKERS)
def test_a_run_with_media_grows_shrinks_and_is_undone(to, source):
    first = convert(source, to, artifacts=True)[1]
    before = items(stored(first))
    assert before == items(logbridge.read(source)[0]) and files(stored(first)) == {"results.png": picture(0)}

    log_with_tensorboard(source, (30, 40), filename_suffix=".b")
    assert logbridge.verify(source, to, out="out", artifacts=True, jobs=1).counts == {"different": 1}
    report, grown, _ = convert(source, to, artifacts=True)
    whole = items(stored(grown))
    assert (grown.action, len(whole)) == ("extended", 2 * len(before))
    logbridge.undo(report.import_id, to, out="out")
    assert items(stored(first)) == before
    convert(source, to, artifacts=True)

    (source / "results.png").unlink()
    next(source.glob("*.b")).unlink()
    _, shrunk, notices = convert(source, to, artifacts=True)
    assert (shrunk.action, items(stored(shrunk)), [*files(stored(shrunk))]) == ("unchanged", whole, ["results.png"])
    assert "kept-from-earlier" in notices and logbridge.verify(source, to, out="out", artifacts=True, jobs=1).ok
    replaced = convert(source, to, artifacts=True, replace=True)[1]
    assert (replaced.action, items(stored(replaced)), files(stored(replaced))) == ("replaced", before, {})


@pytest.mark.parametrize("to", TAKERS)
def test_verify_reads_the_bytes_of_files(to, source):
    convert(source, to, artifacts=True)
    next(Path("out").rglob("results.png")).write_bytes(picture(0)[::-1])
    [row] = logbridge.verify(source, to, out="out", artifacts=True, jobs=1).rows
    assert (row.outcome, row.reason) == ("different", "artifact results.png has other bytes")


def test_the_flags_choose_what_goes_and_the_report_counts_the_rest(source):
    (source / "weights").mkdir()
    (source / "weights/best.pt").write_bytes(bytes(2000))
    (source / ".env").write_text("secret")
    _, outcome, notices = convert(source, "jsonl", media=False)
    assert (stored(outcome).media, notices["excluded-media"].count, notices["artifacts-left"].count) == ([], 7, 2)
    assert f"{(2000 + len(picture(0))) / 1000:.1f} kB" in notices["artifacts-left"].message
    for flags, taken in (
        (["--artifacts", "*.pt"], {"weights/best.pt"}),
        (["--artifacts"], {"weights/best.pt", "results.png"}),
    ):
        result = CliRunner().invoke(main, ["convert", str(source), *flags, "--to", "jsonl", "--out", "out"])
        assert "extended" in result.output and {*stored(outcome).artifacts} == taken
    assert logbridge.read(next(source.glob("*tfevents*")))[0].artifacts == {}


def test_each_run_of_a_tree_has_only_its_own_artifacts(tmp_path):
    for folder in ("tree", "tree/a", "tree/b/deep"):
        Path(folder).mkdir(parents=True)
        Path(folder, "train.log").write_text("".join(f"step {n} loss {len(folder) / n:.4f}\n" for n in range(1, 9)))
        Path(folder, "plot.png").write_text(folder)
    Path("private.txt").write_text("outside")
    Path("tree/a/link.txt.png").symlink_to(tmp_path / "private.txt")
    report = logbridge.backfill("tree", "jsonl", out="out", artifacts=True, jobs=1)
    found = sorted(sorted(files(logbridge.read(row.location)[0]).items()) for row in report.rows)
    assert found == [[("plot.png", folder)] for folder in (b"tree", b"tree/a", b"tree/b/deep")]
    assert [one.count for row in report.rows for one in row.notices if one.code == "outside-the-run"] == [1]


def test_packed_sources_give_the_same_media(source):
    [plain] = logbridge.read(source)
    events = next(source.glob("*tfevents*"))
    Path(f"{events.name}.gz").write_bytes(gzip.compress(events.read_bytes()))
    with zipfile.ZipFile("job.zip", "w") as archive:
        for file in source.iterdir():
            archive.write(file, f"job/{file.name}")
    [compressed], [zipped] = logbridge.read(f"{events.name}.gz"), logbridge.read("job.zip")
    assert items(compressed) == items(pickle.loads(pickle.dumps(zipped))) == items(plain)
    assert files(zipped) == files(plain)


def test_a_restart_sets_abandoned_media_aside_and_steps_are_corrected(source):
    log_with_tensorboard(source, (20, 30), purge_step=20, filename_suffix=".b")
    [run] = logbridge.read(source, step_scale=2)
    assert [(item[0], item[2]) for item in items(run, "image")] == [
        ("superseded/1/val/sample", 40),
        *(("val/sample", step) for step in (20, 40, 60)),
    ]


@pytest.mark.parametrize("to", TAKERS)
def test_awkward_media_read_back_and_stay_inside_the_destination(to, tmp_path):
    names = ["../../up", "/abs", "loss", "_step", "a/tfevents", "A/tfevents", "x*[y]", "损" * 200, "logbridge/about"]
    media = [Media(name, "image", picture(n), n - 2) for n, name in enumerate(names)]
    media += [Media("loss", "text", text, 1) for text in (b"NaN", b"", b"\xff", b"a\n\n  b\r")]
    media += [Media("h", "histogram", text, 1) for text in (b'{"bins": [0.0, 1.0], "values": [2]}', b"[", b"{}")]
    media += [Media("same", "image", picture(1), 5)] * 2 + [Media("v", "video", b"mp4", suffix="/../x", caption="c")]
    paths = ["../../x", "a", "a/b", "A", "config.yaml", "source", "logbridge-index.jsonl", "events.out.tfevents.1"]
    run = Run("odd", {"loss": Series([1], [1])}, media=media, artifacts={path: path.encode() for path in paths})
    [outcome] = logbridge.write(run, to, out="deep/out", artifacts=True).runs[0].outcomes
    back = stored(outcome)
    assert items(back) == items(replace(run, media=[replace(one, content=Blob.of(one.content)) for one in media]))
    assert files(back) == {path.removeprefix("../../"): path.encode() for path in paths}
    assert [*tmp_path.iterdir(), *(tmp_path / "deep").iterdir()] == [tmp_path / "deep", tmp_path / "deep/out"]


def wandb_file(rows, metrics=()):
    record = record_type()
    records = [record(run={"run_id": "abc"}), *(record(metric=one) for one in metrics)]
    for row in rows:
        records.append(record(history={"item": [{"key": key, "value_json": json.dumps(v)} for key, v in row.items()]}))
    Path("run/files").mkdir(parents=True)
    Path("run/run-abc.wandb").write_bytes(b"".join(framed(one.SerializeToString() for one in records)))
    return logbridge.read("run")[0]


def test_a_path_in_a_record_does_not_lead_out_of_the_run(tmp_path):
    Path("private.png").write_bytes(picture(1))
    run = wandb_file(
        [
            {"loss": 1, "a": {"_type": "image-file", "path": path}}
            for path in ("../../private.png", str(tmp_path / "private.png"))
        ]
    )
    assert (run.media, [(one.code, one.count) for one in run.notices]) == ([], [("missing-media", 2)])


@pytest.mark.parametrize(
    ("epochs", "steps"), [([3, 4, 5, 6], [3, 4, 5, 6]), ([0.5, 1, 1.5, 2], None), ([1, 1, 1, 2], None)]
)
def test_an_axis_that_cannot_give_steps_is_reported(epochs, steps):
    run = wandb_file(
        [{"loss": n, "epoch": one} for n, one in enumerate(epochs)], [{"name": "loss", "step_metric": "epoch"}]
    )
    assert run.series["loss"].steps.tolist() == (steps or [0, 1, 2, 3])
    assert [one.code for one in run.notices] == ([] if steps else ["unusable-axis"])


def test_a_synced_run_that_gains_media_in_old_rows_gets_a_new_id(source):
    first = convert(source, "wandb", media=False)[1]
    Path(f"{next(Path(first.location).glob('*.wandb'))}.synced").touch()
    _, second, notices = convert(source, "wandb")
    assert second.location != first.location and "earlier-copy-synced" in notices
    Path(f"{next(Path(second.location).glob('*.wandb'))}.synced").touch()
    log_with_tensorboard(source, (30,), filename_suffix=".b")
    assert convert(source, "wandb")[1].location == second.location


def test_a_writer_that_knows_nothing_of_media_is_given_none(source, monkeypatch):
    given_runs = []

    class Earlier(Writer):
        def write(self, run, mark, attachments, replaces):
            given_runs.append(run)
            return Stored("there", run.name, mark)

    monkeypatch.setattr("logbridge.sync.destination.load_writer", lambda _: Earlier)
    _, outcome, notices = convert(source, "earlier", artifacts=True)
    assert (outcome.action, given_runs[0].media, given_runs[0].artifacts) == ("converted", [], {})
    assert notices["media-not-taken"].message.endswith("2 images, 2 histograms, 2 texts, 1 audio clip, 1 artifact")
    [outcome] = logbridge.write(Run("pictures", media=[Media("a", "image", picture(1))]), "earlier").runs[0].outcomes
    assert (outcome.action, len(given_runs)) == ("skipped", 1)


def test_event_files_without_scalars_are_a_run_or_join_that_of_their_folder(source):
    from tensorboardX import SummaryWriter

    for folder in (source, "alone"):
        with SummaryWriter(str(folder), filename_suffix=".b") as writer:
            writer.add_text("remark", f"in {folder}", 5)
    assert [len(items(run, "text")) for run in logbridge.read(source)] == [3]
    shutil.rmtree(source)
    actions = [logbridge.backfill("alone", "tensorboard", out="out", jobs=1).counts for _ in range(2)]
    assert actions == [{"converted": 1}, {"unchanged": 1}]
    assert items(logbridge.read("out")[0]) == [("remark", "text", 5, "", b"in alone")]


def test_credentials_in_text_tables_and_captions_are_masked():
    table = {"columns": ["password", "note"], "data": [[12345678, f'say "{TOKEN}"']]}
    media = [Media("t", "text", f"use {TOKEN}".encode()), Media("i", "image", picture(1), caption=TOKEN)]
    report = logbridge.write(Run("r", media=[*media, Media("u", "table", json.dumps(table).encode())]), "jsonl")
    image, text, table = items(stored(report.runs[0].outcomes[0]))
    assert (image[3:], text[-1]) == (("***", picture(1)), b"use ***")
    assert json.loads(table[-1])["data"] == [["***", 'say "***"']]


def test_text_that_was_stored_with_its_credentials_is_masked_by_the_next_import():
    run = Run("r", id="r", media=[Media("t", "text", f"{step} {TOKEN}".encode(), step) for step in (1, 2)])
    logbridge.write(run, "jsonl", keep_secrets=True)
    [outcome] = logbridge.write(replace(run, media=run.media[1:]), "jsonl").runs[0].outcomes
    assert [item[-1] for item in items(stored(outcome))] == [b"1 ***", b"2 ***"]


def test_a_run_without_curves_can_be_inspected_and_compared(source):
    logbridge.write(Run("pictures", media=[Media("a", "image", picture(1), 1)]), "tensorboard", out="runs")
    assert "1 image" in CliRunner().invoke(main, ["inspect", "runs"], catch_exceptions=False).output
    assert "job" in CliRunner().invoke(main, ["compare", "runs", str(source), "-j", "1"], catch_exceptions=False).output


KEY = "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBg\n" * 400 + "-----END PRIVATE KEY-----"
PIECES = [TOKEN, KEY, "password: hunter22 ", "\n", "loss 0.5 " * 700, "hf_" + "x" * 20_000 + " ", "api_key=***\n"]


@given(st.lists(st.sampled_from(PIECES), min_size=10, max_size=30), st.integers(3000, 30_000))
@settings(max_examples=25)
def test_masking_a_stream_gives_what_masking_it_whole_does(pieces, size):
    text, whole, streaming = " ".join(pieces), masking.Masker(), masking.Masker()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(masking, "_PIECE", 2 * masking.MARGIN)
        streamed = "".join(streaming.stream(text[at : at + size] for at in range(0, len(text), size)))
    assert (streamed, streaming.count) == (whole.text(text), whole.count)


def test_an_attachment_is_still_a_dataclass_of_a_name_and_bytes():
    attachment = Attachment(name="a.log", content=b"text")
    assert replace(attachment, name="b.log") == Attachment("b.log", b"text") != Attachment("b.log", b"other")
    assert (attachment.content, pickle.loads(pickle.dumps(attachment))) == (b"text", attachment)


def test_an_upload_of_media_that_is_interrupted_is_finished_and_undone(source, monkeypatch):
    first = convert(source, "mlflow")[1]
    before, put, paths = items(stored(first)), Store.put, []

    def put_until_the_third(store, run_id, path, content):
        paths.append(path)
        put(store, run_id, path, content if len(paths) < 3 else content[:10])
        if len(paths) == 3:
            raise KeyboardInterrupt

    log_with_tensorboard(source, (30,), filename_suffix=".b")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "put", put_until_the_third)
        convert(source, "mlflow")
    report, outcome, _ = convert(source, "mlflow")
    assert (items(stored(outcome)), files(stored(outcome))) == (items(logbridge.read(source)[0]), {})
    logbridge.undo(report.import_id, "mlflow", out="out")
    assert (items(stored(first)), files(stored(first))) == (before, {})
