"""The tags that say where a run, or its times, came from."""

from logbridge.model.run import Run

ORIGIN_TAG = "logbridge.origin"
"""The tracker and its id for the run, as `mlflow:3f9c…`."""
PROJECT_TAG = "logbridge.project"
"""Its experiment or project there, which it keeps in another tracker unless one is chosen."""
PARENT_TAG = "logbridge.parent"
"""The `ORIGIN_TAG` of the run that it is nested under."""
IS_PARENT_TAG = "logbridge.is_parent"
"""`true`, for a run that others are nested under."""
TIME_TAG = "logbridge.time"
"""`estimated`, for a run whose source has no times."""


def origin_id(run: Run, tracker: str) -> str | None:
    """The run's id in that tracker, if it came from there."""
    name, _, run_id = run.tags.get(ORIGIN_TAG, "").partition(":")
    return run_id if name == tracker else None
