"""Compares the media and artifacts of two versions of a run, and keeps those that only the stored one has."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from logbridge.model.digests import digest
from logbridge.model.media import Media, counted
from logbridge.model.run import Run
from logbridge.transform.masking import mask_run


def media_digest(run: Run) -> str:
    """Empty for a run without media or artifacts."""
    media = sorted(digest(*_identity(one), one.time) for one in run.media)
    artifacts = sorted((path, content.digest) for path, content in run.artifacts.items())
    return digest(media, artifacts) if media or artifacts else ""


def lacking(expected: Run, found: Run) -> Iterator[str]:
    """One line for each name of which `found` lacks something, or has other bytes."""
    absent = _not_in(expected.media, found.media, _identity)
    totals = Counter((one.kind, one.name) for one in expected.media)
    firsts = {(one.kind, one.name): one for one in reversed(absent)}
    for (kind, name), count in Counter((one.kind, one.name) for one in absent).items():
        where = "" if (step := firsts[kind, name].step) is None else f", the first at step {step}"
        yield f"{kind} {name} lacks or differs in {count:,} of {totals[kind, name]:,}{where}"
    for path, content in expected.artifacts.items():
        if found.artifacts.get(path) != content:
            yield f"artifact {path} {'has other bytes' if path in found.artifacts else 'is missing'}"


def media_changes(old: Run, new: Run) -> Iterator[str]:
    for one, other, what in ((old, new, "removed"), (new, old, "added")):
        if some := counted(_not_in(one.media, other.media, _identity), len(one.artifacts.keys() - other.artifacts)):
            yield f"{some} {what}"
    for path, content in old.artifacts.items():
        if new.artifacts.get(path, content) != content:
            yield f"artifact {path} has other bytes"


def keep_media(stored: Run, run: Run, has_shrunk: bool) -> tuple[Run, str]:
    """The run with what only the stored one has, and that in words.

    Unless the source has shrunk, bytes that it still gives were only renamed or moved to another step.
    """
    media = _not_in(stored.media, run.media, _identity if has_shrunk else lambda one: one.content.digest)
    artifacts = {path: content for path, content in stored.artifacts.items() if path not in run.artifacts}
    return replace(run, media=media + run.media, artifacts=artifacts | run.artifacts), counted(media, len(artifacts))


def remasked(stored: Run, run: Run, keep_secrets: bool) -> Run:
    """A stored run for `keep_media`, if `--keep-secrets` may have changed: the same text then has other bytes."""
    given = {(one.name, one.step) for one in run.media}
    rest = Run(media=[one for one in stored.media if (one.name, one.step) not in given], artifacts=stored.artifacts)
    return rest if keep_secrets else mask_run(rest)


def _identity(media: Media) -> tuple[Hashable, ...]:
    """Without its time, which trackers round."""
    return media.name, media.kind, media.step, media.caption, media.content.digest


def _not_in(some: Sequence[Media], others: Sequence[Media], key: Callable[[Media], Hashable]) -> list[Media]:
    unmatched, absent = Counter(map(key, others if some else ())), []
    for one in some:
        unmatched[found := key(one)] -= 1
        if unmatched[found] < 0:
            absent.append(one)
    return absent
