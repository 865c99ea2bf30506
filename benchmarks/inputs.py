"""Seeded logs of any size, each with the tally of the points that it prints."""

import os
import random
from dataclasses import dataclass
from itertools import accumulate, product
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from benchmarks.points import Tally
from logbridge.knowledge.vocabulary import SPLITS

START = np.datetime64("2024-03-05T08:00:00.000")
EPOCH_LENGTH = 1000
CHUNK = 100_000
WORDS = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]
"""Parts of names. They hold no digits, which would not make one shape differ from another."""
ENGLISH = """the and of to a in he was that it she his her with for they had on at but said not you from one were all so
there when we them up would out into then could my little time over about like now no down very day old came back
went long house know never again good before man away see after thought way hand eyes night through made where still
great mother looked door found once last water friend home young light told began road morning voice end room small
asked fine children king river world heard garden stopped window together table early winter forest letter done story
village laughed walked evening quiet stone answered bright train mountain remember strange wind fire bread horse
music silver journey promise shadow island saved market teacher harbour lantern orchard whispered test loss reward"""
VOCABULARY = [*ENGLISH.split(), *(first + second for first, second in zip(WORDS[::3], WORDS[::-2], strict=False))]
"""For sentences, the commonest first. Some of its words mean something in a log, as they do in any story."""
ZIPF = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


@dataclass(frozen=True)
class Input:
    path: Path
    tally: Tally


def measurements(steps, draw):
    """Five metrics, rounded to what every layout prints."""
    noise = draw.random((5, len(steps)))
    return {
        "loss": (0.4 + 3 / (1 + steps / 5000) + 0.2 * noise[0]).round(4),
        "acc": (0.9 - 0.8 / (1 + steps / 5000) + 0.05 * noise[1]).round(4),
        "lr": (3e-4 - 1e-4 * noise[2]).round(7),
        "grad_norm": (0.5 + 2 * noise[3]).round(3),
        "tps": (50_000 + 4000 * noise[4]).round(1),
    }


def step_line(step, time, loss, acc, lr, grad_norm, tps):
    return (
        f"{time} INFO step {step} | loss {loss:.4f} | acc {acc:.4f} | lr {lr:.3e}"
        f" | grad_norm {grad_norm:.3f} | tps {tps:.1f}\n"
    )


def metric_logger_line(step, _, loss, acc, lr, grad_norm, tps):
    epoch, batch = divmod(step, EPOCH_LENGTH)
    left = (EPOCH_LENGTH - batch) // 4
    return (
        f"Epoch: [{epoch}]  [{batch:4d}/{EPOCH_LENGTH}]  eta: 0:{left // 60:02d}:{left % 60:02d}  lr: {lr:.7f}"
        f"  loss: {loss:.4f} ({loss + 0.05:.4f})  acc: {acc:.4f} ({acc - 0.05:.4f})"
        f"  grad_norm: {grad_norm:.4f} ({grad_norm / 2 + 0.7:.4f})  tps: {tps:.1f}  max mem: 9216\n"
    )


def tqdm_redraw(step, _, loss, acc, lr, grad_norm, tps):
    epoch, before = divmod(step - 1, EPOCH_LENGTH)
    batch = before + 1
    full, eighths = divmod(80 * batch // EPOCH_LENGTH, 8)
    bar = "█" * full + " ▏▎▍▌▋▊▉"[eighths].strip()
    spent, left = batch // 4, (EPOCH_LENGTH - batch) // 4
    return (
        f"\rEpoch {epoch + 1}: {100 * batch // EPOCH_LENGTH:3d}%|{bar:<10}| {batch}/{EPOCH_LENGTH}"
        f" [{spent // 60:02d}:{spent % 60:02d}<{left // 60:02d}:{left % 60:02d}, {tps / 13_000:5.2f}it/s,"
        f" loss={loss:g}, acc={acc:g}, lr={lr:g}, grad_norm={grad_norm:g}, tps={tps:g}]"
    ) + "\n" * (batch == EPOCH_LENGTH)


def block(step, time, loss, acc, lr, grad_norm, tps):
    return (
        f"{time} INFO step {step}\n  loss: {loss:.4f}\n  acc: {acc:.4f}\n  lr: {lr:.3e}\n"
        f"  grad_norm: {grad_norm:.3f}\n  tps: {tps:.1f}\n\n"
    )


def file_name_line(step, *values):
    """With a file's name, which no two lines share."""
    name = WORDS[step * 0x9E3779B97F4A7C15 % 2**64 % len(WORDS)] + WORDS[step % len(WORDS)]
    return f"{step_line(step, *values)[:-1]} | file={name}_{step}.wav\n"


def request_line(step, time, *values):
    """With a request's id too."""
    return file_name_line(step, f"{time} [req {step * 0x9E3779B97F4A7C15 % 2**64:016x}]", *values)


def line_and_sentence(step, *values):
    """A sample of generated text follows on a line of its own, with nothing to label it."""
    words = random.Random(step).choices(VOCABULARY, cum_weights=ZIPF, k=6 + step % 9)
    return f"{step_line(step, *values)}{' '.join(words).capitalize()}.\n"


def steps_in(size, layout=step_line):
    """How many steps fill about `size` bytes."""
    samples = (layout(step, START, 1.2345, 0.5678, 2.345e-4, 1.234, 51234.5) for step in range(500_500, 500_600))
    return max(10, 100 * int(size) // len("".join(samples).encode()))


def write_steps(file, count, layout, seed, tally):
    draw = np.random.default_rng(seed)
    for first in range(1, count + 1, CHUNK):
        steps = np.arange(first, min(first + CHUNK, count + 1))
        times = [time.replace("T", " ") for time in np.datetime_as_string(START + steps * 251).tolist()]
        columns = measurements(steps, draw)
        file.writelines(map(layout, steps.tolist(), times, *(column.tolist() for column in columns.values())))
        for name, values in columns.items():
            tally.add(name, steps, values)


def log(path, steps, layout=step_line, launches=1, seed=0, tally=None):
    """`launches` runs of `steps` steps each, one after another."""
    tally = Tally() if tally is None else tally
    with path.open("w", encoding="utf-8", newline="") as file:
        for launch in range(launches):
            write_steps(file, steps, layout, (seed, launch), tally)
    finished = START.astype("datetime64[s]").astype(int) + steps
    os.utime(path, (finished, finished))
    return Input(path, tally)


def archive(folder, logs, steps):
    tally = Tally()
    for seed in range(logs):
        path = folder / f"sweep-{WORDS[seed // 50]}" / f"trial-{WORDS[seed]}" / "train.log"
        path.parent.mkdir(parents=True)
        log(path, steps, seed=seed, tally=tally)
    return Input(folder, tally)


def varied_log(path, steps, shapes, curves_per_shape):
    """At each step, one line of each shape."""
    words = [word for word in WORDS if word not in SPLITS]  # `loss_dev` would be read as `val/loss`
    names = np.reshape([f"loss_{word}" for word in words[: shapes * curves_per_shape]], (shapes, -1)).tolist()
    values = np.random.default_rng(0).random((steps, shapes, curves_per_shape)).round(4)
    with path.open("w") as file:
        for step, lines in enumerate(values, 1):
            for line in map(zip, names, lines.tolist()):
                print(f"step {step}", *(f"{name} {value:.4f}" for name, value in line), sep=" | ", file=file)
    tally = Tally()
    for name, column in zip(np.ravel(names).tolist(), values.reshape(steps, -1).T, strict=True):
        tally.add(name, np.arange(1, steps + 1), column)
    return Input(path, tally)
