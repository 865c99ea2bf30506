"""Lists the runs of an MLflow database in a folder, so that each can be read by itself."""

import sqlite3
from contextlib import closing

from logbridge.codecs.mlflow.addresses import run_location
from logbridge.codecs.mlflow.tags import NAME, OWN
from logbridge.codecs.sqlite import connect_to_read
from logbridge.model.source import Source
from logbridge.readers.mlflow.database import ACTIVE
from logbridge.readers.mlflow.logged import name_of_unnamed
from logbridge.sources.opening import store_source

_RUNS = f"""SELECT run_uuid,
        COALESCE(NULLIF(name, ''), (SELECT value FROM tags WHERE run_uuid = runs.run_uuid AND key = '{NAME}'), ''),
        (SELECT name FROM experiments WHERE experiment_id = runs.experiment_id),
        EXISTS (SELECT 1 FROM tags WHERE run_uuid = runs.run_uuid AND key = '{OWN}state')
    FROM runs WHERE {ACTIVE} ORDER BY start_time, run_uuid"""


def runs_of_database(file: Source, with_own: bool) -> list[tuple[str, Source]]:
    """Return each run's name and source. `with_own` includes the runs that logbridge wrote.

    Any file but a plain local MLflow database is returned whole, with an empty name.
    """
    if file.path is None or "?" in str(file.path):
        return [("", file)]
    try:
        with closing(connect_to_read(file.path)) as database:
            runs = database.execute(_RUNS).fetchall()
    except (OSError, sqlite3.Error):
        return [("", file)]
    return [
        (
            name.strip("/") or name_of_unnamed(experiment or "Default", run_id),
            store_source(run_location(f"sqlite:///{file.path}", run_id), file.parents),
        )
        for run_id, name, experiment, is_own in runs
        if with_own or not is_own
    ]
