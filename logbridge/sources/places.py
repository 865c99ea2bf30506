"""Where each file of a tree stands, by the names of all of them: in which run's folder, and in which job there."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from logbridge.knowledge.layouts import JobLayout, job_layouts
from logbridge.knowledge.regexes import lazy
from logbridge.knowledge.vocabulary import is_result
from logbridge.sources import layout

WANDB_RUN = JobLayout("a W&B run", one_training=True)
_WANDB_FOLDER = lazy(r"(?:offline-|dry)?run-(\d{8}_\d{6})-(.+)")
_MEMBER = lazy(r"(?<![a-z])(client|actor|worker|agent)(?:[-_][a-z]+)?[-_]?(\d+)(?!\d)", re.IGNORECASE)
_MEMBERS_FOLDER = lazy(r"(client|actor|worker|agent)s?(_logs?)?", re.IGNORECASE)


class Place(NamedTuple):
    folder: PurePosixPath
    """The folder of the run."""
    stem: str
    """The file's own name, or nothing for a generic one such as `train.log`."""

    @property
    def job(self) -> tuple[PurePosixPath, str]:
        """What `adam_train.log` and `adam_val_acc.csv` in one folder share."""
        return self.folder, layout.job_key(self.stem)


class Places:
    """The places of some logs and settings files."""

    def __init__(self, paths: Iterable[PurePosixPath]) -> None:
        paths = set(paths)
        logs = {path for path in paths if not layout.is_settings(path)}
        self.layouts = _job_folders(paths - logs, logs)
        """The folders that a framework made for one job."""
        self._ranks = layout.ranks(logs)
        self._members = _named_clients(paths - logs, logs) | _members(logs)
        self._homes = (
            _wandb_launches(paths) | _further_validations(logs) | _settings_folders(paths - logs, self.layouts)
        )
        self.by_metric = _filed_by_metric(logs)
        """The tables that lie in a folder for each metric, as `loss/gru.csv` and `acc/gru.csv` do."""

    def of(self, path: PurePosixPath) -> Place:
        plain = self._members[path][0] if path in self._members else path
        folder = layout.run_folder(plain.parent if path in self.by_metric else plain, self.layouts)
        return Place(self._homes.get(folder, folder), layout.stem(self._ranks.get(path, (plain, 0))[0].name))

    def member(self, path: PurePosixPath) -> str | None:
        """Return `client_3` for a file of the fourth among a job's clients or the like, or a client's name."""
        return self._members[path][1] if path in self._members else None

    def layout_of(self, folder: PurePosixPath) -> JobLayout | None:
        return WANDB_RUN if _WANDB_FOLDER.fullmatch(folder.name) else self.layouts.get(folder)


def _job_folders(settings: set[PurePosixPath], logs: set[PurePosixPath]) -> dict[PurePosixPath, JobLayout]:
    names = defaultdict(list)
    for path in logs if settings else ():
        names[path.parent].append(path.name)
    found = {}
    for known in reversed(job_layouts()):
        for path in (path for path in settings if path.match(known.settings)):
            folder = path.parents[known.settings.count("/")]
            if known.beside == "*" or any(fnmatchcase(name, known.beside) for name in names[folder]):
                found[folder] = known
    return found


def _settings_folders(
    settings: set[PurePosixPath], jobs: dict[PurePosixPath, JobLayout]
) -> dict[PurePosixPath, PurePosixPath]:
    """Map each subfolder in which a framework keeps a job's settings to the job's folder."""
    below = ((path, path.parent.parent) for path in settings)
    return {
        one.parent: job for one, job in below if job in jobs and "/" in (glob := jobs[job].settings) and one.match(glob)
    }


def _wandb_launches(paths: set[PurePosixPath]) -> dict[PurePosixPath, PurePosixPath]:
    """Map each W&B folder to the first with its id. `latest-run` is a link, but a copy of a tree makes it a folder."""
    first: dict[tuple[PurePosixPath, str], PurePosixPath] = {}
    found, by_id = {}, {}
    folders = {layout.run_folder(path) for path in paths}
    named = [(match[1], match[2], one) for one in folders if (match := _WANDB_FOLDER.fullmatch(one.name))]
    for _, run_id, folder in sorted(named):
        found[folder] = found[folder.with_name("latest-run")] = first.setdefault((folder.parent, run_id), folder)
        by_id[f"run-{run_id}.wandb"] = found[folder]
    for path in (path for path in paths if path.name in by_id):
        found.setdefault(layout.run_folder(path), by_id[path.name])
    return found


def _further_validations(logs: set[PurePosixPath]) -> dict[PurePosixPath, PurePosixPath]:
    """Map each event folder such as `valid1` to the run's folder, if `valid` lies beside it."""
    events = {path.parent: path for path in logs if "tfevents" in path.name}
    further = (folder for folder in events if layout.FURTHER_VALIDATION.fullmatch(folder.name))
    return {one: layout.run_folder(first) for one in further if (first := events.get(one.with_name("valid")))}


def _filed_by_metric(logs: set[PurePosixPath]) -> set[PurePosixPath]:
    namesakes = defaultdict(list)
    for path in (path for path in logs if path.suffix in (".csv", ".json")):
        # `focal_loss/` is an experiment.
        if is_result(path.parent.name) and not layout.job_key(path.parent.name) and layout.stem(path.name):
            namesakes[path.parent.parent, path.name].append(path)
    return {path for paths in namesakes.values() if len(paths) > 1 for path in paths}


def _named_clients(
    settings: set[PurePosixPath], logs: set[PurePosixPath]
) -> dict[PurePosixPath, tuple[PurePosixPath, str]]:
    """As `_members`, for `clients/paris.csv` and `clients/paris/log.csv` below a job's own settings and log."""
    below = [path for path in logs if "clients" in path.parts[-3:-1]]
    jobs = {*map(layout.run_folder, settings)} & {*map(layout.run_folder, logs)} if below else set()
    found = {}
    for path in below:
        client = path if path.parent.name == "clients" else path.parent
        if client.parents[1] in jobs and (name := layout.stem(client.name)):
            found[path] = client.parents[1] / ".log", name
    return found


def _members(logs: set[PurePosixPath]) -> dict[PurePosixPath, tuple[PurePosixPath, str]]:
    """For each log of one client or the like among several: its path as the job's own file, and its label."""
    families: dict[tuple[PurePosixPath, str], dict[PurePosixPath, int]] = defaultdict(dict)
    for path in logs:
        if "tfevents" not in path.name and (match := _MEMBER.search(path.name)):
            folder, name = path.parent, _MEMBER.sub("", path.name).lstrip("-_").replace("_.", ".")
        elif match := _MEMBER.fullmatch(path.parent.name):
            folder, name = path.parent.parent, "" if "tfevents" in path.name else path.name
        else:
            continue
        folder = folder.parent if _MEMBERS_FOLDER.fullmatch(folder.name) else folder
        families[folder / (name or ".log"), match[1].lower()][path] = int(match[2])
    found: dict[PurePosixPath, tuple[PurePosixPath, str]] = {}
    for (plain, word), family in families.items():
        numbers = set(family.values())
        first = min(numbers) if word == "client" else 0  # `agent_1` and `agent_2` are as often two trainings
        if first < 2 <= len(numbers) and numbers == set(range(first, first + len(numbers))):
            found |= {path: (plain, f"{word}_{number}") for path, number in family.items()}
    return found
