"""How a person opens a local store in MLflow's UI."""

import shutil
from importlib.metadata import PackageNotFoundError, version

from logbridge.knowledge.shell import command_line, own_program
from logbridge.model.notices import Notice
from logbridge.writers.mlflow.store import Store


def first_view_notices() -> list[Notice]:
    message = "MLflow's UI opens in its GenAI view; runs are under Model training"
    return [] if version("mlflow-skinny").startswith("2.") else [Notice("info", message, code="mlflow-view")]


def ui_command(store: Store) -> str:
    """The UI must be of the store's version: another would refuse a database, or migrate it."""
    arguments = ["ui", "--backend-store-uri", store.uri]
    if store.tracking.is_older_database or (store.folder and shutil.which("mlflow")):
        return command_line("mlflow", *arguments)  # the person's own
    command = command_line(own_program("mlflow") or "mlflow", *arguments)
    try:
        version("mlflow")  # `mlflow-skinny` has no UI
    except PackageNotFoundError:
        full = f"mlflow=={version('mlflow-skinny')}"
        if pip := own_program("pip"):
            return f"{command_line(pip, 'install', full)} && {command}"
        runner = ["uvx", "--from"] if shutil.which("uvx") else ["pipx", "run", "--spec"]  # whose environments lack pip
        return command_line(*runner, full, "mlflow", *arguments)
    return command
