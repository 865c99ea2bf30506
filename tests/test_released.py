"""Destinations that release 0.1 wrote, used with today's code."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from archives import backfill, log_text, loss, put, verify

import logbridge
from logbridge.config.plugins import load_writer

RELEASE = "794887c"
DESTINATIONS = ["tensorboard", "mlflow", "wandb", "jsonl", "csv"]
STEPS, MORE_STEPS = range(10, 110, 10), range(110, 160, 10)
WRITE_WITH_THE_RELEASE = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
import logbridge

assert version("logbridge") == "0.1.0" and Path(logbridge.__file__).with_name("jobs").is_dir()
folder = Path.cwd()
place = {"to": sys.argv[1], "out": folder / "out"}
converted = logbridge.convert(sorted((folder / "named").iterdir()), **place)
backfilled = logbridge.backfill(folder / "archive", executor=ThreadPoolExecutor(1), **place)
assert backfilled.ok and not converted.failures
points = {run.outcomes[0].location: run.points for run in converted.runs}
points |= {row.location: row.points for row in backfilled.rows}
print(json.dumps({"import": backfilled.import_id, "points": points}))
"""


def make_logs(root, seed):
    """Logs that today's code reads as the release did, and in `reread-*`, logs that it reads otherwise."""
    put(root / "single.log", f"Namespace(seed={seed}, lr=0.01)\n{log_text(seed)}")
    put(root / "folder/train.log", log_text(seed + 1))
    put(root / "folder/config.yaml", "lr: 0.01\noptimizer: adam\n")
    put(root / "folder/metrics.csv", "step,val_f1\n" + "".join(f"{n},{seed + n / 200}\n" for n in STEPS))
    put(root / "rotated/train.log.1", log_text(seed + 2, STEPS[:5]))
    put(root / "rotated/train.log", log_text(seed + 2, STEPS[5:]))
    put(root / "reread-many.log", "".join(f"Namespace(seed={n})\n{log_text(n)}" for n in (seed + 3, seed + 4)))
    lines = (
        f"step {n} loss {loss(seed + 5, n)}\ndataset=cifar val_acc {n / 200}\ndataset=svhn val_acc {n / 300}\n"
        for n in STEPS
    )
    put(root / "reread-names.log", "".join(lines))
    lines = (f"stage {n // 5 + 1} epoch {n % 5 + 1} loss {loss(seed + 6, n * 10)}\n" for n in range(15))
    put(root / "reread-stages.log", "".join(lines))


def make_jobs(root):
    for seed in (40, 41):
        put(root / f"sweep/lr=0.1,seed={seed}/train.log", log_text(seed))
    first = put(root / "job/slurm-1.out", log_text(42, STEPS[:6]) + "Saving checkpoint to ckpt/step-60.pt\n")
    os.utime(first, (1e9, 1e9))
    put(root / "job/slurm-2.out", "Resuming from checkpoint ckpt/step-60.pt\n" + log_text(42, STEPS[6:]))


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The folder that the release is installed in, with its own entry points."""
    folder, clone = tmp_path_factory.mktemp("release"), Path(__file__).parents[1]
    command = ["git", "-C", clone, "archive", "--prefix=release/", "-o", folder / "release.tar", RELEASE]
    try:
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"commit {RELEASE} is not in this checkout's git history: use a full clone")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--no-compile"]
    install = [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", "installed", "./release.tar"]
    subprocess.run(install, cwd=folder, check=True)
    return folder / "installed"


class Upgraded:
    """A destination that the release has written, half by `convert` and half by `backfill`."""

    def __init__(self, release, to, folder):
        self.to, self.out, self.archive, self.imports = to, folder / "out", folder / "archive", []
        make_logs(folder / "named", 0)
        make_logs(self.archive, 20)
        make_jobs(self.archive)
        self.named = sorted((folder / "named").iterdir())
        command, env = [sys.executable, "-c", WRITE_WITH_THE_RELEASE, to], os.environ | {"PYTHONPATH": str(release)}
        self.old = json.loads(subprocess.check_output(command, cwd=folder, env=env))

    def stored(self):
        return load_writer(self.to)(logbridge.WriteOptions(out=self.out)).stored()

    def curves(self):
        runs = (run for one in self.stored() for run in logbridge.read(one.location))
        curves = (pair for run in runs for pair in run.series.items())
        return sorted((name, one.steps.tolist(), one.values.tolist()) for name, one in curves if name != "grade")

    def import_again(self):
        """What happened to the runs of each top-level file or folder, where that is not `unchanged`."""
        converted = logbridge.convert(self.named, self.to, out=self.out)
        backfilled = backfill(self.archive, self.to, out=self.out)
        assert backfilled.ok and not converted.failures
        self.imports += [converted.import_id, backfilled.import_id]
        rows = [(run.source, run.outcomes[0].action) for run in converted.runs]
        rows += [(row.files[0], row.outcome) for row in backfilled.rows]
        places = {run.outcomes[0].location for run in converted.runs} | {row.location for row in backfilled.rows}
        assert places - {None} == {one.location for one in self.stored()}
        for sources in (self.named, self.archive):
            report = verify(sources, self.to, out=self.out)
            assert set(report.counts) == {"same"}, [row for row in report.rows if row.outcome != "same"]
        changed = ((Path(file).relative_to(self.out.parent), action) for file, action in rows if action != "unchanged")
        return {("/".join(path.parts[:2]), action) for path, action in changed}

    def undo_last(self):
        for _ in range(2):
            done = logbridge.undo(self.imports.pop(), self.to, out=self.out)
            assert {one.action for one in done} == {"restored"}

    def add_peoples_work(self):
        for number, one in enumerate(self.stored()):
            if self.to == "mlflow":
                client, run_id = self.client, one.location[-32:]
                client.log_param(run_id, f"person-{number}", "kim")
                client.set_tag(run_id, f"person-{number}", "keep")
                client.log_metric(run_id, "grade", number)
                client.log_text(run_id, "mine", f"person-{number}.txt")
            else:
                folder = Path(one.location) if Path(one.location).is_dir() else Path(one.location).parent
                (folder / f"person-{number}.txt").write_text("mine")

    def assert_peoples_work_is_kept(self):
        """Each thing is in a run that the destination still shows."""
        numbers = range(len(self.old["points"]))
        names, folders = {f"person-{n}" for n in numbers}, [Path(one.location) for one in self.stored()]
        if self.to == "mlflow":
            runs = [self.client.get_run(one.location[-32:]) for one in self.stored()]
            folders = [self.out / "mlartifacts" / run.info.run_id / "artifacts" for run in runs]
            assert {key for run in runs for key in run.data.params} >= names
            assert {key for run in runs for key in run.data.tags} >= names
            grades = (self.client.get_metric_history(run.info.run_id, "grade") for run in runs)
            assert {point.value for some in grades for point in some} == {*numbers}
        files = [file for one in folders for file in (one if one.is_dir() else one.parent).rglob("*.*")]
        assert {file.stem for file in files} >= names
        assert not [file for file in files if file.name.startswith("2-")]

    @property
    def client(self):
        from mlflow import MlflowClient

        return MlflowClient(f"sqlite:///{self.out}/mlflow.db")


def in_both(*changes):
    return {(f"{root}/{name}", action) for root in ("named", "archive") for name, action in changes}


@pytest.mark.parametrize("to", DESTINATIONS)
def test_an_upgrade_leaves_one_copy_of_each_training_with_people_s_work(release, to, tmp_path):
    place = Upgraded(release, to, tmp_path)
    for location, points in place.old["points"].items():
        [run] = logbridge.read(location)
        assert sum(map(len, run.series.values())) == points
    as_released = place.curves()
    place.add_peoples_work()

    reread = in_both(*((f"reread-{name}.log", "replaced") for name in ("many", "names", "stages")))
    assert place.import_again() == reread
    assert len(place.stored()) == len(place.old["points"]) - 4  # each log of three stages is one run now
    upgraded = place.curves()
    assert losses(upgraded) == losses(as_released)
    place.assert_peoples_work_is_kept()
    place.undo_last()
    assert place.curves() == as_released
    place.assert_peoples_work_is_kept()
    assert (place.import_again(), place.curves()) == (reread, upgraded)

    for root, seed in ((tmp_path / "named", 0), (place.archive, 20)):
        put(root / "single.log", (root / "single.log").read_text() + log_text(seed, MORE_STEPS))
        (root / "folder/metrics.csv").unlink()
        (root / "rotated/train.log").replace(root / "rotated/train.log.1")
        put(root / "rotated/train.log", log_text(seed + 2, MORE_STEPS))
    assert place.import_again() == in_both(("single.log", "extended"), ("rotated", "extended"))
    grown = place.curves()
    assert losses(grown).total() == losses(upgraded).total() + 4 * len(MORE_STEPS) and len(grown) == len(upgraded)
    place.assert_peoples_work_is_kept()
    place.undo_last()
    assert place.curves() == upgraded
    place.assert_peoples_work_is_kept()

    assert {one.action for one in logbridge.undo(place.old["import"], to, out=place.out)} == {"removed"}
    assert set(verify(place.archive, to, out=place.out).counts) == {"missing"}
    assert len(place.stored()) == len(logbridge.read(place.named))


def losses(curves):
    return Counter(value for name, _, values in curves if name.endswith("loss") for value in values)
