"""The scripts that people would write by hand: `python baselines.py FUNCTION ARGUMENT...`."""

import re
import sys
from datetime import datetime
from itertools import islice
from pathlib import Path

NAMES = ("loss", "acc", "lr", "grad_norm", "tps")
LINE = re.compile(r"(\S+ \S+) INFO step (\d+) \| loss (\S+) \| acc (\S+) \| lr (\S+) \| grad_norm (\S+) \| tps (\S+)")
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def read_numbers(*logs):
    """The least that any reader of unknown logs must do."""
    for log in logs:
        list(map(float, NUMBER.findall(Path(log).read_text(encoding="utf-8", errors="replace"))))


def read(log):
    rows = []
    with Path(log).open() as lines:
        for line in lines:
            if match := LINE.match(line):
                _, step, loss, acc, lr, grad_norm, tps = match.groups()
                rows.append((int(step), float(loss), float(acc), float(lr), float(grad_norm), float(tps)))
    return rows


def _timed_rows(log):
    with Path(log).open() as lines:
        for line in lines:
            if match := LINE.match(line):
                time, step, *values = match.groups()
                metrics = dict(zip(NAMES, map(float, values), strict=True))
                yield datetime.fromisoformat(time).timestamp(), int(step), metrics


def to_tensorboard(log, out="."):
    from tensorboardX import SummaryWriter

    with SummaryWriter(out) as writer:
        for time, step, metrics in _timed_rows(log):
            for name, value in metrics.items():
                writer.add_scalar(name, value, step, walltime=time)


def to_mlflow(log, uri, experiment):
    from mlflow import MlflowClient
    from mlflow.entities import Metric

    client = MlflowClient(uri)
    run_id = client.create_run(client.create_experiment(experiment)).info.run_id
    points = (
        Metric(name, value, int(time * 1000), step)
        for time, step, metrics in _timed_rows(log)
        for name, value in metrics.items()
    )
    while batch := list(islice(points, 1000)):
        client.log_batch(run_id, batch)
    client.set_terminated(run_id)


def to_wandb(log):
    import wandb

    settings = wandb.Settings(x_disable_stats=True, x_disable_meta=True)  # no probing of the machine
    with wandb.init(mode="offline", dir=".", settings=settings) as run:
        for time, step, metrics in _timed_rows(log):
            run.log({**metrics, "_timestamp": time}, step=step)


def read_events(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator, ScalarEvent
    from tensorboard.util.tensor_util import make_ndarray

    events = EventAccumulator(str(folder), {"scalars": 0, "tensors": 0}).Reload()
    curves = {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}
    for tag in events.Tags()["tensors"]:
        if events.SummaryMetadata(tag).plugin_data.plugin_name == "scalars":
            curves[tag] = [
                ScalarEvent(one.wall_time, one.step, make_ndarray(one.tensor_proto).item())
                for one in events.Tensors(tag)
            ]
    return curves


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
