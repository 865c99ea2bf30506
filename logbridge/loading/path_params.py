"""Params that a path states, as `lr=0.1,seed=2/train.log` does."""

import json
import math
from pathlib import PurePosixPath
from typing import Any

from logbridge.knowledge.regexes import lazy
from logbridge.model.source import Source
from logbridge.sources.layout import is_settings, path_of, ranks, stem

_BETWEEN_PAIRS = lazy(r"[,;\s]+|__")
_TRIAL_PREFIX = lazy(r".*[_-]\d+[_-]")  # Ray's `train_3f9c1_00004_4_`
_TRIAL_DATE = lazy(r"[_-]\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d\w*$")
_VALUE_THEN_KEY = lazy(r"(.+?)[_-]([^\W\d_].*)")


def params_of(files: list[Source]) -> dict[str, Any]:
    """Return the params in the absolute paths of a run's files. Where they differ, the first file wins.

    A file's own name counts only if all the run's logs share it, as `lr=0.1.out` and `lr=0.1.err` do.
    """
    if not any("=" in part for file in files for part in (*file.parents, file.name)):
        return {}
    logs = [path_of(file) for file in files if file.kind == "file" and not is_settings(path_of(file))]
    ranked = ranks(logs)
    stems = {stem(ranked.get(path, (path, 0))[0].name) for path in logs}
    folders = [path_of(file) if file.kind == "folder" else path_of(file).parent for file in reversed(files)]
    return path_params(PurePosixPath(*folders, *(stems if len(stems) == 1 else ())))


def path_params(path: PurePosixPath) -> dict[str, Any]:
    """Return a path's `key=value` pairs, with numbers and booleans as such."""
    return {key: _typed(text) for key, text in pairs_in(path).items()}


def pairs_in(path: PurePosixPath) -> dict[str, str]:
    """Return a path's `key=value` pairs as text. An inner folder overrides an outer one."""
    pairs: dict[str, str] = {}
    for part in path.parts:
        for piece in _BETWEEN_PAIRS.split(_TRIAL_DATE.sub("", part)) if "=" in part else ():
            key, *values = piece.split("=")
            key = _TRIAL_PREFIX.sub("", key).lstrip("+-~")
            for glued in values[:-1]:  # `0.1_batch_size` in `lr=0.1_batch_size=32`
                split = _VALUE_THEN_KEY.fullmatch(glued)
                pairs[key], key = split.groups() if split else (glued, "")
            pairs[key] = values[-1] if values else pairs.get(key, "")
    return {key: value for key, value in pairs.items() if key and value}


def _typed(text: str) -> Any:
    try:
        value = json.loads(text.lower())
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)) else text
