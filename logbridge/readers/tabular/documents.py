"""Finds the rows in a JSON document, however they are laid out, and takes the rest for params."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from logbridge.knowledge.vocabulary import SPLITS, has_word, is_learning_rate, is_setting, split_in
from logbridge.model import limits
from logbridge.readers.settings import flatten
from logbridge.readers.tabular import cells, vocabulary
from logbridge.readers.tabular.vocabulary import key

Entry = dict[str, Any]
_NUMBERED = re.compile(r"(?:(epoch|step|iter(?:ation)?|round|episode)[-_ ]?)?(\d{1,15})", re.IGNORECASE)
_SINGULAR = {"steps": "step", "epochs": "epoch", "iters": "iter", "iterations": "iteration", "x": "step"}
_STEP_GAP = 10  # keys this far apart are not classes
_TREND_POINTS = 5
_RUN_LISTS = re.compile(r"(\w+_)?(folds|runs|trials|experiments|models|seeds)|(fold_|cv_)?(results|histories)")
_MOST_LISTED_RUNS = 100  # each gets a copy of the rest of the document


@dataclass
class Document:
    """One run's worth of a document."""

    name: str = ""
    blocks: list[list[Entry]] = field(default_factory=list)
    """Lists of rows. Each list is in order, but says nothing of its place among the others."""
    params: dict[str, Any] = field(default_factory=dict)

    def rows(self) -> list[Entry]:
        """All the rows. Blocks without a counter are placed by their lengths."""
        own = [_counters(block) for block in self.blocks]
        counted = {len(counters): counters for counters in own if counters}
        longest = max(map(len, self.blocks), default=0)
        finest = counted.get(longest) or [{"list_index": index} for index in range(longest)]
        for block in (block for block, counters in zip(self.blocks, own, strict=True) if not counters):
            # Ten validations beside a thousand batches came every hundred.
            every = longest // len(block) if longest % len(block) == 0 else 1
            for row, counters in zip(
                block, counted.get(len(block)) or finest[every - 1 : every * len(block) : every], strict=False
            ):
                row |= counters
        return [row for block in self.blocks for row in block]


def documents(value: Any, file_stem: str) -> Iterator[Document]:
    """The runs in a JSON value: one, or one for each of several entries that are alike."""
    parts: dict[Any, Any]
    value = _listed_runs(value) or value
    if isinstance(value, list) and value and all(map(_is_history, value)):
        names = [next((str(v) for k, v in item.items() if vocabulary.RUN_COLUMN.fullmatch(k)), "") for item in value]
        parts = dict(zip(names if len(set(names)) == len(names) else count(1), value, strict=False))
    elif isinstance(value, dict) and value and all(map(str.isdigit, value)) and all(map(_is_history, value.values())):
        parts = value
    else:
        parts = {"": value}
    while len(parts) == 1 and _holds_runs(inner := next(iter(parts.values()))):
        parts = inner
    limits.check_runs(len(parts))
    for name, part in parts.items():
        document = Document("" if len(parts) == 1 else f"{file_stem}-{name}" if str(name).isdigit() else name)
        is_curve = _is_numbers(part) and vocabulary.names_metric(file_stem)
        _collect(document, [], {file_stem: part} if is_curve else part, [file_stem])
        yield document


def _listed_runs(value: Any) -> list[Entry] | None:
    """The runs in `{"lr": 0.1, "folds": [{"loss": […]}, {"loss": […]}]}`, each with what they share."""
    if not isinstance(value, dict) or _is_history(value):
        return None
    for name in vocabulary.named(value, _RUN_LISTS):
        runs = value[name]
        if isinstance(runs, list) and 1 < len(runs) <= _MOST_LISTED_RUNS and all(map(_is_history, runs)):
            shared = {other: item for other, item in value.items() if other != name}
            return [run | shared | run for run in runs]  # its own keys come first, and win
    return None


def _is_history(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    # `"epoch": 3` makes an object a row, and `"epochs": 30` is the length of a run.
    if any(_is_counter(name) and _is_number(value[name]) for name in value.keys() - {"epochs", "episodes"}):
        return False
    return any(
        (vocabulary.names_metric(name) and _is_numbers(item)) or (name == "history" and isinstance(item, list | dict))
        for name, item in value.items()
    )


def _holds_runs(value: Any) -> bool:
    """Whether keys name experiments, as in `{"adam": {"loss": […]}, "sgd": {"loss": […]}}`."""
    if not isinstance(value, dict) or not value or not all(isinstance(item, dict | list) for item in value.values()):
        return False
    hints = (split_in, vocabulary.names_metric, _NUMBERED.fullmatch, vocabulary.WRAPPER.fullmatch)
    if any(hint(name) for name in value for hint in hints):
        return False
    heads = [item[0] if isinstance(item, list) and item else item for item in value.values()]
    shapes = {frozenset(head) if isinstance(head, dict) else None for head in heads}
    names = shapes.pop()
    return not shapes and names is not None and any(map(vocabulary.names_metric, names))


def _collect(document: Document, path: list[str], value: Any, hints: Sequence[str] = ()) -> None:
    """`hints` are other names for what the value's keys count: the file's, or those of objects with the same keys."""
    limits.check_nesting(len(path), "".join(path))
    if rows := _as_rows(value, path, hints):
        document.blocks.append([_under(path, row) for row in rows] if _prefix(path) else rows)
    elif isinstance(value, dict):
        value = _without_timed_lists(document, path, value)
        measured = {len(item) for name, item in value.items() if isinstance(item, list) and _is_measure(name)}
        columns = {name: item for name, item in value.items() if _is_column(name, item, measured)}
        document.blocks += [[_under(path, row) for row in rows] for rows in _zipped(columns)]
        timed = {tuple(item): name for name, item in value.items() if isinstance(item, dict) and _tells_time(name)}
        for name, item in value.items():
            if isinstance(item, dict) and vocabulary.SETTINGS.fullmatch(key(name)):
                document.params |= flatten(item)
            elif name not in columns:
                _collect(document, [*path, name], item, [timed.get(tuple(item), "")] if isinstance(item, dict) else [])
    elif path and (not isinstance(value, list) or len(value) <= 64):
        document.params[".".join(path)] = value


def _without_timed_lists(document: Document, path: list[str], value: Entry) -> Entry:
    """Take out each list whose steps are in another, as PyMARL keeps `loss` and `loss_T`, and return the rest."""
    timed = [name for name, item in value.items() if isinstance(item, list) and _is_numbers(value.get(f"{name}_T"))]
    for name in timed:
        # Sacred wraps a NumPy number in an object.
        numbers = (item.get("value") if isinstance(item, dict) else item for item in value[name])
        pairs = zip(value[f"{name}_T"], numbers, strict=False)
        if rows := [_under(path, {"step": step, name: number}) for step, number in pairs]:
            document.blocks.append(rows)
    taken = {*timed, *(f"{name}_T" for name in timed)}
    return {name: item for name, item in value.items() if name not in taken}


def _as_rows(value: Any, path: list[str], hints: Sequence[str]) -> list[Entry] | None:
    """The rows of a list of objects, numbers or pairs, or of an object whose keys count."""
    if isinstance(value, dict):
        if isinstance(value.get("columns"), list) and _is_matrix(value.get("data")):
            return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
        rows = _numbered_rows(value)
        return rows if rows and _keys_are_steps(value, path, hints) else None
    if not isinstance(value, list) or not value:
        return None
    if all(isinstance(item, dict) for item in value):
        return (
            value if any(_is_number(cell) or isinstance(cell, dict) for row in value for cell in row.values()) else None
        )
    if _is_matrix(value) and all(_is_number(row[-1]) for row in value):
        names = {1: ["value"], 2: ["step", "value"], 3: ["wall_time", "step", "value"]}.get(len(value[0]), [])
        measured = not path or any(map(vocabulary.names_metric, path))
        return [dict(zip(names, row, strict=False)) for row in value] if measured and names else None
    return None


def _numbered_rows(value: dict[str, Any]) -> list[Entry] | None:
    if len(value) < 2 or not all(map(_NUMBERED.fullmatch, value)):
        return None
    rows = []
    for name, item in value.items():
        word, count = _NUMBERED.findall(name)[0]
        row = item if isinstance(item, dict) else {"value": item}
        rows.append(row if any(map(_is_counter, row)) else {word or "step": int(count)} | row)
    return rows if any(_is_number(cell) or isinstance(cell, dict) for cell in rows[0].values()) else None


def _keys_are_steps(value: dict[str, Any], path: list[str], hints: Sequence[str]) -> bool:
    """Whether the keys of `{"1": 0.8, "2": 0.9}` count training. As often, they are the numbers of classes or folds."""
    first = next(iter(value.values()))
    inner = list(flatten(first)) if isinstance(first, dict) else []
    if not all(map(str.isdigit, value)) or any(map(_is_counter, inner)):
        return True
    if any(vocabulary.BY_CLASS.fullmatch(key(name)) for name in path[-1:] or hints):
        return False
    gaps = set(np.diff(list(map(int, value))).tolist())
    return any(map(_tells_time, [*path, *hints, *inner])) or min(gaps) >= _STEP_GAP or _has_trend(value)


def _tells_time(name: str) -> bool:
    return is_learning_rate(name) or vocabulary.OVER_TIME.search(key(name)) is not None


def _has_trend(value: dict[str, Any]) -> bool:
    """Whether the first measurement mostly rises, or mostly falls, with the keys. Scores of classes do neither."""
    rows = (flatten(item).values() if isinstance(item, dict) else [item] for item in value.values())
    scores = [next((cell for cell in row if isinstance(cell, float)), 0.0) for row in rows]
    if len(set(scores)) < _TREND_POINTS:
        return False
    ranks = np.unique(scores, return_inverse=True)[1]
    # Chance gives a correlation of about 1 / sqrt(n).
    return bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > min(0.85, 3 / len(ranks) ** 0.5))


def _is_column(name: str, item: Any, measured: set[int]) -> bool:
    """Whether a list runs along the training: by its name, its length, or being as long as one that does."""
    if not isinstance(item, list) or not item or isinstance(item[0], dict | list) or "per_class" in key(name):
        return False
    if not _is_numbers(item):
        return bool(vocabulary.CLOCK.fullmatch(key(name)) or vocabulary.SPLIT_COLUMN.fullmatch(key(name)))
    return (
        (len(item) > 8 and not vocabulary.BY_SAMPLE.fullmatch(key(name))) or _is_counter(name) or len(item) in measured
    )


def _is_measure(name: str) -> bool:
    """Whether even a short list is a curve. `loss_weights`, `lr_steps`, `acc_ci` and `fold_accuracies` are none."""
    by_fold = has_word(name, ("fold", "folds")) and not any(map(str.isdigit, name))
    is_summary = by_fold or has_word(name, ("ci",)) or vocabulary.BY_SAMPLE.fullmatch(key(name))
    if is_summary or is_setting(name) or is_learning_rate(name):
        return False
    return vocabulary.names_metric(name) or bool(vocabulary.VALUE_COLUMN.fullmatch(name) or split_in(name))


def _zipped(columns: dict[str, list[Any]]) -> Iterator[list[Entry]]:
    """Lists of one length are the columns of one table, unless each split has its own counter."""
    own = {split_in(name) for name in columns if _is_counter(name)}
    tables: dict[tuple[int, str | None], dict[str, list[Any]]] = defaultdict(dict)
    longest = max(map(len, columns.values()), default=0)
    for name, column in columns.items():
        split = split_in(name)
        # A list that is one entry short was cut, or saved in the middle of an epoch.
        length = longest if len(column) == longest - 1 > 1 else len(column)
        place = (length, split if split in own and split != "train" else None)
        tables[place][_counter_name(name) if _is_counter(name) else name] = [*column, None][:length]
    for table in tables.values():
        yield [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def _under(path: list[str], row: Entry) -> Entry:
    """A row with its measurements named after the keys that led to it."""
    prefix = _prefix(path)
    if not prefix:
        return row
    return {_name_under(prefix, name): cell for name, cell in row.items()}


@lru_cache(maxsize=65536)
def _name_under(prefix: str, name: str) -> str:
    # `val_loss` under `training` has a split of its own.
    if _is_counter(name) or _is_label(name) or (SPLITS.get(prefix.lower()) == "train" and split_in(name)):
        return name
    return prefix if _is_value(name) else f"{prefix}/{name}"


def _prefix(path: list[str]) -> str:
    """The path without wrappers: `train_history` says only `train`."""
    parts = []
    for name in path:
        words = [word for word in key(name).split("_") if not vocabulary.WRAPPER.fullmatch(word)]
        wrapper = len(words) < len(key(name).split("_")) and not vocabulary.names_metric(name)
        parts.append(split_in(name) or "" if wrapper else name)
    return "/".join(filter(None, parts))


def _counter_name(name: str) -> str:
    words = [word for word in key(name).split("_") if not split_in(word) and word not in ("list", "history")]
    bare = "_".join(words)
    return _SINGULAR.get(bare, bare)


@lru_cache(maxsize=65536)
def _is_counter(name: str) -> bool:
    return vocabulary.is_counter(_counter_name(name))


def _is_label(name: str) -> bool:
    return any(pattern.fullmatch(key(name)) for pattern in (vocabulary.CLOCK, vocabulary.SPLIT_COLUMN))


def _is_value(name: str) -> bool:
    return bool(vocabulary.VALUE_COLUMN.fullmatch(key(name)))


def _counters(block: list[Entry]) -> list[Entry]:
    names = {name for row in block[:50] for name in row if _is_counter(name)}
    return [{name: row.get(name) for name in names} for row in block] if names else []


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) or (isinstance(value, str) and cells.number(value) is not None)


def _is_numbers(value: Any) -> bool:
    sample = [item for item in value[:100] if item is not None] if isinstance(value, list) else []
    return 2 * sum(map(_is_number, sample)) > len(sample)


def _is_matrix(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, list) and row for row in value)
