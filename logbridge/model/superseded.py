"""Points that a resumed run abandoned. They are kept as `superseded/<n>/<name>`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from logbridge.model import limits
from logbridge.model.media import Media
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.series import Series

_PREFIX = re.compile(r"superseded/\d+/")


def with_superseded(series: dict[str, Series], abandoned: Mapping[str, Sequence[Series]]) -> dict[str, Series]:
    """The curves, and then the abandoned parts of each under the first numbers that are free."""
    named = dict(series)
    for name, parts in abandoned.items():
        plain = name[prefix.end() :] if (prefix := _PREFIX.match(name)) else name
        free = (new for number in count(1) if (new := f"superseded/{number}/{plain}") not in named)
        for part in parts:
            named[next(free)] = part
        limits.check_curves(len(named) - len(series))
    return named


def purged_media(media: Sequence[Media], restart: int) -> list[Media]:
    """The media that were logged before a restart, with those that it abandoned renamed."""
    return [
        replace(one, name=f"superseded/1/{one.name}")
        if one.step is not None and one.step >= restart and not _PREFIX.match(one.name)
        else one
        for one in media
    ]


def purge(run: Run, restarts: Sequence[int], launches: Mapping[str, Mapping[int, int]] | None = None) -> None:
    """Set aside every point at or past the step of a later restart, as TensorBoard does for `SessionLog.START`.

    `launches` gives each curve's number of points by how many restarts precede them. Without it, none do.
    """
    purged_from = np.minimum.accumulate(restarts[::-1])[::-1]
    standing, abandoned = {}, {}
    for name, curve in run.series.items():
        counts = launches[name] if launches else {0: len(curve)}
        launch = np.repeat([*counts], [*counts.values()])
        is_lost = (launch < len(restarts)) & (curve.steps >= purged_from.take(launch, mode="clip"))
        if _PREFIX.match(name) or not is_lost.any():
            standing[name] = curve
            continue
        if not is_lost.all():
            standing[name] = curve.take(~is_lost)
        lost = np.flatnonzero(is_lost)
        cuts = np.flatnonzero(np.diff(launch[lost])) + 1
        limits.check_curves(len(cuts))
        abandoned[name] = [curve.take(part) for part in np.split(lost, cuts)]
    run.series = with_superseded(standing, abandoned)
    if points := sum(len(part) for parts in abandoned.values() for part in parts):
        message = f"points that a restart at step {min(restarts)} or later abandoned are under superseded/"
        run.notices.append(Notice("renamed", message, count=points, code="superseded-points"))
