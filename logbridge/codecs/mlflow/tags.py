"""What logbridge keeps in an MLflow run's tags, and the forms that MLflow gives to values."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from itertools import count, takewhile
from typing import Any

import numpy as np

from logbridge.model.series import Floats

OWN = "mlflow.logbridge."
"""The prefix of logbridge's bookkeeping, which MLflow's UI hides like its own."""
RECORD = OWN + "record"
"""Whatever is needed to read the run back as it was given."""
MARK = OWN + "mark"
GROUP = OWN + "group"
"""On a parent run that logbridge made: which group it stands for."""
HEADS = OWN + "heads"
"""On a run that was a parent in its source: the group that it takes the place of such a parent for."""
STATUS = "logbridge.status"
"""`unknown`, for which MLflow has no status."""
NAME, DESCRIPTION, PARENT = "mlflow.runName", "mlflow.note.content", "mlflow.parentRunId"
TAG_LENGTH = 5000  # the least that any server takes

_CONSTANTS = {"True": True, "False": False, "None": None}


def pack(key: str, value: Any) -> dict[str, str]:
    """A value of any size as JSON in numbered tags."""
    text = json.dumps(value, separators=(",", ":"))
    return {f"{key}.{n}": text[at : at + TAG_LENGTH] for n, at in enumerate(range(0, len(text), TAG_LENGTH))}


def unpack(key: str, tags: Mapping[str, str]) -> dict[str, Any]:
    """What `pack` stored, or nothing if it is not all there. Tags left over from a longer value do no harm."""
    text = "".join(tags[name] for name in takewhile(tags.__contains__, (f"{key}.{n}" for n in count())))
    with suppress(ValueError, TypeError, RecursionError):
        return dict(json.JSONDecoder().raw_decode(text)[0])
    return {}


def param_value(text: str) -> Any:
    """The value that MLflow's client logs as exactly this text, so `0.1` is a number and `007` is not."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if not isinstance(value, dict) and str(value) == text:
            return value
    return text


def clamped(values: Floats) -> Floats:
    """MLflow's databases hold infinity as the largest float."""
    return np.clip(values, -sys.float_info.max, sys.float_info.max)


def unclamped(values: Floats) -> Floats:
    return np.where(np.abs(values) == sys.float_info.max, np.copysign(np.inf, values), values)
