"""A short stand-in for a run's points, by which the run can be recognised after it has grown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

from logbridge.model.digests import columns_digest, digest
from logbridge.model.series import Series

LISTED_CURVES = 200  # keeps an outline within the 8,000 characters of an MLflow tag


@dataclass(frozen=True)
class Outline:
    """Stored as text: `2 9f3a… 1c0ffee:300 8badf00:30` is two curves, a hash of their points, and their lengths."""

    curves: int
    points_digest: str
    lengths: dict[str, int]
    """By a hash of the curve's name. Only a sample is listed if there are very many curves."""

    @classmethod
    def of(cls, series: dict[str, Series]) -> "Outline":
        lengths = {code: len(curve) for code, curve in sorted(_by_code(series).items())[:LISTED_CURVES]}
        return cls(len(series), _points_digest(series, lengths), lengths)

    @classmethod
    def parse(cls, text: str) -> "Outline":
        curves, points_digest, *listed = text.split()
        return cls(int(curves), points_digest, {code: int(n) for code, n in (one.split(":") for one in listed)})

    def __str__(self) -> str:
        return " ".join([str(self.curves), self.points_digest, *(f"{code}:{n}" for code, n in self.lengths.items())])

    @property
    def lists_all(self) -> bool:
        return len(self.lengths) == self.curves

    @property
    def points(self) -> int | None:
        return sum(self.lengths.values()) if self.lists_all else None

    def length_of(self, name: str) -> int | None:
        """0 for a curve that the run lacks, and None where that cannot be told."""
        return self.lengths.get(_code(name), 0 if self.lists_all else None)

    def begins(self, series: dict[str, Series]) -> bool:
        """Whether each listed curve is the start of the curve of its name in `series`."""
        return _points_digest(series, self.lengths) == self.points_digest


def starts_of(series: dict[str, Series]) -> Callable[[Outline], bool]:
    """`Outline.begins` for many outlines: the points are hashed once for all that have the same lengths."""
    digest_of = cache(lambda lengths: _points_digest(series, dict(lengths)))
    return lambda outline: digest_of(tuple(outline.lengths.items())) == outline.points_digest


@lru_cache(maxsize=4096)
def _code(name: str) -> str:
    return digest(name)[:7]


def _by_code(series: dict[str, Series]) -> dict[str, Series]:
    return {_code(name): curve for name, curve in series.items()}


def _points_digest(series: dict[str, Series], lengths: dict[str, int]) -> str:
    curves = _by_code(series)
    listed = ((curves[code], length) for code, length in lengths.items() if code in curves)
    return columns_digest(column[:length] for curve, length in listed for column in (curve.steps, curve.values))
