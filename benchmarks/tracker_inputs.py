"""Event files as each kind of writer lays them out, and archives of very many logs."""

import struct
import subprocess
import sys

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.scalar.summary_v2 import scalar_pb

from benchmarks import baselines, inputs
from benchmarks.points import Tally
from logbridge.codecs.tfevents import frame


def small_logs(folder, count, size, in_one_folder=False):
    tally = Tally()
    for seed in range(count):
        path = folder / (f"run-{seed}.log" if in_one_folder else f"sweep-{seed // 50}/trial-{seed}/train.log")
        path.parent.mkdir(parents=True, exist_ok=True)
        inputs.log(path, inputs.steps_in(size), seed=seed, tally=tally)
    return inputs.Input(folder, tally)


def as_pytorch(log, folder):
    """Each event has one `simple_value`."""
    baselines.to_tensorboard(log, str(folder))


def as_tensorflow(log, folder):
    """What `tf.summary.scalar` writes: each event has one tensor, with its plugin's name."""
    folder.mkdir()
    events = {name: Event(summary=scalar_pb(name, 0)) for name in baselines.NAMES}
    with (folder / "events.out.tfevents.0.host.v2").open("wb") as file:
        file.write(frame(Event(wall_time=1.7e9, file_version="brain.Event:2").SerializeToString()))
        for step, *values in baselines.read(log):
            for event, value in zip(events.values(), values, strict=True):
                event.step, event.wall_time = step, 1.7e9 + step / 4
                tensor = event.summary.value[0].tensor
                tensor.ClearField("float_val")
                tensor.tensor_content = struct.pack("<f", value)
                file.write(frame(event.SerializeToString()))


def as_logbridge(log, folder):
    """Each event has the values of one step."""
    command = [sys.executable, "-m", "logbridge", "convert", log, "--to", "tensorboard", "--name", folder.name]
    subprocess.run([*command, "--out", folder.parent], check=True, capture_output=True)
