"""A run's artifacts as blobs, each downloaded when it is first read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from logbridge.codecs.mlflow.client import Tracking
from logbridge.codecs.mlflow.failures import HttpError
from logbridge.model.blobs import BLOCK_BYTES, Blob, deferred
from logbridge.model.errors import DestinationError, SourceError

_DEEPEST = 64


class Artifacts(ABC):
    def __init__(self, tracking: Tracking, place: str) -> None:
        self._tracking, self._place = tracking, place

    def blobs(self, folder: str = "") -> dict[str, Blob]:
        """By path. One that is not plainly below its folder is passed over."""
        found: dict[str, Blob] = {}
        for path, size in sorted(self._tracking.call(lambda _: self._listed(folder), quick=True).items()):
            above, _, name = path.rpartition("/")
            if above != folder or name in ("", ".", "..") or "\\" in name or path.count("/") > _DEEPEST:
                continue
            found |= self.blobs(path) if size is None else {path: deferred(partial(self._blocks, path), size, path)}
        return found

    @abstractmethod
    def _listed(self, folder: str) -> dict[str, int | None]:
        """The size of each file, and None for each folder."""

    @abstractmethod
    def _download(self, path: str, folder: str) -> Path: ...

    def _blocks(self, path: str) -> Iterator[bytes]:
        with TemporaryDirectory(prefix="logbridge-") as folder:
            try:
                copy = self._tracking.call(lambda _: self._download(path, folder))
            except DestinationError as error:
                raise SourceError(f"the artifact {path} cannot be read: {error}") from error
            yield from Blob.of(copy).blocks()


class RepositoryArtifacts(Artifacts):
    """Those at an artifact URI, through MLflow's client."""

    def _listed(self, folder: str) -> dict[str, int | None]:
        listed = self._tracking.artifacts(self._place).list_artifacts(folder or None)
        return {one.path: None if one.is_dir else one.file_size or 0 for one in listed}

    def _download(self, path: str, folder: str) -> Path:
        return Path(self._tracking.artifacts(self._place).download_artifacts(path, folder))


class ServedArtifacts(Artifacts):
    """Those of a run id, which the server fetches from wherever they are."""

    def _listed(self, folder: str) -> dict[str, int | None]:
        files = self._get("/api/2.0/mlflow/artifacts/list", folder).json().get("files", ())
        return {one["path"]: None if one.get("is_dir") else int(one.get("file_size", 0)) for one in files}

    def _download(self, path: str, folder: str) -> Path:
        with self._get("/get-artifact", path, stream=True) as response, Path(folder, "file").open("wb") as file:
            file.writelines(response.iter_content(BLOCK_BYTES))
        return Path(folder, "file")

    def _get(self, route: str, path: str, **details: Any) -> Any:
        query = {"run_id": self._place, "run_uuid": self._place} | ({"path": path} if path else {})
        response = self._tracking.request("GET", route, params=query, **details)
        if not response.ok:
            raise HttpError(response)
        return response
