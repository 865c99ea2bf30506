"""Random sequences of what people do to their logs and runs, against a model of what the destination must hold."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

import logbridge
from logbridge import DestinationError, WriteOptions
from logbridge.sync.destination import Destination
from logbridge.writers.mlflow.store import Store

EXAMPLES = int(os.environ.get("LOGBRIDGE_SEQUENCES", 0))  # set it for a longer search
LOG, OLDER_LOG, TABLE, CONFIG = "train.log", "train.log.1", "metrics.csv", "config.yaml"
COLUMNS = {LOG: ("train/loss", "train/acc"), OLDER_LOG: ("train/loss", "train/acc"), TABLE: ("train/loss", "grad_norm")}
OPTIONS = [{}, {}, {"tags": {"team": "a"}}, {"exclude": "*acc"}, {"attach": "none"}, {"replace": True}]


def value(training, curve, step):
    """The tens of a loss say which training it is from."""
    losses = 10 * training + 9 / (1 + step / 7)
    return round({"train/loss": losses, "train/acc": step / (step + 20 + training)}.get(curve, step % 7 + 0.37), 4)


@dataclass
class Held:
    """What the destination must hold of one training."""

    points: set = field(default_factory=set)
    has_seed: bool = False
    additions: set = field(default_factory=set)


class Training:
    def __init__(self, number, folder, names):
        self.number, self.folder, self.last_step = number, folder, 0
        self.steps = {name: [] for name in names}
        self.is_imported_as_it_is = self.has_moved = False
        self.grow(6)

    def grow(self, steps):
        self.steps.setdefault(LOG, [])
        for name in self.steps.keys() & {LOG, TABLE}:
            self.steps[name] += range(self.last_step + 1, self.last_step + steps + 1)
        self.last_step += steps
        self.save()

    def save(self):
        self.is_imported_as_it_is = False
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in (*COLUMNS, CONFIG):
            if name not in self.steps:
                (self.folder / name).unlink(missing_ok=True)
            else:
                (self.folder / name).write_text(self._text(name))

    def gives(self):
        return {
            (curve, step) for name, steps in self.steps.items() for curve in COLUMNS.get(name, ()) for step in steps
        }

    def _text(self, name):
        if name == CONFIG:
            return f"seed: {self.number}\n"
        line = "{},{:.4f},{:.4f}\n" if name == TABLE else "step {} loss {:.4f} acc {:.4f}\n"
        rows = (
            line.format(step, *(value(self.number, one, step) for one in COLUMNS[name])) for step in self.steps[name]
        )
        return "step,train/loss,grad_norm\n" * (name == TABLE) + "".join(rows)


trainings = st.integers(0, 1)
commands = st.sampled_from(["convert", "backfill"])


class Archive(RuleBasedStateMachine):
    def __init__(self, to):
        super().__init__()
        self.to, self.home, self.numbers = to, Path(tempfile.mkdtemp()), count()
        self.where = {"to": to, "out": self.home / "out"}
        self.held, self.imports, self.executor = {}, [], ThreadPoolExecutor(1)

    def teardown(self):
        self.executor.shutdown()
        shutil.rmtree(self.home)

    @initialize(layouts=st.lists(st.sampled_from([[LOG], [LOG, CONFIG], [LOG, TABLE, CONFIG]]), min_size=2, max_size=2))
    def start(self, layouts):
        self.trainings = [Training(n, self.home / "logs" / f"run-{n}", names) for n, names in enumerate(layouts)]
        self.import_all("backfill", {})

    # What happens to the logs.

    @rule(number=trainings, steps=st.sampled_from([4, 9]))
    def grow(self, number, steps):
        self.trainings[number].grow(steps)

    @rule(number=trainings)
    def truncate(self, number):
        if (training := self._in_place(number)) and LOG in training.steps:
            del training.steps[LOG][max(4, len(training.steps[LOG]) // 2) :]
            training.save()

    @rule(number=trainings)
    def rotate(self, number):
        if (training := self._in_place(number)) and LOG in training.steps:
            training.steps[OLDER_LOG] = training.steps.pop(LOG)
            training.grow(5)

    @rule(number=trainings, name=st.sampled_from([LOG, OLDER_LOG, TABLE, CONFIG]))
    def delete(self, number, name):
        if training := self._in_place(number):
            training.steps.pop(name, None)
            training.save()

    @rule(number=trainings)
    def move(self, number):
        if (training := self.trainings[number]).is_imported_as_it_is:
            training.folder = training.folder.rename(training.folder.with_name(f"moved-{next(self.numbers)}"))
            training.has_moved = True
            self.imports.clear()  # undoing them would make the destination forget where the logs went

    # What people do in the destination.

    @rule(number=trainings)
    def add_own_work(self, number):
        if number in self.held and self.to not in ("jsonl", "csv", "parquet"):
            name, (stored, _) = f"mine{next(self.numbers)}", self._runs()[number]
            if self.to == "mlflow":
                run_id = stored.location.rpartition("=")[2]
                self._client().log_param(run_id, name, "1")
                self._client().log_metric(run_id, name, 1)
                self._client().log_text(run_id, "1", name)
            else:
                Path(stored.location, name).write_text("1")
            self.held[number].additions.add(name)

    # Commands.

    @rule(command=commands, options=st.sampled_from(OPTIONS))
    def import_all(self, command, options):
        self._imported(command, self.home / "logs", self.trainings, options)

    @rule(number=trainings)
    def convert_a_copy(self, number):
        if (training := self._in_place(number)) and training.is_imported_as_it_is and training.gives():
            copy = shutil.copytree(training.folder, self.home / f"copy-{next(self.numbers)}")
            self._imported("convert", copy, [], {})

    @rule(number=trainings, name=st.sampled_from([LOG, TABLE]))
    def convert_one_file(self, number, name):
        if (training := self._in_place(number)) and training.is_imported_as_it_is and name in training.steps:
            self._imported("convert", training.folder / name, [], {})

    @rule(command=commands, options=st.sampled_from(OPTIONS[:-1]), calls=st.integers(1, 7), shrinks=st.booleans())
    def fail_and_retry(self, command, options, calls, shrinks):
        before, left = self._state(), count(calls, -1)
        owner, name = (Store, "log") if self.to == "mlflow" else (Path, "replace")
        original = getattr(owner, name)

        def failing(*arguments):
            if next(left) <= 0:
                raise OSError(28, "No space left on device")
            return original(*arguments)

        with mock.patch.object(owner, name, failing), suppress(DestinationError):
            logbridge.convert(self.home / "logs", **self.where, **options)
        if "exclude" in options:
            for held in self.held.values():
                held.points = {point for point in held.points if point[0] != "train/acc"}
        if shrinks and len(self.held) == len(self.trainings):
            self.truncate(0)
        self._imported(command, self.home / "logs", self.trainings, options, before)
        self.imports.clear()  # what the failed import did finish is not the retry's to undo

    @precondition(lambda self: self.imports)
    @rule()
    def undo(self):
        import_id, held, state = self.imports.pop()
        assert all(one.action != "left" for one in logbridge.undo(import_id, **self.where))
        for number in held:
            held[number].additions = self.held[number].additions
        self.held = held
        for training in self.trainings:
            training.is_imported_as_it_is = False
        assert self._state() == state
        self._check()

    def _imported(self, command, source, trainings, options, state=None):
        if trainings and not any(one.gives() for one in trainings):
            return
        held, state, tree = deepcopy(self.held), state or self._state(), self._tree()
        had_moved = any(one.has_moved for one in self.trainings)
        planned = self._run(command, source, options | {"dry_run": True})
        assert self._tree() == tree
        import_id, outcomes = self._run(command, source, options)
        assert outcomes == planned[1], (outcomes, planned)
        assert all(reason for action, reason in outcomes if action == "replaced")
        for training in (one for one in trainings if one.gives()):
            now = self.held.setdefault(training.number, Held())
            if options.get("replace"):
                now.points, now.has_seed = set(), False
            now.points |= training.gives()
            now.has_seed |= CONFIG in training.steps
            training.is_imported_as_it_is, training.has_moved = True, False
        if "exclude" in options:
            for now in self.held.values():
                now.points = {point for point in now.points if point[0] != "train/acc"}
        if any(action != "unchanged" for action, _ in outcomes) and not had_moved:
            self.imports = [*self.imports[-3:], (import_id, held, state)]
        self._check([one for one in trainings if one.gives() and options.get("replace")])
        if trainings:
            assert {action for action, _ in self._run(command, source, options)[1]} == {"unchanged"}
            assert logbridge.verify(source, **self.where, **options, executor=self.executor).ok

    def _run(self, command, source, options):
        if command == "convert":
            report = logbridge.convert(source, **self.where, **options)
            assert not report.failures
            return report.import_id, [(one.action, one.reason) for run in report.runs for one in run.outcomes]
        report = logbridge.backfill(source, **self.where, **options, executor=self.executor)
        assert report.ok, report.rows
        return report.import_id, [(row.outcome, row.reason) for row in report.rows if row.destination]

    def _check(self, exact=()):
        runs = self._runs()
        assert runs.keys() == self.held.keys()
        for number, (stored, run) in runs.items():
            held, points = self.held[number], self._points(run)
            assert held.points <= points.keys()
            assert all(found == pytest.approx(value(number, *point), abs=1e-4) for point, found in points.items())
            assert "seed" in run.params or not held.has_seed or self.to == "csv"
            if self.trainings[number] in exact:
                assert points.keys() == held.points
            if self.to == "mlflow":
                artifacts = {one.path for one in self._client().list_artifacts(stored.location.rpartition("=")[2])}
                assert held.additions <= run.params.keys() & run.series.keys() & artifacts
            else:
                assert all(Path(stored.location, name).exists() for name in held.additions)

    def _in_place(self, number):
        """A log that is both moved and cut or copied between two imports cannot be told from another."""
        return None if self.trainings[number].has_moved else self.trainings[number]

    def _runs(self):
        found = {}
        for stored in Destination(self.to, WriteOptions(out=self.where["out"])).writer.stored():
            assert stored.complete
            [run] = logbridge.read(stored.location)
            number = int(run.series["train/loss"].values[0] // 10)
            assert number not in found, "a training is stored twice"
            found[number] = stored, run
        return found

    def _points(self, run):
        curves = ((name, curve) for name, curve in run.series.items() if not name.startswith("mine"))
        return {
            (name, step): found
            for name, c in curves
            for step, found in zip(c.steps.tolist(), c.values.tolist(), strict=True)
        }

    def _state(self):
        with suppress(AssertionError):
            runs = self._runs().items()
            return {
                n: (one.location, self._points(run), run.params.get("seed"), run.tags.get("team"))
                for n, (one, run) in runs
            }

    def _tree(self):
        return {path: path.stat().st_mtime_ns for path in self.where["out"].rglob("*")}

    def _client(self):
        from mlflow import MlflowClient

        return MlflowClient(f"sqlite:///{self.where['out']}/mlflow.db")


@pytest.mark.parametrize(
    ("to", "examples"), [("tensorboard", 8), ("jsonl", 4), ("csv", 4), ("parquet", 4), ("wandb", 4), ("mlflow", 3)]
)
def test_no_sequence_loses_or_doubles_anything(to, examples):
    phases = [Phase.generate]
    budget = settings(max_examples=EXAMPLES or examples, stateful_step_count=25, phases=phases)
    run_state_machine_as_test(lambda: Archive(to), settings=budget)
