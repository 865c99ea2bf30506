"""The comparisons. Each makes its input at a scale, and gives logbridge's side and then the baseline's."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import baselines, inputs, points, tracker_inputs
from benchmarks.measure import Side
from tests import servers

MB = 10**6
LOGBRIDGE = [sys.executable, "-m", "logbridge"]
BY_HAND = [sys.executable, baselines.__file__]
SQLITE = "sqlite:///mlflow.db"
CORPUS = Path(__file__).resolve().parents[2] / "shared/corpus/whole"
"""Public logs, which belong to their authors and so lie beside the checkout, if anywhere."""
READ_EACH = """
import contextlib, logbridge, sys
for log in sys.argv[1:]:
    with contextlib.suppress(logbridge.NoCurvesError):  # some are not of training
        logbridge.read(log)
"""


@dataclass(frozen=True)
class Bench:
    """What one row works with. Its folder and servers go when it ends."""

    folder: Path
    scale: float
    servers: ExitStack

    def scaled(self, count):
        return max(2, round(count * self.scale))

    def log_of_size(self, size, layout=inputs.step_line):
        steps = inputs.steps_in(size * self.scale, layout)
        return inputs.log(self.folder / f"{layout.__name__}-{size}.log", steps, layout)

    def log_of_points(self, count):
        return inputs.log(self.folder / "steps.log", self.scaled(count / len(baselines.NAMES)))


def in_sqlite(folder):
    return points.in_mlflow(f"sqlite:///{folder / 'mlflow.db'}", folder.name)


def converting(log, to="tensorboard", *options):
    found = {"tensorboard": points.in_event_files, "mlflow": in_sqlite, "wandb": points.in_wandb}[to]
    project = ["--project", "{folder}"] if to == "mlflow" else []
    return Side([*LOGBRIDGE, "convert", log.path, "--to", to, *project, *options], log.tally, found)


def reading(source):
    command = [sys.executable, "-c", "import logbridge, sys; logbridge.read(sys.argv[1])", source.path]
    return Side(command, source.tally, lambda _: points.read_by_logbridge(source.path))


def importing(module):
    return Side([sys.executable, "-c", f"import {module}"])


def against(ours, *arguments):
    """Our side, and a hand-written script whose output is checked in the same way."""
    return ours, replace(ours, command=[*BY_HAND, *arguments])


def tensorboard(bench):
    log = bench.log_of_size(100 * MB)
    return against(converting(log), "to_tensorboard", log.path)


def mlflow_sqlite(bench):
    log = bench.log_of_points(1_000_000)
    return against(converting(log, "mlflow"), "to_mlflow", log.path, SQLITE, "{folder}")


def mlflow_sqlite_in_use(bench):
    earlier = inputs.log(bench.folder / "earlier.log", 10, seed=1)
    creating = [*LOGBRIDGE, "convert", earlier.path, "--to", "mlflow"]
    return [replace(side, before=creating) for side in mlflow_sqlite(bench)]


def mlflow_server(bench):
    log = bench.log_of_points(200_000)
    database = bench.servers.enter_context(servers.postgres())
    url = bench.servers.enter_context(servers.mlflow_server(database, bench.folder / "server"))
    ours = converting(log, "mlflow", "--tracking-uri", url)
    ours = replace(ours, found=lambda folder: points.in_mlflow(database, folder.name))
    return against(ours, "to_mlflow", log.path, url, "{folder}")


def wandb(bench):
    log = bench.log_of_points(1_000_000)
    return against(converting(log, "wandb"), "to_wandb", log.path)


def read_text(bench):
    log = bench.log_of_size(100 * MB)

    def by_hand(_):
        rows = baselines.read(log.path)
        return points.of_points((name, row[0], row[i]) for row in rows for i, name in enumerate(baselines.NAMES, 1))

    return reading(log), Side([*BY_HAND, "read", log.path], log.tally, by_hand)


def read_layout(layout, bench):
    return reading(bench.log_of_size(100 * MB, layout)), reading(bench.log_of_size(100 * MB))


def read_corpus(bench):
    logs = sorted(path for path in CORPUS.glob("*/*") if path.name != "label.json")
    logs = logs[: bench.scaled(len(logs))]
    return Side([sys.executable, "-c", READ_EACH, *logs]), Side([*BY_HAND, "read_numbers", *logs])


def log_of_lone_values(bench, curves):
    return inputs.varied_log(bench.folder / f"{curves}.log", bench.scaled(3_000_000 / curves), curves, 1)


def read_many_curves(bench):
    return [reading(log_of_lone_values(bench, curves)) for curves in (3000, 30)]


def read_events(write, bench):
    log = bench.log_of_points(1_000_000)
    events = replace(log, path=bench.folder / "events")
    write(log.path, events.path)

    def by_hand(_):
        curves = baselines.read_events(events.path)
        return points.of_points((tag, point.step, point.value) for tag in curves for point in curves[tag])

    return reading(events), Side([*BY_HAND, "read_events", events.path], log.tally, by_hand)


def start_up(bench):
    return converting(inputs.log(bench.folder / "small.log", inputs.steps_in(10_000))), importing("numpy")


def backfills(bench):
    """With two jobs, and with one."""
    logs = inputs.archive(bench.folder / "archive", bench.scaled(1000), inputs.steps_in(100_000))
    command = [*LOGBRIDGE, "backfill", logs.path, "--to", "tensorboard", "--jobs"]
    return [Side([*command, jobs], logs.tally, points.in_event_files) for jobs in (2, 1)]


def backfill_again(bench):
    first, _ = backfills(bench)
    return replace(first, second_time=True), first


def backfill_to_mlflow(bench):
    logs = tracker_inputs.small_logs(bench.folder / "archive", bench.scaled(1000), 10_000)
    command = [*LOGBRIDGE, "backfill", logs.path, "--jobs", 2, "--to"]
    ours = Side([*command, "mlflow", "--project", "{folder}"], logs.tally, in_sqlite)
    return ours, Side([*command, "tensorboard"], logs.tally, points.in_event_files)


def more_logs(bench, in_one_folder=False, second_time=False):
    sides = []
    for count in (20_000, 2000):
        logs = tracker_inputs.small_logs(bench.folder / str(count), bench.scaled(count), 1000, in_one_folder)
        command = [*LOGBRIDGE, "backfill", logs.path, "--to", "tensorboard", "--jobs", 2]
        sides.append(Side(command, logs.tally, points.in_event_files, second_time))
    return sides


def compare_again(bench):
    logs = inputs.archive(bench.folder / "archive", bench.scaled(1000), inputs.steps_in(100_000))
    first = Side([*LOGBRIDGE, "compare", logs.path, "--jobs", 2])
    return replace(first, second_time=True), first


def more_lines(bench):
    return [converting(bench.log_of_size(size * MB)) for size in (100, 10)]


def more_curves(bench):
    steps = bench.scaled(10_000)
    return [converting(inputs.varied_log(bench.folder / f"{n}.log", steps, 1, n)) for n in (500, 50)]


def more_runs(bench):
    steps = bench.scaled(2000)
    return [converting(inputs.log(bench.folder / f"{n}.log", steps, launches=n)) for n in (200, 20)]


def more_shapes(bench):
    steps = bench.scaled(1000)
    return [converting(inputs.varied_log(bench.folder / f"{n}.log", steps, n, 1)) for n in (1000, 100)]


def memory(to, library, make_log, bench):
    return converting(make_log(bench), to), importing(library)


def faster(times):
    def judge(ours, theirs, _):
        ratio = theirs.seconds / ours.seconds
        return f"{ratio:.2f}× as fast", f"at least {times}×", ratio >= times

    return judge


def within(times):
    def judge(ours, theirs, _):
        ratio = ours.seconds / theirs.seconds
        return f"{ratio:.2f}× the time", f"at most {times}×", ratio <= times

    return judge


def in_proportion(ours, theirs, _):
    """For ten times the logs."""
    time, memory = ours.seconds / theirs.seconds / 10, ours.peak / theirs.peak / 10
    return f"each: {time:.2f}× the time, {memory:.2f}× the memory", "at most 1.2×", max(time, memory) <= 1.2


def small_enough(ours, theirs, tally):
    extra, allowed = ours.peak - theirs.peak, 100 * MB + 24 * tally.points
    return f"{extra / MB:,.0f} MB more", f"at most {allowed / MB:,.0f} MB", extra <= allowed


@dataclass(frozen=True)
class Row:
    work: str
    baseline: str
    sides: Callable
    judge: Callable
    """From both costs and the input's tally: the result and the target in words, and whether it is met."""


def layout_row(name, layout, times=3):
    return Row(f"reading 100 MB of {name}", "logbridge on the step log", partial(read_layout, layout), within(times))


def memory_row(work, to, library, make_log):
    return Row(f"memory: {work}", f"`import {library}`", partial(memory, to, library, make_log), small_enough)


def of_size(megabytes, layout=inputs.step_line):
    return partial(Bench.log_of_size, size=megabytes * MB, layout=layout)


def events_row(writer, write):
    return Row(
        f"reading 1M points of {writer} event files", "`EventAccumulator`", partial(read_events, write), faster(25)
    )


def logs_row(work, **how):
    return Row(work, "2,000 logs", partial(more_logs, **how), in_proportion)


ROWS = {
    "tensorboard": Row("100 MB step log to TensorBoard", "regex and tensorboardX", tensorboard, faster(40)),
    "mlflow-sqlite": Row("1M points to MLflow on SQLite", "regex and `log_batch`", mlflow_sqlite, faster(25)),
    "mlflow-sqlite-in-use": Row(
        "the same, to a database that exists", "regex and `log_batch`", mlflow_sqlite_in_use, faster(25)
    ),
    "mlflow-server": Row(
        "200,000 points to `mlflow server` on PostgreSQL", "regex and `log_batch`", mlflow_server, faster(1)
    ),
    "wandb": Row("1M points to W&B", "regex and the SDK offline", wandb, faster(4)),
    "read-text": Row("reading the 100 MB step log", "regex and `float`", read_text, within(2)),
    "read-meters": layout_row("MetricLogger lines", inputs.metric_logger_line),
    "read-bars": layout_row("tqdm redraws", inputs.tqdm_redraw),
    "read-blocks": layout_row("multi-line blocks", inputs.block),
    "read-file-names": layout_row("lines that each name another file", inputs.file_name_line, 4),
    "read-ids": layout_row("lines that each have an id too", inputs.request_line, 6),
    "read-sentences": layout_row("lines with generated sentences between", inputs.line_and_sentence, 4),
    "read-curves": Row("reading 3M points in 3,000 curves, one a line", "30 curves", read_many_curves, within(3)),
    "read-events": events_row("tensorboardX's", tracker_inputs.as_pytorch),
    "read-events-tensors": events_row("TensorFlow 2's", tracker_inputs.as_tensorflow),
    "read-events-own": events_row("logbridge's", tracker_inputs.as_logbridge),
    "start-up": Row("a 10 KB log to TensorBoard", "`import numpy`", start_up, within(4)),
    "backfill-jobs": Row("backfill of 1,000 logs of 100 KB, `--jobs 2`", "`--jobs 1`", backfills, faster(1.7)),
    "backfill-again": Row("that backfill again, nothing changed", "the first time", backfill_again, faster(10)),
    "compare-again": Row("`compare` of those logs again", "the first time", compare_again, faster(10)),
    "backfill-mlflow": Row(
        "backfill of 1,000 logs of 10 KB to MLflow on SQLite", "to TensorBoard", backfill_to_mlflow, within(3)
    ),
    "more-logs": logs_row("backfill of 20,000 logs of 1 KB, a folder each"),
    "more-logs-flat": logs_row("the same in one folder", in_one_folder=True),
    "more-logs-again": logs_row("that backfill again, nothing changed", in_one_folder=True, second_time=True),
    "more-lines": Row("a log of 100 MB to TensorBoard", "10 MB", more_lines, within(12)),
    "more-curves": Row("a log of 500 curves to TensorBoard", "50 curves", more_curves, within(12)),
    "more-runs": Row("a log of 200 runs to TensorBoard", "20 runs", more_runs, within(12)),
    "more-shapes": Row("a log of 1,000 line shapes to TensorBoard", "100 shapes", more_shapes, within(12)),
    "memory-tensorboard": memory_row("1 GB to TensorBoard", "tensorboard", "tensorboard.summary", of_size(1000)),
    "memory-blocks": memory_row(
        "100 MB of multi-line blocks to TensorBoard", "tensorboard", "tensorboard.summary", of_size(100, inputs.block)
    ),
    "memory-lone-values": memory_row(
        "3M points, one a line, to TensorBoard",
        "tensorboard",
        "tensorboard.summary",
        partial(log_of_lone_values, curves=30),
    ),
    "memory-mlflow": memory_row(
        "100 MB to MLflow on SQLite", "mlflow", "mlflow.store.tracking.sqlalchemy_store", of_size(100)
    ),
    "memory-wandb": memory_row("100 MB to W&B", "wandb", "wandb", of_size(100)),
}
if CORPUS.is_dir():
    ROWS["read-corpus"] = Row("reading whole public logs", "a regex for numbers, and `float`", read_corpus, within(1.5))
