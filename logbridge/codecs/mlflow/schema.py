"""Which release of MLflow a database belongs to. MLflow's client migrates or refuses any but its own."""

from functools import cache
from pathlib import Path

from logbridge.codecs.mlflow.addresses import sqlite_path
from logbridge.knowledge.shell import command_line
from logbridge.model.errors import DestinationError

_MLFLOW_2_0 = "97727af70f4d"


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
