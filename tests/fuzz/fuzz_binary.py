"""Fuzzes the readers of event files and `.wandb` files.

An input is a letter for the format, then payloads, which are framed here so that their checksums hold. After any other
letter, the rest is the file itself.
"""

import io
import math
import random
from contextlib import suppress

import atheris
from google.protobuf.message import DecodeError
from harness import MOST_BYTES, PROJECT, RECORDED, check, fuzz, mutate_text, written
from tensorboard.compat.proto.event_pb2 import Event

from logbridge.codecs import tfevents, wandb

_BETWEEN = b"\xff--\xff"
_MESSAGES = {b"T": Event, b"W": wandb.record_type()}
_NUMBERS = [0, 1, -1, 2, 7, 19, 2**31 - 1, 2**63 - 1, -(2**63), 1e308, math.inf, math.nan]


def read(data):
    kind, content = data[:1], data[1:]
    if kind == b"T":
        content = b"".join(map(tfevents.frame, content.split(_BETWEEN)))
    elif kind == b"W":
        content = b"".join(wandb.framed(content.split(_BETWEEN)))
    check("run", content, least_score=1)


def mutate(data, most, seed):
    """Mostly change one field of one record, which leaves the lengths around it true."""
    rng, payloads = random.Random(seed), data[1:].split(_BETWEEN)
    if data[:1] in _MESSAGES and rng.random() < 0.7:
        with suppress(DecodeError, IndexError, TypeError, ValueError):
            index = rng.randrange(len(payloads))
            message = _MESSAGES[data[:1]].FromString(payloads[index])
            _change_field(message, rng)
            payloads[index] = message.SerializeToString()
            return (data[:1] + _BETWEEN.join(payloads))[:most]
    return atheris.Mutate(data, most)


def _change_field(message, rng):
    present = [field for field, _ in message.ListFields()]
    field = rng.choice(present if present and rng.random() < 0.85 else message.DESCRIPTOR.fields)
    value = getattr(message, field.name)
    repeated = hasattr(value, "append")
    if field.message_type:
        _change_field(rng.choice(value or [value.add()]) if repeated else value, rng)
    elif repeated:
        value.append(rng.choice([*_NUMBERS, "loss", "_step", *value]))
    elif isinstance(value, str):
        setattr(message, field.name, mutate_text(value.encode(), MOST_BYTES, rng.random()).decode(errors="ignore"))
    else:
        new = mutate_text(value, MOST_BYTES, rng.random()) if isinstance(value, bytes) else rng.choice(_NUMBERS)
        setattr(message, field.name, new)


def seeds():
    events = [written("tensorboard", "*tfevents*"), *(p.read_bytes() for p in RECORDED.glob("*/piped/**/*tfevents*"))]
    runs = [written("wandb", "*.wandb"), *(path.read_bytes() for path in PROJECT.glob("tests/**/*.wandb"))]
    for kind, files, wire in ((b"T", events, tfevents), (b"W", runs, wandb)):
        for content in files:
            payloads = [payload for payload in wire.read_records(io.BytesIO(content)) if len(payload) < 2000]
            yield b"-" + content[:1000]
            yield from (kind + _BETWEEN.join(payloads[at : at + 12]) for at in range(0, len(payloads[:120]), 12))


if __name__ == "__main__":
    fuzz(read, seeds(), mutate)
