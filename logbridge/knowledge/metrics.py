"""What a curve's name says about its metric: the common name, which way is better, and whether it is a proportion."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from logbridge.knowledge.vocabulary import LOSSES, SPLITS, has_word, is_resource, is_setting, word_set, words

Direction = Literal["min", "max"]

# The first group that has a word of the name decides, so that `dice_loss` and `top1_error` are minimised.
_DIRECTIONS: list[tuple[Direction | None, frozenset[str]]] = [
    (None, word_set("std var variance stderr best superseded")),
    ("min", LOSSES),
    (
        "min",
        word_set(
            "error errors err cost ppl perplexity bpb bpc bpd nll xent crossentropy logloss mlogloss merror mse rmse "
            "mae mape smape rmsle rmspe nrmse wer cer eer fid lpips hausdorff brier mpjpe regret"
        ),
    ),
    (
        "max",
        word_set(
            "acc accu accuracy accuracies top prec precision recall f1 fscore auc auroc auprc aupr map ap ar iou miou "
            "dice dsc jaccard psnr ssim msssim bleu rouge rougel cider meteor chrf ndcg mrr r2 pearson spearman corr "
            "corrcoef correlation kappa qwk mcc sensitivity specificity fitness reward rewards rew return returns "
            "success winrate score em nds mota hota pck pesq stoi sisnr sisdr ari nmi 准确率 正确率 精度 奖励"
        ),
    ),
]
_FILLERS = word_set("epoch metrics metric rollout charts pct percent")  # `epoch_accuracy`, `metrics/precision`
_AVERAGES = word_set("macro micro weighted mean avg average")
_AMOUNTS = word_set(
    "count counts num sum size len length step steps iter iters bits thr thresh threshold gap diff delta time ms sec "
    "secs seconds std var"
)
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\.?\d+|[^\W\d_A-Za-z]+")
_LEADING_SPLIT = re.compile(r"([^\W_]+)[/_](.+)")


@dataclass(frozen=True)
class Metric:
    """One table of `synonyms.toml`."""

    name: str
    rank: int
    better: Direction | None = None
    most: float | None = None


@dataclass(frozen=True)
class CurveName:
    """A name taken apart. `valid/cifar/Acc@1` has the split `val`, the metric `acc`, and `cifar/acc` as its `rest`."""

    split: str | None
    rest: str
    metric: Metric | None = None
    has_filler: bool = False
    """The name says more than the metric, as `acc_epoch` does."""


@lru_cache(maxsize=65536)
def parsed(name: str) -> CurveName:
    tokens = [token.lower() for token in _TOKEN.findall(name)]
    splits = [SPLITS[token] for token in tokens if token in SPLITS]
    own = [token for token in tokens if token not in SPLITS]
    split = splits[0] if len(set(splits)) == 1 else None
    plain = [token for token in own if token not in _FILLERS]
    if metric := _metrics().get(_key(name)):
        return CurveName(None, metric.name, metric)
    if (split or not splits) and (metric := _metrics().get("".join(plain))):
        return CurveName(split, metric.name, metric, plain != own)
    leading = _LEADING_SPLIT.fullmatch(name)
    split, rest = (SPLITS[leading[1].lower()], leading[2]) if leading and leading[1].lower() in SPLITS else (None, name)
    folder, slash, last = rest.rpartition("/")
    metric = _metrics().get(_key(last))
    return CurveName(split, folder + slash + metric.name if metric else rest, metric)


@lru_cache(maxsize=65536)
def direction(name: str) -> Direction | None:
    """Whether a curve's best value is its lowest or its highest. None if the name does not say."""
    if name.startswith(("best/", "best_step/", "superseded/")):
        return None
    if metric := parsed(name).metric:
        return metric.better
    if is_resource(name) or is_setting(name):
        return None
    last = name.rpartition("/")[2]
    found = (better for part in (last, name) for better, group in _DIRECTIONS if has_word(part, group))
    return next(found, None)


@lru_cache(maxsize=65536)
def most_as_fraction(name: str) -> float | None:
    """For a proportion such as `val/acc`, `mmlu_acc` or `f1_macro`, the highest value that is not a percentage."""
    metric = parsed(name).metric or _metrics().get(_key(re.split(r"[/_. ]", name)[-1])) or _qualified(name)
    is_other = has_word(name, LOSSES) or "grad" in words(name) or name.startswith("best_step/")
    return metric.most if metric and not is_other else None


def _qualified(name: str) -> Metric | None:
    """The proportion that a longer name such as `recall@10`, `acc_norm` or `F1/macro` is a kind of."""
    parts = [part for part in name.split("/") if part.lower() not in SPLITS and part.lower() not in _AVERAGES]
    tokens = [token.lower() for token in _TOKEN.findall(parts[-1])] if parts else []
    phrases = ("".join(tokens[at : at + length]) for length in (3, 2, 1) for at in range(len(tokens) - length + 1))
    found = [metric for phrase in phrases if (metric := _metrics().get(phrase))]
    is_proportion = all(metric.most for metric in found) and _AMOUNTS.isdisjoint(tokens)
    return next((metric for metric in found if is_proportion and metric.better == direction(name)), None)


def _key(name: str) -> str:
    return "".join(_TOKEN.findall(name)).lower()


@cache
def _metrics() -> dict[str, Metric]:
    """By the key of each spelling."""
    import tomli

    tables = tomli.loads(Path(__file__).with_name("synonyms.toml").read_text(encoding="utf-8"))
    return {
        _key(spelling): Metric(name, rank, table.get("better"), table.get("most"))
        for rank, (name, table) in enumerate(tables.items())
        for spelling in (name, *table["names"])
    }
