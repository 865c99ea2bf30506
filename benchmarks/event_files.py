"""Event files of the step log's points, as each kind of writer lays them out."""

import struct
import subprocess
import sys

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.scalar.summary_v2 import scalar_pb

from benchmarks import baselines
from logbridge.codecs.tfevents import frame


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
    command = [sys.executable, "-m", "logbridge", "convert", log, "--to", "tensorboard", "--out", folder]
    subprocess.run(command, check=True, capture_output=True)
