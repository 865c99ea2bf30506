"""Hashes by which a source, or a run's points, can be recognised later, even after growing."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from weakref import WeakKeyDictionary

import numpy as np

from logbridge.loading.identity import blocks
from logbridge.model.digests import digest
from logbridge.model.errors import SourceError
from logbridge.model.run import Run
from logbridge.model.series import Floats, Ints, Series
from logbridge.model.source import Source
from logbridge.sources.rotated import Concatenated

OUTLINED_CURVES = 200  # keeps a mark within the 8,000 characters of an MLflow tag

_whole: WeakKeyDictionary[Source, tuple[int, str]] = WeakKeyDictionary()


def files_of(run: Run) -> list[Source]:
    """The files whose bytes say which run this is. A database keeps changing, and holds many runs."""
    return [] if run.traits.is_store else [source for source in run.files if source.kind == "file"]


def origin_of(source: Source) -> str:
    """A hash of where the file is."""
    if source.location == "-":
        return ""
    return digest(os.path.abspath(source.path) if source.path else source.location)  # noqa: PTH100


def stamp_of(sources: Sequence[Source]) -> str:
    """A hash of the files' places, sizes and modification times, where all are known."""
    facts = sorted((origin_of(one), one.size or 0, one.modified or 0) for one in sources)
    return digest(facts) if facts and all(origin and modified for origin, _, modified in facts) else ""


def content_of(sources: Sequence[Source]) -> str:
    """A hash of the files' bytes."""
    return digest(sorted(map(_hash_or_place, sources))) if sources else ""


def _hash_or_place(source: Source) -> tuple[int, str]:
    """A damaged file beside a run's log must not cost the run. Reading reports it."""
    try:
        return hash_of(source)
    except SourceError:
        return 0, stamp_of([source])


def earlier_hashes(source: Source) -> list[str]:
    """For a log that is made of several files, what `hash_of` gave before each later one came."""
    if not isinstance(source, Concatenated):
        return []
    ends = accumulate(hash_of(part)[0] for part in source.parts[:-1])
    return [whole for _, whole in sorted(prefix_hashes(source, ends))[:-1]]


def hash_of(source: Source) -> tuple[int, str]:
    """The file's length and hash, decompressed."""
    if source not in _whole:
        running, length = hashlib.sha256(), 0
        for block in blocks(source):
            running.update(block)
            length += len(block)
        _whole[source] = length, running.hexdigest()[:32]
    return _whole[source]


def prefix_hashes(source: Source, lengths: Iterable[int]) -> set[tuple[int, str]]:
    """What `hash_of` gave when the file had each of these lengths, and what it gives now."""
    found = {hash_of(source)}
    pieces, running, block, position = blocks(source), hashlib.sha256(), memoryview(b""), 0
    for length in sorted({length for length in lengths if length < hash_of(source)[0]}):
        while position < length and (block := block or memoryview(next(pieces, b""))):
            piece, block = block[: length - position], block[length - position :]
            running.update(piece)
            position += len(piece)
        found.add((position, running.hexdigest()[:32]))
    return found


def outline(series: dict[str, Series]) -> str:
    """The number of curves, a hash of their points, and each one's length; of a sample, where there are very many."""
    lengths = {code: len(curve) for code, curve in sorted(_by_code(series).items())[:OUTLINED_CURVES]}
    return " ".join([str(len(series)), _points_hash(series, lengths), *(f"{code}:{n}" for code, n in lengths.items())])


def continues(series: dict[str, Series], outlined: str, *, sample_is_enough: bool) -> bool:
    """Whether each outlined curve is a prefix of the curve of its name."""
    count, points_hash, *listed = outlined.split()
    lengths = {code: int(length) for code, length in (one.split(":") for one in listed)}
    return (sample_is_enough or len(lengths) == int(count)) and _points_hash(series, lengths) == points_hash


def columns_hash(columns: Iterable[Ints | Floats]) -> str:
    running = hashlib.sha256()
    for column in columns:
        running.update(np.ascontiguousarray(column).data)
    return running.hexdigest()[:16]


@lru_cache(maxsize=4096)
def _code(name: str) -> str:
    return digest(name)[:7]


def _by_code(series: dict[str, Series]) -> dict[str, Series]:
    return {_code(name): curve for name, curve in series.items()}


def _points_hash(series: dict[str, Series], lengths: dict[str, int]) -> str:
    curves = _by_code(series)
    listed = ((curves[code], length) for code, length in lengths.items() if code in curves)
    return columns_hash(column[:length] for curve, length in listed for column in (curve.steps, curve.values))
