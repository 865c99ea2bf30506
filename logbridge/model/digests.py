"""Short hashes that are stored with runs, and so must come out the same in every release."""

import hashlib
from collections.abc import Iterable

import numpy as np

from logbridge.model.series import Floats, Ints


def digest(*parts: object) -> str:
    """A hash of texts, numbers and None, and of lists, tuples and dicts of them.

    Never pass an instance of a class: its name and fields would become part of what is stored.
    """
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def columns_digest(columns: Iterable[Ints | Floats]) -> str:
    running = hashlib.sha256()
    for column in columns:
        running.update(np.ascontiguousarray(column).data)
    return running.hexdigest()[:16]
