"""What differs between releases of MLflow's client, from 2.0 on."""

import inspect
from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def artifact_repository(location: str, tracking_uri: str) -> Any:
    """Before 3.2 the client finds the server of an `mlflow-artifacts:` location only in its global setting."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    if "tracking_uri" in inspect.signature(get_artifact_repository).parameters:
        return get_artifact_repository(location, tracking_uri=tracking_uri)
    if location.startswith("mlflow-artifacts:"):
        from mlflow.store.artifact.mlflow_artifacts_repo import MlflowArtifactsRepository

        location = MlflowArtifactsRepository.resolve_uri(location, tracking_uri)  # type: ignore[no-untyped-call]
    return get_artifact_repository(location)


def has_retired_folders() -> bool:
    """Whether the installed MLflow opens an `mlruns` folder only with MLFLOW_ALLOW_FILE_STORE."""
    from mlflow import environment_variables

    return hasattr(environment_variables, "MLFLOW_ALLOW_FILE_STORE")


@cache
def keep_folders_readable() -> None:
    """Make MLflow 3 write `run_uuid` in each run's `meta.yaml`. Without it, 2.x cannot list the run's experiment."""
    from mlflow.store.tracking import file_store

    store: Any = file_store
    fields_of = store._make_persisted_run_info_dict
    store._make_persisted_run_info_dict = lambda info: fields_of(info) | {"run_uuid": info.run_id}


def logging_left_alone() -> AbstractContextManager[object]:
    """Older MLflow's migrations load a logging configuration, which is loud and replaces the caller's handlers."""
    from unittest.mock import patch

    return patch("logging.config.fileConfig")


def allow_any_sqlalchemy() -> None:
    """Older MLflow imports a pool class that it does not use, and that SQLAlchemy 2.1 has dropped."""
    from sqlalchemy import pool

    vars(pool).setdefault("FallbackAsyncAdaptedQueuePool", pool.AsyncAdaptedQueuePool)
