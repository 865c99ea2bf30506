"""What names alone say about files: which could be logs, and which belong together. Nothing is opened."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from logbridge.model.source import Source
from logbridge.sources.stored import COMPRESSION_SUFFIX

# A folder with more logs than this, each under a name of its own, is a collection of runs rather than one run.
_FEW = 4
_TABLES = (".csv", ".tsv", ".json", ".jsonl")
MOST_LAUNCHES = 16  # that are compared with each other


def _any_of(words: str, template: str = "{}") -> re.Pattern[str]:
    return re.compile(template.format(f"(?:{'|'.join(words.split())})"), re.IGNORECASE)


_NOT_LOG_SUFFIX = _any_of(
    r"""
    bin pt pth ckpt safetensors pkl pickle joblib npy npz h5 hdf5 keras onnx pb pbtxt tflite gguf msgpack distcp model
    pdparams pdopt params weights engine index meta data-\d+-of-\d+ tfrecords? parquet arrow feather mat mdb cache
    png jpe?g gif bmp tiff? webp svg pdf eps mp4 avi mkv webm wav mp3 flac nii dcm ply ttf xlsx? docx? pptx?
    py[cdi]? sh bat ps1 sbatch slurm c cc cpp cu h hpp o so dll exe java js ts css html? go rs lua m r jinja patch diff
    md rst tex toml ini cfg conf ya?ml xml lock whl jar zip tar tgz 7z rar synced syncstate profile-empty
    """,
    r".*\.{}",
)
_NOT_LOG_NAME = _any_of(
    r"""
    \..* readme.* licen[cs]e.* makefile dockerfile checkpoint latest last_checkpoint requirements.*\.txt
    (tokenizer|vocab|merges|added_tokens|special_tokens_map)\.(json|txt) .*_config\.json .*\.(index|trace)\.json
    wandb-metadata\.json wandb-events\.jsonl debug-(internal|core|cli.*)\.log time_left\.tsv
    """
)
_SETTINGS = _any_of(
    "hparams hyperparameters hyp args arguments opts? options config cfg params training_args adapter_config",
    r"{}\.(json|ya?ml)",
)
_GENERIC = _any_of(
    r"""
    train(ing|er)? val(id|idation)? eval(uation)? test learn logs? logger logging logfile out(put)? err(or)? stdout
    stderr cout stdin console nohup main run running all full info debug metrics? results? history progress summary
    stats scalars state evals curves? loss(es)? monitor worker wandb catboost
    """,
    r"([-_. ]?{})*",
)
_SUFFIX = re.compile(r"(\.(log|txt|out|err|stdout|stderr|csv|tsv|jsonl?|ndjson|ipynb))+$", re.IGNORECASE)
_STREAM = re.compile(r"[-_.](std)?(out|err)$|(?<=\.)[oe](?=\d+$)", re.IGNORECASE)
_ROTATED = re.compile(r"(.+\.(?:log|txt|out|err|csv|jsonl))[.-](\d[-_\dT]*)|(.+)\.(\d{4}-\d\d-\d\d_[-_\d]+)(\.log)")
_RANK = re.compile(
    r"[-_.]?(?:(?:local|global)_?)?(?<![a-z])rank[-_=]?(\d+)|(?<=workerlog)\.(\d+)|^(\d+)\.(?=monitor)", re.IGNORECASE
)
_EVENT_WRITER = re.compile(r"tfevents\.\d+\.(.+?)(?:(?<=\d)\.\d+(?:\.v2)?)?$")  # the host, and the process if given

SPLIT_FOLDER = _any_of("train(ing)? learn val(id|idation)? eval(uation)? test")
# Folders that hold a part of the run above them.
_PART_FOLDER = _any_of(
    rf"""
    {SPLIT_FOLDER.pattern} checkpoint[-_]\d+ (last|best|final)[-_]checkpoint checkpoints? \.hydra vis_data files logs?
    (tb|tf|tensorboard|csv|train|training)([-_]?logs?)? events summary summaries metrics rank[-_]?\d+ \d{{10}}\.\d+
    """
)
# Folders with a folder for each launch.
_LAUNCHES = _any_of("wandb lightning_logs runs (tb|tensorboard)([-_]?logs?)? logs?")
# Folder names that say nothing without the one above.
_NUMBERED = re.compile(r"(version|seed|fold|train|exp|run)?[-_\d]*", re.IGNORECASE)


def path_of(source: Source) -> PurePosixPath:
    """Where a source lies, whether on a disk, in a bucket or in an archive."""
    return PurePosixPath(*source.parents, source.name)


def could_be_log(name: str) -> bool:
    """False for weights, media, code and settings."""
    name = COMPRESSION_SUFFIX.sub("", name)
    return "tfevents" in name or not any(kind.fullmatch(name) for kind in (_NOT_LOG_SUFFIX, _NOT_LOG_NAME, _SETTINGS))


def is_tracker_log(path: PurePosixPath) -> bool:
    """W&B's log about itself has a name that a training log may have too."""
    return path.name == "debug.log" and "wandb" in path.parts[-4:]


def is_settings(path: PurePosixPath) -> bool:
    """Whether a run's params are usually kept under this name."""
    return bool(_SETTINGS.fullmatch(path.name))


def rotation(name: str) -> tuple[str, tuple[int, str]]:
    """The name that a log had before it was rotated, and a key that puts the oldest part first."""
    match = _ROTATED.fullmatch(name)
    if not match:
        return name, (1, "")
    mark = match[2] or match[4]
    return match[1] or match[3] + match[5], (-int(mark), "") if mark.isdigit() and len(mark) < 4 else (0, mark)


def ranks(paths: Iterable[PurePosixPath]) -> dict[PurePosixPath, tuple[PurePosixPath, int]]:
    """For each log of one process among several: its path without the rank, and the rank."""
    paths = set(paths)
    families: dict[PurePosixPath, dict[PurePosixPath, int]] = defaultdict(dict)
    for path in paths:
        if match := _RANK.search(path.name):
            families[path.parent / _RANK.sub("", path.name)][path] = int(match[match.lastindex or 0])
        elif match := _RANK.fullmatch(path.parent.name):
            families[path.parent.parent / path.name][path] = int(match[match.lastindex or 0])
    found: dict[PurePosixPath, tuple[PurePosixPath, int]] = {}
    for plain, family in families.items():
        if plain in paths:
            family[plain] = 0
        if set(family.values()) == set(range(len(set(family.values())))):  # `lora_rank8` is a setting
            found |= {path: (plain, rank) for path, rank in family.items()}
    return found


def stem(name: str) -> str:
    """What the files of one job share: `job.out`, `job.err` and `job.log.1.gz` give `job`. Empty for a generic name."""
    if "tfevents" in name or name.endswith(".wandb"):
        return ""
    bare = _STREAM.sub("", _SUFFIX.sub("", rotation(COMPRESSION_SUFFIX.sub("", name))[0]))
    return "" if _GENERIC.fullmatch(bare) else bare


def run_folder(path: PurePosixPath) -> PurePosixPath:
    """The folder of the run that a file is part of."""
    folder = path.parent
    while _PART_FOLDER.fullmatch(folder.name):
        folder = folder.parent
    return folder


def run_name(path: PurePosixPath) -> str:
    """A file's stem; for a generic name such as `train.log`, its folder's name."""
    plain = ranks([path]).get(path, (path, 0))[0]
    # Ultralytics calls its first run `train`.
    folder = path.parent if path.parent.name == "train" and "tfevents" not in path.name else run_folder(path)
    if own := stem(plain.name):
        return own
    if folder.name and _NUMBERED.fullmatch(folder.name):
        above = [part for part in folder.parts[:-1] if not _LAUNCHES.fullmatch(part)]
        return "_".join([*above[-1:], folder.name])
    return folder.name or _SUFFIX.sub("", path.name)


def group_files(paths: Iterable[PurePosixPath]) -> dict[PurePosixPath, list[PurePosixPath]]:
    """Sort the files of a tree into groups that may each make one run. Files that cannot be logs are left out.

    Each group is under its run's folder, or under the stem of a log that has a name of its own.
    """
    settings, logs = [], []
    for path in paths:
        if is_settings(path):
            settings.append(path)
        elif could_be_log(path.name) and not is_tracker_log(path):
            logs.append(path)
    folders = _by_folder_and_stem(logs)
    for path in settings:
        if families := folders.get(run_folder(path)):
            families["" if "" in families or len(families) > 1 else next(iter(families))].append(path)
    _merge_copied_links(folders)
    _lift_launches(folders)
    groups: dict[PurePosixPath, list[PurePosixPath]] = defaultdict(list)
    for folder, families in folders.items():
        for own, files in families.items():
            groups[folder / own] += files
    return {name: sorted(files) for name, files in sorted(groups.items()) if not all(map(is_settings, files))}


_Folders = dict[PurePosixPath, dict[str, list[PurePosixPath]]]


def _by_folder_and_stem(logs: list[PurePosixPath]) -> _Folders:
    ranked = ranks(logs)
    homes = event_folders(logs)
    folders: _Folders = defaultdict(lambda: defaultdict(list))
    for path in logs:
        folder = run_folder(homes.get(path, path.parent) / path.name)
        folders[folder][stem(ranked.get(path, (path, 0))[0].name)].append(path)
    for families in folders.values():
        # A few logs of one kind are as many jobs, but a log and a table may be two records of one.
        kinds = {any(path.suffix in _TABLES for path in files) for files in families.values()}
        if len(families) <= _FEW + 1 and ("" in families or len(kinds) > 1):
            for own in [own for own in families if own]:
                families[""] += families.pop(own)
    return folders


def event_folders(paths: Iterable[PurePosixPath]) -> dict[PurePosixPath, PurePosixPath]:
    """For each event file that its writer opened below its own, as `add_scalars` does, the writer's folder."""
    writers = {path: match[1] for path in paths if (match := _EVENT_WRITER.search(path.name))}
    places = {(path.parent, writer) for path, writer in writers.items()}
    return {
        path: folder
        for path, writer in writers.items()
        for folder in reversed(path.parents[1:4])
        if (folder, writer) in places
    }


def _merge_copied_links(folders: _Folders) -> None:
    """W&B's `latest-run` is a link, but copying a tree or checking it into Git often makes it a second folder."""
    latest = {
        folder.parent: folder
        for folder in sorted(folders, key=lambda f: f.name.partition("run-")[2])
        if "run-" in folder.name
    }
    for parent, folder in latest.items():
        for own, files in folders.pop(parent / "latest-run", {}).items():
            folders[folder][own] += files


def _lift_launches(folders: _Folders) -> None:
    """Put a job's console log with the run folder below it, or with a few such as `wandb/run-…`."""
    below = defaultdict(list)
    for folder in folders:
        for above in folder.parents:
            below[above].append(folder)
    for home in sorted(below.keys() & folders.keys(), reverse=True):
        inner = [folder for folder in below[home] if folder in folders]
        launches = len(inner) <= MOST_LAUNCHES and all(_LAUNCHES.fullmatch(folder.parent.name) for folder in inner)
        if (len(inner) == 1 or launches) and all(len(folders[folder]) == 1 for folder in (home, *inner)):
            [files] = folders[home].values()
            files += [path for folder in inner for paths in folders.pop(folder).values() for path in paths]
