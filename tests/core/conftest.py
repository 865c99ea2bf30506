import pytest
from core.places import Place


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path, "tensorboard")


@pytest.fixture(params=["tensorboard", "jsonl", "csv", "wandb", "mlflow"])
def anywhere(request, tmp_path):
    return Place(tmp_path, request.param)
