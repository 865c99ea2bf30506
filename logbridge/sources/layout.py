"""What names alone say about files: which could be logs, and what their runs are called. Nothing is opened."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import partial
from pathlib import PurePosixPath

from logbridge.knowledge.regexes import any_of, lazy
from logbridge.model.source import Source
from logbridge.sources.stored import COMPRESSION_SUFFIX

MOST_LAUNCHES = 16  # that are compared with each other


_any_of = partial(any_of, flags=re.IGNORECASE)


_NOT_LOG_SUFFIX = _any_of(
    r"""
    bin pt pth th t7 ckpt safetensors pkl pickle joblib npy npz h5 hdf5 keras onnx pb pbtxt tflite gguf msgpack distcp
    model pdparams pdopt params weights engine index meta data-\d+-of-\d+ tfrecords? parquet arrow feather mat
    mdb cache
    png jpe?g gif bmp tiff? webp svg pdf eps mp4 avi mkv webm wav mp3 flac nii dcm ply ttf xlsx? docx? pptx?
    py[cdi]? sh bat ps1 sbatch slurm c cc cpp cu h hpp o so dll exe java js ts css html? go rs lua m r jinja patch diff
    conllu? tok bpe vocab arff fasta fastq pdb sdf smi obj urdf geojson sql
    mdx? rst tex toml ini cfg conf ya?ml xml lock whl jar zip tar tgz 7z rar ninja synced syncstate profile-empty
    """,
    r".*\.{}",
)
_NOT_LOG_NAME = _any_of(
    r"""
    \..* readme.* licen[cs]e.* makefile dockerfile checkpoint latest last_checkpoint requirements.*\.txt
    (tokenizer|vocab|merges|codes|added_tokens|special_tokens_map)\.(json|txt) .*\.(index|trace)\.json
    .*vocab(_\d+e\d+)?\.txt coco_instances_results\.json package(-lock)?\.json evolve\.csv
    wandb-metadata\.json wandb-events\.jsonl debug-(internal|core|cli.*)\.log time_left\.tsv
    """
)
_SETTINGS = _any_of(
    r"""
    ((train(ing)?|run|exp(eriment)?|used|resolved)[-_])?(hparams|hyper_?param(eter)?s|args|opts?|options|config|cfg)
    arguments flags settings hps hyp params training_params adapter_config variant debug(?=\.json)
    (config|opts?|args)[-_]?(used|resolved|\d{8}[-_.\d]*)
    """,
    r"{}\.(json|ya?ml|txt)",
)
_NAMED_SETTINGS = lazy(r"(.+)[-_.](?:config|args|hparams)\.(?:json|ya?ml)|config[-_](.+)\.ya?ml", re.IGNORECASE)
_PROJECT_FILE = _any_of(r"\.gitignore requirements\.txt pyproject\.toml setup\.py licen[cs]e")
# What tells the files of one job apart, as in `adam_train.log` and `adam_val_acc.csv`.
_RECORD_WORD = _any_of(
    """
    train(ing)? finetune val(id|idation)? eval(uation|uate)? test(ing)? predict(ions?)? infer(ence)?
    logs? metrics? results? history stats scores summary curves? loss(es)? acc(uracy|uracies)? rewards? returns? length
    precision recall auc
    """,
    r"(?<![a-z]){}(?![a-z])[-_. ]?",
)
_TEST_WORD = _any_of(
    "val eval(uation|uate)? test(ing)? predict(ions?)? infer(ence)? benchmark", "(?<![a-z]){}(?![a-z])"
)
DOWNLOAD_NAME = lazy(r"run[-_](.*?)[-_,]tag[-_](.+)")  # TensorBoard's CSV of one run's tag
_GENERIC = _any_of(
    r"""
    train(ing|er)? val(id|idation)? eval(uation)? test learn logs? logger logging logfile out(put)? err(or)? stdout
    stderr cout stdin console nohup main run running all full info debug metrics? results? history progress summary
    stats scalars state evals curves? loss(es)? monitor worker wandb catboost
    """,
    r"([-_. ]?{})*",
)
_SUFFIX = lazy(r"(\.(log|txt|out|err|stdout|stderr|csv|tsv|jsonl?|ndjson|ipynb))+$", re.IGNORECASE)
_DATE_ENDING = lazy(r"[-_.]?20\d\d[-_.\d]{4,}$")
_STREAM = lazy(r"[-_.](std)?(out|err)$|(?<=\.)[oe](?=\d+$)", re.IGNORECASE)
_ROTATED = lazy(r"(.+\.(?:log|txt|out|err|csv|jsonl))[.-](\d[-_\dT]*)|(.+)\.(\d{4}-\d\d-\d\d_[-_\d]+)(\.log)")
_RANK = lazy(
    r"[-_.]?(?:(?:local|global)_?)?(?<![a-z])rank[-_=]?(\d+)|(?<=workerlog)\.(\d+)|^(\d+)\.(?=monitor)", re.IGNORECASE
)
# When the file was opened, then the host and the process if given.
_EVENT_WRITER = lazy(r"tfevents\.(\d+)\.(.+?)(?:(?<=\d)\.\d+(?:\.v2)?)?$")

SPLIT_FOLDER = _any_of("train(ing)? learn val(id|idation)? eval(uation)? test", "{}(?:[-_]summar(?:y|ies))?")
FURTHER_VALIDATION = lazy(r"valid\d+")  # fairseq's folders beside `valid`
CHECKPOINT = lazy(r"checkpoint[-_]\d+")
# Folders that hold a part of the run above them.
_PART_FOLDER = _any_of(
    rf"""
    {SPLIT_FOLDER.pattern} {CHECKPOINT.pattern} (last|best|final)[-_]checkpoint checkpoints? \.hydra vis_data files
    (tb|tf|tensorboard|csv|train|training)([-_]?logs?)? events summary summaries metrics rank[-_]?\d+ \d{{10}}\.\d+
    logs? logger train_inner
    """
)
# Folders with a folder for each launch.
LAUNCHES = _any_of("wandb lightning_logs runs (tb|tensorboard)([-_]?logs?)? logs?")
_REPEAT = lazy(r"(version|seed|fold|split|rep(eat)?)[-_=]?\d+", re.IGNORECASE)
_LAUNCH_WORD = _any_of(r"slurm job sbatch \d{8}t\d+")
# Folder names that say nothing without the one above.
_NUMBERED = lazy(r"(version|seed|fold|train|exp|run)?[-_\d]*", re.IGNORECASE)


def path_of(source: Source) -> PurePosixPath:
    """Where a source lies, whether on a disk, in a bucket or in an archive."""
    return PurePosixPath(*source.parents, source.name)


def could_be_log(name: str) -> bool:
    """False for weights, media, code and settings."""
    name = COMPRESSION_SUFFIX.sub("", name)
    return "tfevents" in name or not any(
        kind.fullmatch(name) for kind in (_NOT_LOG_SUFFIX, _NOT_LOG_NAME, _SETTINGS, _NAMED_SETTINGS)
    )


def is_tracker_log(path: PurePosixPath) -> bool:
    """W&B's log about itself has a name that a training log may have too."""
    return path.name == "debug.log" and "wandb" in path.parts[-4:]


def is_settings(path: PurePosixPath) -> bool:
    """Whether a run's params are usually kept under this name."""
    return bool(_SETTINGS.fullmatch(path.name) or _NAMED_SETTINGS.fullmatch(path.name))


def settings_key(path: PurePosixPath) -> str:
    """The `job_key` of the logs that a file such as `adam_config.json` is for. Empty for `config.json`."""
    named = not _SETTINGS.fullmatch(path.name) and _NAMED_SETTINGS.fullmatch(path.name)
    return job_key(named[1] or named[2]) or path.name if named else ""


def marks_project(name: str) -> bool:
    """Whether a file shows that its folder holds a project's code."""
    return bool(_PROJECT_FILE.fullmatch(name))


def names_test(name: str) -> bool:
    """Whether a file's or folder's name speaks of an evaluation, and not of training."""
    return bool(_TEST_WORD.search(name)) and "train" not in name.lower()


def is_repeat(name: str) -> bool:
    """Whether a folder is called like one of a job's launches, folds or seeds."""
    return bool(_REPEAT.fullmatch(name))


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
        numbers = set(family.values())
        # `lora_rank8` is a setting, so the first process's log may be missing only where names say nothing else.
        is_bare = not stem(plain.name) and "lora" not in str(plain).lower() and min(family).parent == plain.parent
        first = int(is_bare and len(numbers) > 1 and 0 not in numbers)
        if numbers == set(range(first, first + len(numbers))):
            found |= {path: (plain, rank) for path, rank in family.items()}
    return found


def stem(name: str) -> str:
    """What the files of one job share: `job.out`, `job.err` and `job.log.1.gz` give `job`. Empty for a generic name."""
    if "tfevents" in name or name.endswith(".wandb"):
        return ""
    bare = _STREAM.sub("", _SUFFIX.sub("", rotation(COMPRESSION_SUFFIX.sub("", name))[0]))
    return "" if _GENERIC.fullmatch(bare) else bare


def job_key(own: str) -> str:
    """What the stems of one job share: `adam_train`, `adam_val_acc` and `run-adam-tag-loss` give `adam`."""
    download = DOWNLOAD_NAME.fullmatch(own)
    return _RECORD_WORD.sub("", download[1] if download else own).strip("-_. ")


def name_two_jobs(own: str, other: str) -> bool:
    """Whether each of two stems has a word that the other lacks. A date or a job number alone names nothing."""
    mine, theirs = (
        {word for word in re.findall(r"[^\W_]+", job_key(one).casefold()) if not _says_nothing(word)}
        for one in (own, other)
    )
    are_named = not any(all(map(str.isdigit, words)) for words in (mine, theirs))
    return are_named and bool(mine - theirs and theirs - mine)


def _says_nothing(word: str) -> bool:
    return bool(_GENERIC.fullmatch(word) or _LAUNCH_WORD.fullmatch(word))


def run_folder(path: PurePosixPath, jobs: Container[PurePosixPath] = ()) -> PurePosixPath:
    """The folder of the run that a file is part of. `jobs` are folders that are a run's whatever they are called."""
    folder = path.parent
    while _PART_FOLDER.fullmatch(folder.name) and folder not in jobs:
        folder = folder.parent
    return folder


def run_name(path: PurePosixPath) -> str:
    """A file's stem; for a generic name such as `train.log`, its folder's name."""
    plain = ranks([path]).get(path, (path, 0))[0]
    # Ultralytics calls its first run `train`.
    folder = path.parent if path.parent.name == "train" and "tfevents" not in path.name else run_folder(path)
    own = stem(plain.name)
    # nnU-Net's `fold_0/training_log_2024_1_31_9_30_00.txt`
    if own and not (is_repeat(folder.name) and _GENERIC.fullmatch(_DATE_ENDING.sub("", own))):
        return own
    if folder.name and _NUMBERED.fullmatch(folder.name):
        above = [part for part in folder.parts[:-1] if not LAUNCHES.fullmatch(part)]
        return "_".join([*above[-1:], folder.name])
    return folder.name or _SUFFIX.sub("", path.name)


def event_writer(name: str) -> tuple[int, str] | None:
    """When an event file was opened, and by which host and process."""
    match = _EVENT_WRITER.search(name)
    return (int(match[1]), match[2]) if match else None


def event_folders(paths: Iterable[PurePosixPath]) -> dict[PurePosixPath, PurePosixPath]:
    """For each event file that its writer opened below its own, as `add_scalars` does, the writer's folder."""
    writers = {path: opened[1] for path in paths if (opened := event_writer(path.name))}
    places = {(path.parent, writer) for path, writer in writers.items()}
    return {
        path: folder
        for path, writer in writers.items()
        for folder in reversed(path.parents[1:4])
        if (folder, writer) in places
    }
