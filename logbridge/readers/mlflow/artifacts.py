"""A run's artifacts: where they lie on this disk, and which of them are media."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from logbridge.codecs.mlflow.addresses import Address, folder_path
from logbridge.codecs.mlflow.media import LOGGED_ARTIFACTS, parsed_image_path, table_paths
from logbridge.codecs.mlflow.ownership import INHERITED, Ownership
from logbridge.codecs.mlflow.tags import RECORD, unpack
from logbridge.model.blobs import Blob
from logbridge.model.media import Media
from logbridge.model.media_index import INDEX, add_indexed, index_events
from logbridge.model.run import Run
from logbridge.sources.run_files import Listing, list_files


def needs_files(tags: Mapping[str, str], address: Address) -> bool:
    """Reading back what logbridge wrote needs no access to artifacts, unless it wrote media."""
    return not address.written_by or bool(unpack(RECORD, tags).get("indexed"))


def local_files(uri: str, run_id: str, experiment_id: str, beside: Path) -> Listing | None:
    """None if they are out of reach. A store may have been moved, so the usual places `beside` it are tried too.

    The store says where they are, but is believed only of a folder that is named as MLflow names this run's.
    """
    stated = folder_path(uri) if not uri.startswith(("mlflow-artifacts:", "dbfs:")) else None
    folders = [(beside / stated).parent] if stated else []
    if run_id.isalnum() and experiment_id.isalnum():
        folders += [beside / top / inner / run_id for top in ("mlartifacts", "mlruns") for inner in (experiment_id, "")]
    for folder in folders:
        if os.path.isdir(folder) and Path(os.path.realpath(folder)).name == run_id:  # noqa: PTH112 (never raises)
            return list_files(folder, "artifacts")
    # MLflow makes a run's folder with its first artifact, so a run may rightly have none.
    is_empty = stated and folders[0].name == run_id and any(map(os.path.isdir, folders[0].parents[:3]))
    return (
        Listing() if is_empty or (uri.startswith("mlflow-artifacts:") and (beside / "mlartifacts").is_dir()) else None
    )


def add_files(run: Run, listing: Listing, tags: Mapping[str, str], only_own: bool) -> None:
    """`only_own` leaves out what people have added to a run that logbridge wrote."""
    files = dict(listing.files)
    if unpack(RECORD, tags):
        events = index_events(files.get(INDEX))
        add_indexed(run, events, files)
        attached = Ownership.of(tags).files
        if only_own or attached is None:
            return
        own = {INDEX, *(one["path"] for one in events), *(name for name in attached if attached[name] != INHERITED)}
        files = {path: content for path, content in files.items() if path not in own}
    tables = set(table_paths(tags.get(LOGGED_ARTIFACTS, "")))
    media: list[Media] = []
    for path, content in files.items():
        if (found := _media(path, content, tables)) is None:
            run.artifacts[path] = content
        media += found or ()
    run.media += sorted(media, key=lambda one: (one.step or 0, one.time or 0))
    run.notices += listing.notices()


def _media(path: str, content: Blob, tables: set[str]) -> list[Media] | None:
    if image := parsed_image_path(path):
        key, step, milliseconds, is_thumbnail = image
        return [] if is_thumbnail else [Media(key, "image", content, step, milliseconds / 1000, ".png")]
    suffix = PurePosixPath(path).suffix
    return [Media(path.removesuffix(suffix), "table", content, suffix=suffix)] if path in tables else None
