"""The words of training logs. They are hints: what a number is gets decided by how it behaves.

Words are matched whole and in lower case, after `words` has split a name. Chinese and Japanese ones match anywhere.
"""

from collections.abc import Collection
from functools import lru_cache
from typing import Literal

from logbridge.knowledge.regexes import lazy

Role = Literal["unknown", "metric", "step", "epoch", "batch", "param", "label", "ignored"]
"""What a source or a profile states that a number is."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


SPLITS = {
    word: split
    for split, text in {
        "train": "train training trn tr trian traning trainning learn entrenamiento treino entraînement "
        "обучение обучении 训练 訓練 学習 학습 훈련",
        "val": "val valid vali validation validate validating validated vld dev devel cv crossval holdout heldout "
        "vaild vaildation validaton valiation validatation validación validacion validação "
        "валидация валидации 验证 驗證 検証 검증",
        "test": "test testing tst prueba teste тест тесте 测试 測試 テスト 테스트",
        "eval": "eval evl evaluation evaluating evaluate evaluated 评估 評估 評価 평가",
    }.items()
    for word in text.split()
}
SECOND_SETS = word_set("dev cv holdout heldout")  # may be printed beside a validation set

EPOCHS = word_set(
    "epoch epochs epoc epoh ep e epoche epoca época époque epoque epoka эпоха 轮 轮次 周期 エポック 에포크 에폭"
)
GLOBAL_STEPS = word_set("timesteps timestep interacts updates gstep")
STEPS = word_set(
    "step steps iter iters iteration iterations iterate itr it update upd up "
    "iteración iteração krok итерация шаг 迭代 步 步数"
)
BATCHES = word_set("batch batches minibatch minibatches b idx lote 批次 batchs")
ROUNDS = word_set("episode episodes eps round rounds generation gen cycle tick loop tree trees эпизод 回合")
AMOUNTS = word_set("samples sample example examples instance frames frame tokens kimg images")
_COUNTERS = EPOCHS | GLOBAL_STEPS | STEPS | BATCHES | ROUNDS | AMOUNTS
# What may stand beside a counter's word without making it another quantity.
COUNTER_QUALIFIERS = word_set(
    "global total num n no nr number current cur curr time env trainer index id count counter mini cumulative "
    "micro boosting boost learning optimizer optim opt gradient local communication comm 当前 第"
)
RANKS = word_set("rank gpu proc process worker")
# Numbers that say which of several trainings a line is about.
REPEATS = word_set("fold folds kfold seed trial run repeat repetition rep experiment exp 折")
# Whole numbers that say which run or thing a line is about.
LABELS = RANKS | REPEATS | word_set("split id index device")
# Loops around the epochs of one training.
STAGES = word_set("stage phase task level session 阶段")
# A number after one of these says which of several things a line is about: `class 3 acc`.
INDEXES = word_set(
    "class cls task layer client agent group head domain level stage scale dataloader label category model"
    " bucket shard bin subject user node env"
)

# Words that alone show a log to be about training.
RESULTS = word_set(
    "loss losses acc accu accuracy accuracies acy ppl perplexity bpb bpc bpd nll xent elbo reward rewards rew auc "
    "auroc auprc aupr f1 fscore precision prec recall map ap ar iou miou dice dsc psnr ssim lpips fid bleu rouge "
    "cider meteor chrf wer cer eer mse rmse mae mape rmsle logloss mlogloss merror ndcg mrr topk r2 pearson spearman "
    "corr corrcoef kappa mcc sensitivity specificity fitness crossentropy likelihood loglik objective "
    "sens spec npv ppv jaccard hausdorff ari nmi pcc srcc plcc rmspe smape nrmse episodic "
    "accurancy accuarcy miu nds mota hota mpjpe pck pesq stoi sisnr sisdr msssim qwk brier "
    "pérdida perdida perda perte verlust precisión exactitud acurácia genauigkeit потери точность "
    "损失 損失 准确率 正确率 精度 精确率 召回率 奖励 正解率 손실 정확도"
)
# Words that name a result only beside a counter.
SCORES = word_set(
    "error err errors cost score scores return returns ret entropy kl kld ce bce correct success hit hits hr metric "
    "l1 l2 obj dist divergence penalty regret win winrate em f mean avg average norm gnorm grad epsilon bound "
    "ошибка 误差 得分"
)
LOSSES = word_set("loss losses 损失")
REWARDS = word_set("reward rewards episodic")
ACCURACIES = word_set("acc accuracy prec top 准确率")
DETECTION_SCORES = word_set("map ap ar")
LEARNING_RATES = lazy(r"(?i)(?<![a-z])(lrs?|lrm|l\.r|lea?rn?(ing)?[\W_]*rates?)(?![a-z])|学习率|学習率")
DURATIONS = word_set("time times elapsed duration runtime took dur dt wall sec secs seconds ms 耗时 用时 时间")
RESOURCES = DURATIONS | word_set("mem memory speed throughput fps ips sps wps mfu gb mb gib mib s")
ESTIMATES = word_set("eta etc remaining remain left estimated percentage progress pid timestamp 剩余")
ECHOES = word_set(
    "best bests highest lowest higher lower previous prev patience stalled saved saving 最佳 最好 最优 最高"
)
# Settings that borrow a result's word: `loss_weight`.
SETTINGS = word_set(
    "weight weights coef coeff lambda scale scaler type fn func function every interval freq threshold thres size "
    "window factor ratio k thr thresh decay wd"
)
OPTIONS = word_set("epochs seed workers warmup dropout momentum smoothing accumulation layers hidden")
SIZES = word_set(
    "size sizes sz bs bsz imgsz shape dim dims instance instances labels targets image images imgs files features "
    "params parameters 大小"
)
STATISTICS = word_set("avg average mean std min max median ema smooth smoothed running cur current last")

_RESULT = lazy(r"(?i)loss(?!om|less|ary|al(?:ai|\b))|(?:top|rank)[_-]?\d+$|top[_-]?\d")  # not `blossom`
_WORD = lazy(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_WHOLE = lazy(r"[^\W_]+")
_IDEOGRAPHIC = lazy(r"[\u3040-\u9fff]")
_KNOWN = {*SPLITS, *_COUNTERS, *RESULTS, *SCORES, *DURATIONS, *ESTIMATES, *ECHOES}
_SPLIT_WORDS = frozenset(SPLITS)
_IDEOGRAPHIC_WORDS = sorted(filter(_IDEOGRAPHIC.match, _KNOWN))


@lru_cache(maxsize=65536)
def words(name: str) -> frozenset[str]:
    """Every way to read a name as lower-case words: `val_mIoU` holds `val` and `miou`, `LossPi` holds `loss`."""
    found = {word.lower() for word in _WHOLE.findall(name)}
    found.update(word.lower() for word in _WORD.findall(name) if len(word) > 1)
    if not name.isascii():
        found.update(word for word in _IDEOGRAPHIC_WORDS if word in name)
    return frozenset(found)


def has_word(name: str, group: Collection[str]) -> bool:
    return not words(name).isdisjoint(group)


@lru_cache(maxsize=65536)
def is_result(name: str) -> bool:
    """Whether a name is one that only training prints."""
    return has_word(name, RESULTS) or _RESULT.search(name) is not None


@lru_cache(maxsize=65536)
def is_score(name: str) -> bool:
    """Whether a name may be a result, a learning rate or the like."""
    return is_result(name) or has_word(name, SCORES) or is_learning_rate(name)


@lru_cache(maxsize=65536)
def is_learning_rate(name: str) -> bool:
    return LEARNING_RATES.search(name) is not None


def is_resource(name: str) -> bool:
    """Whether a name is about time, memory or speed. `data` alone is the time that loading took."""
    return (has_word(name, RESOURCES) or name.lower().rpartition("/")[2] == "data") and not is_result(name)


def is_elapsed(name: str) -> bool:
    """Whether `1:02:03` under this name is time spent, rather than time left or the time of day."""
    return has_word(name, ("time", "elapsed", "duration"))


def is_setting(name: str) -> bool:
    return has_word(name, SETTINGS)


@lru_cache(maxsize=4096)
def split_in(text: str) -> str | None:
    """The last split that some words name. `dev evaluation` is `val`, and `test evaluation` is `test`."""
    found = previous = None
    for word in _WHOLE.findall(text):
        split = SPLITS[min(parts)] if (parts := words(word) & _SPLIT_WORDS) else None
        if split and not (split == "eval" and previous in ("val", "test")):
            found = split
        previous = previous if word.lower() in ("set", "data", "dataset", "split") else split
    return found


@lru_cache(maxsize=65536)
def counter_word(name: str) -> str | None:
    """The word that makes a name a counter's: `global_step` and `Train Epoch` have one, `loss_step` has none."""
    parts = [part.lower() for part in (_WORD if name.isascii() else _WHOLE).findall(name)]
    if parts[-1:] == ["time"]:
        return None  # `time step` counts, and `step time` does not
    parts = [part for part in parts if part not in COUNTER_QUALIFIERS and part not in SPLITS]
    return parts[0] if len(parts) == 1 and parts[0] in _COUNTERS else None


@lru_cache(maxsize=65536)
def label_word(name: str) -> str | None:
    """The word that makes a name a label's: `Fold`, `task_id` and `Starting training run` have one."""
    parts = [part.lower() for part in (_WORD if name.isascii() else _WHOLE).findall(name)]
    if len(parts) > 1 and parts[-1] in ("id", "idx", "index", "no", "number", "num"):
        parts.pop()
    is_label = parts and (parts[-1] in LABELS or parts[-1] in INDEXES or parts[-1] in STAGES)
    return (
        parts[-1] if is_label and not (len(parts) > 1 and has_word(" ".join(parts[:-1]), _NOT_BEFORE_A_LABEL)) else None
    )


_NOT_BEFORE_A_LABEL = RESULTS | RESOURCES | SIZES | STATISTICS | word_set("per total k grad num n number")
WordClass = Literal[
    "none", "rate", "result", "estimate", "counter", "label", "resource", "size", "score", "count", "setting", "other"
]


@lru_cache(maxsize=65536)
def word_class(name: str) -> WordClass:
    """What a name suggests that its number is. The first class that fits is taken."""
    rest = (
        words(name)
        - ESTIMATES
        - DURATIONS
        - _COUNTERS
        - COUNTER_QUALIFIERS
        - SPLITS.keys()
        - {"h", "m", "min", "s", "hours", "minutes"}
    )
    classes: dict[WordClass, object] = {
        "none": not name,
        "rate": is_learning_rate(name),
        "result": is_result(name),
        "estimate": has_word(name, ESTIMATES)
        and (not rest or has_word(name, DURATIONS) or not has_word(name, ("left", "eta"))),
        "counter": counter_word(name),
        "label": label_word(name)
        or ((has_word(name, ("fold", "seed")) or name.lower().endswith("_id")) and not is_resource(name)),
        "resource": is_resource(name),
        "size": has_word(name, SIZES) and not has_word(name, SCORES | {"tokens", "samples"}),
        "score": is_score(name),
        "count": has_word(name, ("num", "number", "n", "nb", "count", "cnt", "数量")),
        "setting": is_setting(name),
    }
    return next((found for found, fits in classes.items() if fits), "other")
