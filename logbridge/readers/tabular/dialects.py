"""What particular frameworks mean by their columns. A table that has all of a dialect's `columns` is read by it."""

import re
from dataclasses import dataclass, field

from logbridge.readers.tabular.vocabulary import named


@dataclass(frozen=True)
class Dialect:
    name: str = ""
    columns: str = ""
    """Separated by spaces. Columns are given as patterns, which match a name or its `vocabulary.key`."""
    step: str | None = None
    step_sums: str | None = None
    """The column whose running total is the step."""
    ignore: str | None = None
    """Bookkeeping."""
    rename: dict[str, str] = field(default_factory=dict)
    """Final names, as replacements for a pattern's match."""
    settings: str | None = None
    """The prefix of the columns that are params."""
    since_start: str | None = None
    """Seconds since the run began."""
    validation_columns: str | None = None
    """Measured on the validation set, though their names do not say so."""
    validation_lacks: str | None = None
    """Rows without this column are validation rows."""
    validation_step: str | None = None
    """What the step column may hold on validation rows instead of the step: the `epoch`, or `nothing` of use."""
    final: bool = False
    """A tracker's own record, whose names and steps stand as they are."""


WANDB = Dialect("W&B history", "_step", step="_step", ignore=r"_.*", since_start="_runtime", final=True)
NOTEBOOK = Dialect("A trainer's table in a notebook", validation_columns="(?!time|train|valid).*")

DIALECTS = [
    WANDB,
    Dialect(
        "Ray",
        "training_iteration time_this_iter_s",
        step="training_iteration",
        ignore=r"\w+_since_restore|done|should_checkpoint|checkpoint_dir_name|node_ip|warmup_time|.*hist_stats.*"
        "|num_healthy_workers",
        rename={".*/.*": r"\g<0>"},
        settings="config/",
        since_start="time_total_s",
    ),
    Dialect(
        "Stable-Baselines3 monitor",
        "r l t",
        step_sums="l",
        rename={"[rl]": r"episode/\g<0>"},
        ignore="t",
        since_start="t",
    ),
    Dialect(
        "Stable-Baselines3",
        "time/total_timesteps",
        step="time/total_timesteps",
        ignore="time/(iterations|episodes)",
        rename={".*/.*": r"\g<0>"},
    ),
    Dialect("Spinning Up", "epoch total_env_interacts", step="total_env_interacts", rename={".*": r"\g<0>"}),
    Dialect(
        "mmcv",
        "mode epoch iter lr",
        step="iter",
        ignore="env_info|config|hook_msgs.*|.*_copypaste",
        validation_step="nothing",
    ),
    Dialect(
        "mmengine", "step data_time lr time", step="step", ignore="iter", validation_lacks="lr", validation_step="epoch"
    ),
    Dialect(
        "Ultralytics", "epoch train/box_loss|lr/(pg)?0", rename={"metrics/(.*)": r"val/\1", "(?:lr|x)/.*": r"\g<0>"}
    ),
    Dialect("skorch", "epoch dur train_batch_count", ignore=r"\w+_(best|batch_count)|event_\w+"),
    Dialect("fastai", "epoch train_loss valid_loss time", validation_columns="(?!time|train|valid|lr|learning).*"),
    # The closing `train_loss` is the mean of the whole run.
    Dialect("The Trainer's history as rows", "loss train_loss train_runtime", rename={"train_.*": r"train/\g<0>"}),
]

# Lists whose entries have names, by the list's name and length.
LISTS = {(".*coco_eval.*", 12): "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl"}

# Files without a header, by their first row: the `results.txt` of YOLOv5 up to v5, and of YOLOv7.
HEADERLESS = {
    re.compile(r" *\d+/\d+ +[\d.]+G(?: +[-+.\de]+| +nan){13} *"): """
        epoch gpu_mem train/box_loss train/obj_loss train/cls_loss train/total_loss labels img_size
        metrics/precision metrics/recall metrics/mAP_0.5 metrics/mAP_0.5:0.95 val/box_loss val/obj_loss val/cls_loss
    """
}


def dialect_of(names: list[str]) -> Dialect:
    """The dialect of a table with these columns."""
    return next((one for one in DIALECTS if all(named(names, column) for column in one.columns.split())), Dialect())
