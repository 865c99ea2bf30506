"""Rows for memory against the size of what is carried: 2 GB of images, and a log of 1 GB that is attached whole."""

import io
import random
import subprocess
from functools import partial

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event

import logbridge
from benchmarks.measure import Side
from benchmarks.rows import LOGBRIDGE, MB, Row
from logbridge.codecs.tfevents import frame

IMAGES = 2000
PLACES = {"tensorboard": "", "mlflow": "mlflow.db", "wandb": "wandb"}


def event_file(folder, count, size):
    """A run with a scalar and an image of noise at each step. Returns how many bytes the images have."""
    folder.mkdir()
    side, total = round((size / 3) ** 0.5), 0
    noise = Image.frombytes("RGB", (side, side), random.Random(0).randbytes(3 * side * side))
    with (folder / "events.out.tfevents.0.host").open("wb") as file:
        file.write(frame(Event(wall_time=1.7e9, file_version="brain.Event:2").SerializeToString()))
        for step in range(count):
            noise.putpixel((0, 0), (step % 256, step // 256 % 256, 0))
            noise.save(image := io.BytesIO(), "PNG", compress_level=0)
            values = [{"tag": "sample", "image": {"encoded_image_string": image.getvalue()}}]
            values.append({"tag": "loss", "simple_value": 1 / (step + 1)})
            file.write(frame(Event(wall_time=1.7e9 + step, step=step, summary={"value": values}).SerializeToString()))
            total += image.tell()
    return total


def images_in(place, folder):
    [run] = logbridge.read(folder / "out" / place)
    return {
        "different": len({one.content.digest for one in run.media}),
        "bytes": sum(one.content.size for one in run.media),
    }


def moving_images(origin, to, bench):
    """As many images of 1 MB, and of 10 kB."""
    sides, count = [], bench.scaled(IMAGES)
    for size in (MB, MB // 100):
        source = bench.folder / f"events-{size}"
        wanted = {"different": count, "bytes": event_file(source, count, size)}
        if origin != "tensorboard":
            out = bench.folder / f"{origin}-{size}"
            subprocess.run(
                [*LOGBRIDGE, "convert", source, "--to", origin, "--out", out], check=True, capture_output=True
            )
            source = out / PLACES[origin]
        command = [*LOGBRIDGE, "convert", source, "--to", to, "--out", "out"]
        sides.append(Side(command, wanted, partial(images_in, PLACES[to])))
    return sides


def attaching(bench):
    """Most of the log is chatter, so that its points take little memory. Each part has a credential to mask."""
    log, parts, token = bench.folder / "train.log", bench.scaled(10_000), "hf_" + "a1B2" * 9
    chatter = "the data loader is still warming up, and has nothing at all to say for itself at this time\n" * 1100
    with log.open("w") as file:
        file.writelines(f"step {n} loss {1 / (n + 1):.6f}\n{chatter}using {token}\n" for n in range(parts))
    command = [*LOGBRIDGE, "convert", log, "--to", "tensorboard", "--attach"]
    wanted = {"bytes": log.stat().st_size - parts * (len(token) - len("***"))}
    whole = Side([*command, "full"], wanted, lambda folder: {"bytes": next(folder.rglob("train.log")).stat().st_size})
    return whole, Side([*command, "none"])


def no_larger(ours, theirs, _):
    more = (ours.peak - theirs.peak) / MB
    return f"{more:+,.0f} MB", "at most +50 MB", more <= 50


ROWS = {
    f"images-{origin}-to-{to}": Row(
        f"2 GB of images from {origin} to {to}", "as many, of 20 MB", partial(moving_images, origin, to), no_larger
    )
    for origin, to in (("tensorboard", "wandb"), ("wandb", "mlflow"), ("mlflow", "tensorboard"))
}
ROWS["attach-full"] = Row("`--attach full` of a 1 GB log", "`--attach none`", attaching, no_larger)
