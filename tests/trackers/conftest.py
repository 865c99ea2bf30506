import shutil

import pytest
from servers import mlflow_server
from whole_runs import log_with_mlflow, log_with_tensorboard, log_with_wandb


@pytest.fixture(scope="package")
def empty_database(tmp_path_factory):
    """Made once, since MLflow's migrations take seconds."""
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("empty") / "mlflow.db"
    MlflowClient(f"sqlite:///{path}").search_experiments()
    return path


@pytest.fixture
def database(empty_database, tmp_path):
    (tmp_path / "store").mkdir()
    return f"sqlite:///{shutil.copy(empty_database, tmp_path / 'store')}"


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with mlflow_server(None, tmp_path_factory.mktemp("server")) as url:
        yield url


@pytest.fixture(scope="package")
def whole(empty_database, tmp_path_factory):
    """Where each tracker's own client has logged a run with media. Tests must not change them."""
    folder = tmp_path_factory.mktemp("whole")
    shutil.copy(empty_database, folder)
    log_with_mlflow(f"sqlite:///{folder}/mlflow.db", folder / "mlartifacts")
    tensorboard, wandb = log_with_tensorboard(folder / "events"), log_with_wandb(folder / "w")
    return {"tensorboard": tensorboard, "mlflow": folder / "mlflow.db", "wandb": wandb}
