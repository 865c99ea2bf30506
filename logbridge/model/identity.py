"""What a run was when it was read, kept so that later corrections do not change which run it is."""

from dataclasses import dataclass
from typing import Literal

from logbridge.model.series import Series

Basis = Literal["bytes", "points", "id"]


@dataclass(frozen=True, eq=False)
class Identity:
    """Set by reading. Not part of the public API."""

    basis: Basis
    """What tells this run from another that begins alike: its log's bytes, its points, or nothing but its id."""
    name: str
    series: dict[str, Series]
    params_digest: str
    siblings: frozenset[str]
    """The ids of all the runs that the same reading gave."""
    group: str | None = None
    group_id: str = ""
    """Of a group that reading found: the id of its first run, which stays when the file is moved or renamed."""
