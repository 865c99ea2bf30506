"""The keyword arguments that `backfill` and `verify` share, and how they are checked."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from logbridge.archive.path_labels import Templates
from logbridge.archive.report import ArchiveReport
from logbridge.config.settings import Settings, Sources, as_list, split_settings
from logbridge.model.errors import SettingsError
from logbridge.model.options import WriteOptions
from logbridge.sync.deliver import Destination
from logbridge.transform.thinning import FEWEST_POINTS

Progress = Callable[[ArchiveReport], None]


class ArchiveSettings(Settings, total=False):
    name: str | None
    tags: Mapping[str, str] | None
    params: Mapping[str, Any] | None
    ignore: str | Iterable[str] | None
    join: bool
    limit: int | None
    min_points: int | None
    max_points: int | None
    jobs: int | None
    uploads: int | None
    scheduler: str | None
    executor: Executor | None
    progress: Progress | None


class Call:
    """The arguments of one call, in the forms that the work needs. `None` means "not given"."""

    def __init__(self, sources: Sources, settings: ArchiveSettings) -> None:
        given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
        self.sources, self.ignore = as_list(sources), as_list(given.pop("ignore", ()))
        self.join: bool = given.pop("join", True)
        self.limit, self.jobs, self.uploads = (_count(given, name, least=1) for name in ("limit", "jobs", "uploads"))
        self.min_points = _count(given, "min_points", least=0) or 0
        self.max_points = _count(given, "max_points", least=FEWEST_POINTS)
        self.scheduler: str | None = given.pop("scheduler", None)
        self.executor: Executor | None = given.pop("executor", None)
        self.progress: Progress = given.pop("progress", lambda _: None)
        name, tags, params = given.pop("name", None), given.pop("tags", {}), given.pop("params", {})
        self.reading, options = split_settings(given)
        if str(options.out) == "-":
            raise SettingsError("an archive cannot go to standard output: give --out a folder")
        self.templates = Templates(name, options.project, {key: str(tag) for key, tag in tags.items()}, dict(params))
        # Each run fills in a project that is a template for itself.
        self.options = replace(options, project=None) if "{" in (options.project or "") else options


def existing_destinations(to: str | Iterable[str], options: WriteOptions) -> list[Destination]:
    """For reading and removing, which need no leave to write and must not create a store."""
    if not (names := dict.fromkeys(as_list(to))):
        raise SettingsError("name at least one destination")
    return [Destination(name, options) for name in names]


def _count(given: dict[str, Any], name: str, least: int) -> int | None:
    count = given.pop(name, None)
    if count is None or (isinstance(count, int) and count >= least):
        return count
    raise SettingsError(f"{name}: expected a whole number of at least {least}, not {count!r}")
