"""An `mlruns` folder, or one experiment or run of it, read without MLflow, which would write to it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from logbridge.codecs.mlflow.addresses import Address
from logbridge.codecs.mlflow.tags import NAME, PARENT
from logbridge.model.notices import Notice
from logbridge.readers.mlflow.artifacts import local_files, needs_files
from logbridge.readers.mlflow.logged import LoggedRun, chosen, curve, name_of_unnamed
from logbridge.sources.run_files import Listing, list_files

_META = "meta.yaml"
_STATUSES = {"3": "FINISHED", "4": "FAILED"}


def experiment_folders(folder: Path) -> list[Path]:
    """The experiments of the store that the folder is, or is a part of. None if it is no such folder."""
    if _holds(folder, b"artifact_uri:"):
        return [folder.parent]
    if _holds(folder, b"artifact_location:"):
        return [folder]
    with suppress(OSError), os.scandir(folder) as entries:
        numbered = sorted(Path(entry) for entry in entries if entry.name.isdigit())
        return [one for one in numbered if _holds(one, b"artifact_location:")]
    return []


def folder_runs(folder: Path, address: Address, notices: list[Notice]) -> Iterator[LoggedRun]:
    """One unreadable run, as a killed job leaves, is a notice."""
    experiments = {one.name: (one, _meta(one)) for one in experiment_folders(folder)}
    names = {key: meta.get("name", "Default") for key, (_, meta) in experiments.items()}
    only = folder.name if _holds(folder, b"artifact_uri:") else address.run
    for key in sorted(chosen(address, names)):
        parent, meta = experiments[key]
        models = [_meta(one).get("source_run_id") for one in parent.glob("models/*/")]
        parents = set() if address.written_by else _parents(parent)
        for one in [parent / only] if only else sorted(parent.iterdir()):
            about = _meta(one)
            deleted = "deleted" in (meta.get("lifecycle_stage"), about.get("lifecycle_stage"))
            if "artifact_uri" in about and (only or not deleted):
                run = _run(one, about, names[key], models, notices)
                run.has_children, run.parent_name = (
                    run.id in parents,
                    _name(parent, names[key], run.tags.get(PARENT, "")),
                )
                run.files = _files(one, run.artifact_uri) if needs_files(run.tags, address) else run.files
                yield run
            elif not about and (one / "metrics").is_dir():
                notices.append(
                    Notice("damaged", f"{one} was skipped: its {_META} is missing or damaged", code="unreadable-file")
                )


def _parents(experiment: Path) -> set[str]:
    """The ids of the runs that others are nested under."""
    tags = (path for path in experiment.glob(f"*/tags/{PARENT}") if path.is_file())
    return {path.read_text("utf-8", "replace") for path in tags}


def _name(experiment: Path, name: str, run_id: str) -> str | None:
    if not run_id.isalnum() or not (meta := _meta(experiment / run_id)):
        return None
    return meta.get("run_name") or dict(_texts(experiment / run_id / "tags")).get(NAME) or name_of_unnamed(name, run_id)


def _files(folder: Path, uri: str) -> Listing | None:
    listing = list_files(folder, "artifacts")
    if listing.files or listing.unfollowed:
        return listing
    return local_files(uri, folder.name, folder.parent.name, folder.parent.parent.parent)


def _run(folder: Path, meta: dict[str, Any], experiment: str, models: list[Any], notices: list[Notice]) -> LoggedRun:
    run_id = meta.get("run_id") or meta.get("run_uuid") or folder.name
    start, end = (int(meta[key]) if meta.get(key, "").isdigit() else None for key in ("start_time", "end_time"))
    status = _STATUSES.get(meta.get("status", ""), "")
    tags, params = dict(_texts(folder / "tags")), dict(_texts(folder / "params"))
    run = LoggedRun(run_id, meta.get("run_name") or meta.get("name"), experiment, status, start, end, tags, params)
    run.series = {
        key: curve(_points(text, f"{key} of run {run_id}", notices)) for key, text in _texts(folder / "metrics")
    }
    run.models, run.artifact_uri = models.count(run_id), meta["artifact_uri"]
    return run


def _points(text: str, what: str, notices: list[Notice]) -> Iterator[tuple[int, float, int]]:
    """Each line is a timestamp, a value and, since MLflow 1.0, a step. A last line with no end was cut."""
    *lines, cut = text.split("\n")
    damaged = bool(cut)
    for fields in map(str.split, lines):
        try:
            yield _whole(fields[2]) if len(fields) > 2 else 0, float(fields[1]), _whole(fields[0])
        except (ValueError, IndexError, OverflowError):
            damaged |= bool(fields)
    if damaged:
        notices.append(Notice("damaged", f"{what} has lines that are cut short or damaged", code="damaged-records"))


def _whole(text: str) -> int:
    """MLflow writes a step as it was given, which may be `50.0`."""
    number = int(text) if text.lstrip("-").isdigit() else int(float(text))
    if abs(number) >= 2**63:
        raise OverflowError(text)
    return number


def _texts(folder: Path) -> Iterator[tuple[str, str]]:
    """A key with slashes is a path below the folder."""
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != ".DS_Store":
            yield path.relative_to(folder).as_posix(), path.read_text("utf-8", "replace")


def _holds(folder: Path, key: bytes) -> bool:
    with suppress(OSError):
        if (folder / _META).is_file():
            with (folder / _META).open("rb") as file:
                return key in file.read(4096)
    return False


def _meta(folder: Path) -> dict[str, Any]:
    import yaml

    with suppress(OSError, yaml.YAMLError, AttributeError, RecursionError):
        found = yaml.load((folder / _META).read_bytes(), yaml.BaseLoader)  # builds only text, lists and dicts
        return {key: value for key, value in found.items() if isinstance(value, str)}
    return {}
