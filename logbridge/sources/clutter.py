"""What a walk passes over: environments, code, data sets and logbridge's own output."""

import re
from functools import partial
from pathlib import PurePosixPath

from logbridge.knowledge.regexes import lazy
from logbridge.model.errors import SourceError
from logbridge.model.source import Source
from logbridge.sources.layout import could_be_log, is_settings, marks_project
from logbridge.sources.remote import archive_url

DATA_FILE_BYTES = 8 * 2**20
DATA_SET_FILES = 500
_PROSE_BYTES = 2**17
_BLOCK_BYTES = 2**16
_NUMBERS_IN_A_BLOCK = 64  # that a log has somewhere, and prose nowhere
_PROBES = 20
OWN_RUN = ".logbridge-run"

_CLUTTER_NAME = lazy(
    r"\.(git|hg|svn|dvc|cache|conda|local|tox|nox|idea|vscode.*|.*_cache|ipynb_checkpoints|snapshots?|trash.*|logbridge)"
    r"|__pycache__|__MACOSX|node_modules|(site|dist)-packages|.*\.(egg|dist)-info|CMakeFiles|mlartifacts|JPEGImages"
    r"|.*\.events\.jsonl\.files",
    re.IGNORECASE,
)
# A file or folder by which its parent is a virtual environment, a cache or a run of logbridge's.
_CLUTTER_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", OWN_RUN})
_OWN_FILES = (".events.jsonl", ".metrics.csv")
_WEIGHTS = (".pt.tar", ".pth.tar", ".ckpt.tar")
_MLFLOW_RECORD = "meta.yaml"
_MLFLOW_RUN = lazy(r"[0-9a-f]{32}")

_DATA_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl")
_TRAINING = lazy(r"(?i)(loss|epoch|step|iter|acc(?![a-z])|accuracy|reward|episode|\blr\b)\S{0,200}\W{0,40}\d")
_LOGGED_NUMBER = lazy(rb"\d[.:,;\t\r\n]+-?\d|[:=] ?-?\d|(?:poch|tep|ter|sode|oss) \d")


def is_noise(name: str) -> bool:
    """Whether a file's name alone shows that it is of no use to the walk."""
    return not (name in _CLUTTER_MARKERS or name == _MLFLOW_RECORD or _is_useful(name))


def is_wanted(source: Source) -> bool:
    """Whether a file or folder of a listing could be, or hold, a part of a run."""
    return not _CLUTTER_NAME.fullmatch(source.name) if source.kind == "folder" else _is_useful(source.name)


def is_clutter(folder: str) -> bool:
    """Whether a folder's path shows that it holds no part of a run."""
    return bool(_CLUTTER_NAME.fullmatch(folder.rpartition("/")[2]))


def is_record(path: str) -> bool:
    """Whether a file is a tracker's record of runs, or logbridge's, and so no run's artifact."""
    name = path.rpartition("/")[2]
    return name.endswith(_OWN_FILES) or name.startswith("mlflow.db") or "tfevents" in name or name == "logbridge.toml"


def is_clutter_folder(names: set[str]) -> bool:
    return not _CLUTTER_MARKERS.isdisjoint(names)


def is_mlflow_store(names: set[str]) -> bool:
    """Whether a folder is an experiment or a run in an `mlruns` folder, which only MLflow's reader can make out."""
    return _MLFLOW_RECORD in names and ({"metrics", "params"} <= names or any(map(_MLFLOW_RUN.fullmatch, names)))


def is_data_file(file: Source) -> bool:
    """Whether a file is named like data, and is large and begins without a word of training, or is long prose."""
    size, name = file.size or 0, file.name.lower()
    if not name.endswith(_DATA_SUFFIXES):
        return False
    if size > DATA_FILE_BYTES:
        return not _speaks_of_training(file)
    return size > _PROSE_BYTES and "log" not in name and _is_prose(file)


def data_samples(files: list[Source]) -> set[Source]:
    """The files of one folder that are a data set: very many of one type, and next to none of them about training."""
    samples: set[Source] = set()
    for suffix in _DATA_SUFFIXES if len(files) >= DATA_SET_FILES else ():
        # A name of words alone stands out from the numbered samples, as `log.txt` does.
        crowd = [file for file in files if file.name.endswith(suffix) and re.search(r"\d", file.name)]
        if len(crowd) >= DATA_SET_FILES and sum(map(_speaks_of_training, crowd[:: len(crowd) // _PROBES])) <= 1:
            samples.update(crowd)
    return samples


def _is_useful(name: str) -> bool:
    if name.endswith(_OWN_FILES + _WEIGHTS):
        return False
    if marks_project(name):
        return True
    may_be_settings = name.lower().endswith((".json", ".yaml", ".yml", ".txt"))  # spares a million images a path each
    return could_be_log(name) or bool(archive_url(name)) or (may_be_settings and is_settings(PurePosixPath(name)))


def _is_prose(file: Source) -> bool:
    """Text is slow to parse where no two lines are alike. The first block settles it for nearly every log."""
    try:
        with file.open() as stream:
            blocks = (block.replace(b"\0", b"") for block in iter(partial(stream.read, _BLOCK_BYTES), b""))
            counts = ((len(_LOGGED_NUMBER.findall(block)), len(block)) for block in blocks)
            return not any(count * _BLOCK_BYTES >= _NUMBERS_IN_A_BLOCK * size for count, size in counts if count > 2)
    except SourceError:
        return False


def _speaks_of_training(file: Source) -> bool:
    try:
        with file.open() as stream:  # not `head`, which the source would hold on to
            return bool(_TRAINING.search(stream.read(_BLOCK_BYTES).replace(b"\0", b"").decode("latin-1")))
    except SourceError:
        return True  # so that reading it reports the failure
