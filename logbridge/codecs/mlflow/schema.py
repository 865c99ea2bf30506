"""Which release of MLflow a database belongs to. MLflow's client migrates or refuses any but its own."""

import os
import re
import sqlite3
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from logbridge.codecs.mlflow.addresses import sqlite_path
from logbridge.codecs.mlflow.sqlite_file import SqliteFile
from logbridge.knowledge.shell import command_line
from logbridge.model.errors import DestinationError

_MLFLOW_2_0 = "97727af70f4d"
_REVISION = re.compile(rb"^(down_)?revision\b.*= *[\"'](\w+)", re.MULTILINE)
_COLUMNS = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time last_update_time",
    "experiment_tags": "key value experiment_id",
    "runs": """run_uuid name source_type source_name entry_point_name user_id status start_time end_time
        source_version lifecycle_stage artifact_uri experiment_id deleted_time""",
    "params": "key value run_uuid",
    "tags": "key value run_uuid",
}


def is_current_and_plain(file: SqliteFile) -> bool:
    """Whether a database is of the installed MLflow, with the expected columns and no workspaces in use."""
    if os.environ.get("MLFLOW_ENABLE_WORKSPACES", "").lower() in ("true", "1"):
        return False
    with suppress(sqlite3.Error, OSError):  # `older_sqlite` says what is wrong
        database = file.connection
        revisions = {revision for (revision,) in database.execute("SELECT version_num FROM alembic_version")}
        is_known = all(file.columns(table) - {"workspace"} == {*names.split()} for table, names in _COLUMNS.items())
        elsewhere = "SELECT 1 FROM experiments WHERE workspace != 'default'"
        uses_workspaces = "workspace" in file.columns("experiments") and database.execute(elsewhere).fetchall()
        return bool(revisions) and revisions == _last_revisions() and is_known and not uses_workspaces
    return False


def older_sqlite(uri: str) -> Path | None:
    """The file of a SQLite database from an earlier MLflow, 2.0 or later. None for a database of the installed one.

    Any other database is refused.
    """
    from alembic.migration import MigrationContext
    from sqlalchemy import create_engine
    from sqlalchemy.pool import NullPool

    with create_engine(uri, poolclass=NullPool).connect() as connection:
        found = MigrationContext.configure(connection).get_current_revision()
    if found is None:
        raise DestinationError(f"{uri} is not an MLflow database; `mlflow server` makes one of an empty database")
    current, *earlier = _revisions()
    if found == current:
        return None
    if found in earlier and (path := sqlite_path(uri)):
        return path
    serve = ["mlflow", "server", "--backend-store-uri", uri, "--no-serve-artifacts", "--port", "5000"]
    raise DestinationError(
        f"{uri} belongs to another version of MLflow, and logbridge never migrates a database. Run this with the "
        f"MLflow that uses it, and pass --tracking-uri http://127.0.0.1:5000 to logbridge:\n  {command_line(*serve)}"
    )


@cache
def _revisions() -> list[str]:
    """From the installed MLflow's back to that of 2.0."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    scripts = ScriptDirectory(str(Path(db_migrations.__file__).parent))
    return [script.revision for script in scripts.walk_revisions(_MLFLOW_2_0)]


@cache
def _last_revisions() -> set[str]:
    """The one that no migration follows, from the migrations' text: loading them would import all of MLflow."""
    package = find_spec("mlflow")
    scripts = Path((package and package.origin) or "").parent.glob("store/db_migrations/versions/*.py")
    found = [pair for script in scripts for pair in _REVISION.findall(script.read_bytes())]
    return {one.decode() for _, one in found} - {one.decode() for is_followed, one in found if is_followed}
