"""The store that the options name, and the steps of writing to it, each safe to try again."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from logbridge.codecs.mlflow.addresses import Address, folder_path, sqlite_path
from logbridge.codecs.mlflow.artifacts import RepositoryArtifacts
from logbridge.codecs.mlflow.client import ALL_STAGES, Tracking
from logbridge.codecs.mlflow.tags import NAME, OWN
from logbridge.codecs.mlflow.versions import has_retired_folders
from logbridge.model.blobs import Blob
from logbridge.model.errors import DestinationError, SettingsError
from logbridge.model.options import WriteOptions
from logbridge.sources.run_files import list_files
from logbridge.writers.base import Attachment
from logbridge.writers.mlflow.database import Database
from logbridge.writers.mlflow.limits import Limits

_CREATION = OWN + "creation"
_FOR_TRAINING = {"mlflow.experimentKind": "custom_model_development"}  # as opposed to LLM traces
_BEING_COPIED = ".artifact.uploading.logbridge"  # MLflow hides names that begin so
_PROBE_FOLDER = "logbridge-check"
_PROBE = Attachment("logbridge-check.txt", b"logbridge checked that artifacts can be uploaded here.\n")


class Store:
    def __init__(self, options: WriteOptions) -> None:
        self._options = options
        beside = options.out and f"sqlite:///{options.out / 'mlflow.db'}"
        uri = options.tracking_uri or beside or os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"
        path, self.folder = sqlite_path(uri), folder_path(uri)
        self.database = Database(options.out / "mlflow.db" if options.out and uri == beside else path) if path else None
        self.uri = self.database.uri if self.database else Address.parse(uri).uri
        if self.folder:
            self.uri = self.folder.absolute().as_uri()
        self.tracking = Tracking(self.uri, self.database.file if self.database else None)
        self.limits = Limits(self.tracking)
        self._experiments: dict[str, Any] = {}
        self._artifact_locations: dict[str, str] = {}

    def exists(self) -> bool:
        """A local store is made only when there is a run to put in it."""
        return self.database.exists() if self.database else not self.folder or self.folder.exists()

    def check(self, dry_run: bool) -> None:
        if str(self._options.out) == "-" and not self._options.tracking_uri:
            raise SettingsError("mlflow cannot be written to standard output: give --out a folder")
        if self.folder and not self._may_use_folder():
            raise DestinationError(
                f"the tracking URI {self.folder} is a folder, and MLflow has retired its file store: use "
                "sqlite:///mlflow.db or a server's http:// URL, or set MLFLOW_ALLOW_FILE_STORE=true to write there"
            )
        if self.database:
            self.database.check()
        if not self.exists():
            return
        self.tracking.reach()
        is_local = self.database or self.folder or dry_run
        experiment = self._find_experiment(None, quick=True) if is_local else self.experiment(None, quick=True)
        if experiment and self._options.attach != "none" and not dry_run:
            self._check_artifacts(experiment)

    @property
    def can_take_out(self) -> bool:
        """Whether points and params can be deleted from a run."""
        return bool(self.database and self.database.takes_bulk_inserts())

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.tracking.guarded(), ExitStack() as held:
            if self.database:
                held.enter_context(self.database.lock())
                if not self.database.exists():
                    with self.tracking.guarded(uses_mlflow=True):
                        self.database.create()
                held.enter_context(self.database.file.sharing_commits())
            yield

    def experiment(self, suggested: str | None, quick: bool = False) -> Any:
        """The experiment that the options or the environment choose, else the suggested one. It is made if need be."""
        name = self._experiment_name(suggested)
        location = self.database and self.database.artifacts.as_uri()

        def create(client: Any) -> Any:
            try:
                return client.get_experiment(client.create_experiment(name, location, _FOR_TRAINING))
            except Exception:
                if made_meanwhile := client.get_experiment_by_name(name):
                    return made_meanwhile
                raise

        if name not in self._experiments:
            found = self._find_experiment(suggested, quick)
            self._experiments[name] = found or self.tracking.call(create, quick=quick)
        return self._experiments[name]

    def search(self, tag: str, value: str | None) -> list[Any]:
        """The runs of any experiment, deleted ones too, that have this tag; with this value, if one is given."""
        if not self.exists():
            return []
        condition = "LIKE '%'" if value is None else f"= '{value}'"
        query = {"filter_string": f"tags.`{tag}` {condition}", "run_view_type": ALL_STAGES}
        return list(self.tracking.runs(self.tracking.experiments(), **query))

    def run(self, run_id: str) -> Any:
        """None if there is no such run."""

        def get(client: Any) -> Any:
            try:
                return client.get_run(run_id)
            except Exception as error:
                if getattr(error, "error_code", None) in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                    return None
                raise

        return self.tracking.call(get) if self.exists() else None

    def create_run(self, experiment_id: str, start_time: int, tags: dict[str, str]) -> str:
        token = secrets.token_hex(8)
        made = self.tracking.call(
            lambda client: [client.create_run(experiment_id, start_time, tags | {_CREATION: token}, tags[NAME])],
            done=lambda client: client.search_runs([experiment_id], f"tags.`{_CREATION}` = '{token}'"),
        )
        self._artifact_locations[made[0].info.run_id] = made[0].info.artifact_uri
        return str(made[0].info.run_id)

    def log(self, run_id: str, tags: dict[str, str], params: dict[str, str] | None = None) -> None:
        self.tracking.log(run_id, tags, params or {})

    def delete_tag(self, run_id: str, key: str) -> None:
        self.tracking.call(
            lambda client: client.delete_tag(run_id, key),
            done=lambda client: key not in client.get_run(run_id).data.tags,
        )

    def delete_run(self, run_id: str) -> None:
        self.tracking.call(
            lambda client: client.delete_run(run_id),
            done=lambda client: client.get_run(run_id).info.lifecycle_stage == "deleted",
        )

    def put(self, run_id: str, path: str, content: Blob) -> None:
        """Write one artifact."""
        above, _, name = path.rpartition("/")
        if folder := self._local_folder(self._artifact_location(run_id)):
            with self.tracking.guarded():
                _write(folder / path, content)
            return
        with _as_file(name, content) as file:
            self._with_artifacts(run_id, lambda repository: repository.log_artifact(str(file), above or None))

    def blobs(self, run_id: str) -> dict[str, Blob]:
        """All of a run's artifacts, by their paths."""
        location = self._artifact_location(run_id)
        folder = self._local_folder(location)
        return list_files(folder).files if folder else RepositoryArtifacts(self.tracking, location).blobs()

    def artifacts(self, run_id: str) -> dict[str, int]:
        """The size of each file or folder at the top of a run's artifacts."""
        listed = self._with_artifacts(run_id, lambda repository: repository.list_artifacts(None))
        return {one.path: -1 if one.is_dir else one.file_size for one in listed}

    @contextmanager
    def downloaded(self, run_id: str, name: str) -> Iterator[Path]:
        with TemporaryDirectory() as folder:
            yield Path(self._with_artifacts(run_id, lambda repository: repository.download_artifacts(name, folder)))

    def upload(self, run_id: str, path: Path) -> None:
        if path.is_dir():
            self._with_artifacts(run_id, lambda repository: repository.log_artifacts(str(path), path.name))
        else:
            self.put(run_id, path.name, Blob.of(path))

    def delete_artifact(self, run_id: str, name: str) -> None:
        def delete(repository: Any) -> None:
            if folder := getattr(repository, "artifact_dir", None):  # older MLflow deletes only folders on a local disk
                Path(folder, name).unlink(missing_ok=True)
                with suppress(OSError):
                    for above in Path(name).parents[:-1]:
                        Path(folder, above).rmdir()
            else:
                repository.delete_artifacts(name)

        self._with_artifacts(run_id, delete)

    def _may_use_folder(self) -> bool:
        with self.tracking.guarded():
            return os.environ.get("MLFLOW_ALLOW_FILE_STORE", "").lower() in ("true", "1") or not has_retired_folders()

    def _with_artifacts(self, run_id: str, action: Callable[[Any], Any]) -> Any:
        location = self._artifact_location(run_id)
        return self.tracking.call(lambda _: action(self.tracking.artifacts(location)))

    def _artifact_location(self, run_id: str) -> str:
        """Also commits, since a run's record must cover a file before that is touched."""
        if self.database:
            with self.tracking.guarded():
                self.database.file.commit()
        if run_id not in self._artifact_locations:
            found = self.tracking.call(lambda client: client.get_run(run_id))
            self._artifact_locations[run_id] = found.info.artifact_uri
        return self._artifact_locations[run_id]

    def _local_folder(self, location: str) -> Path | None:
        """Where a SQLite store's artifacts lie, if they can be written without importing MLflow."""
        is_local = location.startswith("file:") or Path(location).is_absolute()
        return folder_path(location) if self.database and is_local else None

    def _experiment_name(self, suggested: str | None) -> str:
        chosen = self._options.project or os.environ.get("MLFLOW_EXPERIMENT_NAME")
        if not chosen and (number := os.environ.get("MLFLOW_EXPERIMENT_ID")):
            chosen = self.tracking.call(lambda client: client.get_experiment(number), quick=True).name
        return chosen or suggested or "logbridge"

    def _find_experiment(self, suggested: str | None, quick: bool) -> Any:
        name = self._experiment_name(suggested)
        found = self.tracking.call(lambda client: client.get_experiment_by_name(name), quick=quick)
        if found and found.lifecycle_stage == "deleted":
            raise DestinationError(
                f"the MLflow experiment {name!r} is deleted, and still holds its name: choose another with --project, "
                f"or run `mlflow experiments restore --experiment-id {found.experiment_id}`"
            )
        return found

    def _check_artifacts(self, experiment: Any) -> None:
        def upload(_: Any) -> None:
            if folder := self._local_folder(experiment.artifact_location):
                folder.mkdir(parents=True, exist_ok=True)
                TemporaryFile(dir=folder).close()
                return
            repository = self.tracking.artifacts(experiment.artifact_location)
            repository.log_artifact(str(path), _PROBE_FOLDER)  # older MLflow deletes only folders
            with suppress(Exception):  # many who may upload may not delete
                repository.delete_artifacts(_PROBE_FOLDER)

        try:
            with _as_file(_PROBE.name, _PROBE.blob) as path:
                self.tracking.call(upload, quick=True)
        except DestinationError as error:
            where = f"logs cannot be uploaded to {experiment.artifact_location} (--attach none does without)"
            raise type(error)(f"{where}: {error}") from error


def _write(file: Path, content: Blob) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(_BEING_COPIED)
    try:
        with draft.open("wb") as stream:
            stream.writelines(content.blocks())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _as_file(name: str, content: Blob) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        _write(Path(folder, name), content)
        yield Path(folder, name)
