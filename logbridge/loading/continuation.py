"""Finds the logs of a job that was preempted: `slurm-1.out` stops at step 900, and `slurm-2.out` starts at 800.

A wrong join mixes two experiments and a missed one loses nothing, so any doubt leaves the logs apart.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from logbridge.knowledge.regexes import lazy
from logbridge.loading.agreement import is_telling
from logbridge.model.digests import digest
from logbridge.model.options import ReadOptions
from logbridge.model.origin import ORIGIN_TAG, PROJECT_TAG
from logbridge.model.run import Run
from logbridge.model.series import Floats

CLOCK_SLACK_SECONDS = 60  # between the nodes of a cluster
NEIGHBOURS = 300  # how many logs of a folder, before and after in time, are tried by counters alone

_CHECKPOINT = lazy(r"[\w.=+~-]*(?:[/\\][\w.=+~-]+)+|[\w.=+-]+\.(?:pth?|ckpt|bin|safetensors|h5|keras|pkl|tar)\b")
# Settings that differ between the launches of one job.
_LAUNCH_PARAM = lazy(
    r"resum|restor|ckpt|checkpoint|load|start|job|slurm|host|node|port|addr|url|rank|pid|time|date|device|gpu|"
    r"(log|out|output|save|work|run|logging)_?(dir|file|path|name|id)",
    re.IGNORECASE,
)


class Span(NamedTuple):
    """The first and last value of a counter, and how much it usually rises between points."""

    first: float
    last: float
    stride: float

    @property
    def begins_late(self) -> bool:
        return self.first > 1.5 * self.stride + 1


@dataclass(frozen=True)
class Link:
    """The facts about a run that `find_chains` needs. The scan cache stores them as JSON."""

    spans: dict[str, Span]
    curves: list[str]
    params: dict[str, str]
    """Hashes, since a value may be a credential."""
    finished: bool
    start_time: float | None
    end_time: float | None
    modified: float
    saved: list[str]
    """The paths of the checkpoints that it wrote."""
    resumed: list[str]
    """The paths of the checkpoints that it began from."""
    wandb_id: str = ""
    """A hash of its project and id in W&B, which alone say what it may continue."""

    @property
    def begins_late(self) -> bool:
        return any(span.begins_late for span in self.spans.values())

    def may_chain(self, has_neighbours: bool) -> bool:
        """Return whether another log could continue this one, or this one another."""
        is_open = self.begins_late or not self.finished
        return bool(self.wandb_id) or (is_open and (has_neighbours or bool(self.saved or self.resumed)))


def stable_params(params: dict[str, Any]) -> dict[str, str]:
    """Return hashes of the params that should stay the same when a job is launched again."""
    return {name: digest(value) for name, value in params.items() if not _LAUNCH_PARAM.search(name)}


def link_of(run: Run) -> Link:
    """Return the link of a run that has at least one curve."""
    spans = {"step": _span(max(run.series.values(), key=len).steps.astype(np.float64))}
    if "epoch" in run.series and len(epochs := run.series["epoch"].values[np.isfinite(run.series["epoch"].values)]):
        spans["epoch"] = _span(epochs)
    return Link(
        spans=spans,
        curves=sorted(run.series),
        params=stable_params(run.params),
        finished=run.status == "finished",
        start_time=run.start_time,
        end_time=run.end_time,
        modified=max((file.modified or 0 for file in run.files), default=0),
        saved=_checkpoints(run, "checkpoint"),
        resumed=_checkpoints(run, "resume"),
    )


def link_between_groups(runs: list[Run], options: ReadOptions) -> Link | None:
    """Return the link of a group of files. None if it gave several runs, or a run that its tracker keeps whole."""
    if len(runs) != 1 or not runs[0].series or options.grouping != "auto":
        return None
    (run,) = runs
    if run.format == "wandb" and run.files[0].kind == "file" and ORIGIN_TAG in run.tags:
        return replace(link_of(run), wandb_id=digest(run.tags[ORIGIN_TAG], run.tags.get(PROJECT_TAG)))
    return None if run.traits.is_tracker else link_of(run)


def resumes(run: Run, later: Run) -> bool:
    """Return whether `later` goes on from `run`, for two tracker files that are known to be of one job.

    Sharing a job is most of the evidence, so it is enough that `later` does not start over. Console logs need
    `find_chains`.
    """
    shared = [(run.series[name], new) for name, new in later.series.items() if name in run.series and is_telling(name)]
    # Episodes end at different steps each time, so a fresh start may lie a little after the earlier one.
    later_steps = sum(new.steps[0] - old.steps[0] > _span(old.steps.astype(float)).stride / 2 for old, new in shared)
    return not later.traits.is_console and later.start_time is not None and 2 * later_steps > len(shared)


def find_chains(links: Sequence[Link], folders: Sequence[object]) -> list[list[int]]:
    """Sort the indexes of `links` into one list for each job, oldest launch first.

    `folders` says where each log lies. A log that continues no other, or could continue several, starts a list.
    """
    savers, by_folder, place = defaultdict(list), defaultdict[object, list[int]](list), {}
    for index in sorted(range(len(links)), key=lambda index: links[index].start_time or links[index].modified):
        place[index] = len(by_folder[folders[index]])
        by_folder[folders[index]].append(index)
        for ending in {*map(_ending, links[index].saved)}:
            savers[ending].append(index)
    by_id = defaultdict(list)
    for index, link in enumerate(links):
        by_id[link.wandb_id].append(index)
    chains: dict[int, list[int]] = {}

    def best(index: int, candidates: list[int]) -> list[list[int]]:
        """Return those of the candidates' chains that the log at `index` most clearly continues."""
        found = defaultdict(list)
        for chain in {chains[one][0]: chains[one] for one in candidates if one in chains}.values():
            same_folder = folders[chain[-1]] == folders[index]
            found[_evidence([links[one] for one in chain], links[index], same_folder)].append(chain)
        return found[max(found)] if any(found) else []

    for index in sorted(range(len(links)), key=lambda index: [span.first for span in links[index].spans.values()]):
        fitting = []
        if links[index].begins_late and links[index].wandb_id:
            fitting = best(index, by_id[links[index].wandb_id])
        elif links[index].begins_late:
            # A path that very many jobs save to, such as `checkpoints/last.pt`, points at none of them.
            named = [savers[_ending(path)] for path in links[index].resumed]
            beside = by_folder[folders[index]][max(0, place[index] - NEIGHBOURS) : place[index] + NEIGHBOURS]
            fitting = best(index, [one for some in named if len(some) <= NEIGHBOURS for one in some]) or best(
                index, beside
            )
        chains[index] = fitting[0] if len(fitting) == 1 else []
        chains[index].append(index)
    return sorted(chain for index, chain in chains.items() if chain[0] == index)


def _evidence(chain: list[Link], later: Link, same_folder: bool) -> int:
    """Rate how surely `later` continues the chain: 0 for not at all, 1 by its counters, more by a checkpoint."""
    last = chain[-1]
    if last.wandb_id or later.wandb_id:
        is_next = last.wandb_id == later.wandb_id and _follows_in_time(last, later)
        return int(is_next and _share_redone(chain, later) is not None)
    if last.finished or not _follows_in_time(last, later):
        return 0
    lost = _share_redone(chain, later)
    if lost is None or not _same_experiment(last, later):
        return 0
    saved = [path for link in chain for path in link.saved]
    depth = max((_shared_tail(path, other) for path in later.resumed for other in saved), default=0)
    if depth >= 2 or (depth and same_folder):
        return 1 + depth + same_folder
    # A checkpoint from elsewhere tells against it.
    return int(same_folder and lost <= 0.5 and not (later.resumed and saved))


def _share_redone(chain: list[Link], later: Link) -> float | None:
    """Return the share of the chain that `later` repeats, or None if its counter does not pick up from there."""
    axis = next(axis for axis, span in later.spans.items() if span.begins_late)
    if axis not in chain[0].spans or axis not in chain[-1].spans:
        return None
    first, last, begin = chain[0].spans[axis].first, chain[-1].spans[axis], later.spans[axis]
    if not first < begin.first <= last.last + 2 * max(last.stride, begin.stride):
        return None
    return (last.last - begin.first) / max(last.last - first, last.stride)


def _follows_in_time(earlier: Link, later: Link) -> bool:
    if earlier.end_time is not None and later.start_time is not None:
        return later.start_time >= earlier.end_time - CLOCK_SLACK_SECONDS
    return later.modified >= earlier.modified - CLOCK_SLACK_SECONDS  # copying a folder shuffles its times a little


def _same_experiment(earlier: Link, later: Link) -> bool:
    """Return False for a fine-tune, which changes a param, has other curves or saves checkpoints elsewhere."""
    return (
        all(later.params.get(name, value) == value for name, value in earlier.params.items())
        and 2 * len({*earlier.curves} & {*later.curves}) > min(len(earlier.curves), len(later.curves))
        and len({_folder_pattern(path) for path in (*earlier.saved[-1:], *later.saved[-1:])}) <= 1
    )


def _span(counter: Floats) -> Span:
    advances = np.diff(np.unique(counter))
    return Span(float(counter[0]), float(counter[-1]), float(np.median(advances)) if len(advances) else 1.0)


def _checkpoints(run: Run, kind: str) -> list[str]:
    paths = (path for note in run.notes if note.kind == kind for path in _CHECKPOINT.findall(note.text[:2000]))
    # `3/10` and `it/s` are no paths.
    return [*{path.replace("\\", "/").rstrip("."): None for path in paths if re.search(r"[^\W\d]{3}", path)}]


def _ending(path: str) -> tuple[str, ...]:
    return tuple(path.split("/")[-2:])


def _folder_pattern(path: str) -> str:
    """Return a checkpoint's folder without digits, since each launch may make a `version_N` or a dated folder."""
    return re.sub(r"\d+", "", path.rpartition("/")[0])


def _shared_tail(path: str, other: str) -> int:
    """Return how many parts the shorter path has if the longer one ends with it, and otherwise 0."""
    short, long = sorted(([part for part in text.split("/") if part.strip(".")] for text in (path, other)), key=len)
    return len(short) if long[len(long) - len(short) :] == short else 0
