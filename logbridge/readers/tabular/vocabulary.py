"""What a column's name says about it. Patterns match the whole of a name's `key`."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from logbridge.knowledge.regexes import any_of, lazy
from logbridge.knowledge.vocabulary import is_learning_rate, is_result, words


@lru_cache(maxsize=65536)
def key(name: str) -> str:
    """A name in lower case with `_` between its words: `Wall time` and `wallTime` give `wall_time`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", unicodedata.normalize("NFKC", name))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def named(columns: Iterable[str], pattern: re.Pattern[str] | str | None) -> list[str]:
    """The columns whose name or key matches, those without a prefix first."""
    if not pattern:
        return []
    matches = (re.compile(pattern) if isinstance(pattern, str) else pattern).fullmatch
    return sorted((name for name in columns if matches(key(name)) or matches(name)), key=len)


# The earlier a counter stands here, the better a step it makes.
STEPS = [
    any_of(words, r"(?:(?:train|training|trainer|time|misc|cur|current)_)?{}(?:_(?:num|number|no))?")
    for words in (
        "global_steps? current_steps? global_step_max_steps",
        "step step_(idx|id|count) 步数",
        "total_timesteps timesteps_total total_env_interacts (total_)?(env|environment)_steps? timesteps?",
        "iter iteration it itr n_iter num_iters? iter_idx global_iter (num|n)_updates 迭代(次数)?",
        "batch batch_(idx|id|index) update",
        "steps iters iterations updates total_steps",
        "round (comm|communication|global)_round episodes? generation frames?",
        "list_index",
    )
]
# Counters that take an epoch's place where the step, or the epoch, starts again within them.
OUTER = any_of("round (comm|communication|global)_round episode generation", "{}(?:_(?:num|number|no))?")
EPOCH = any_of(
    "(train_|trainer_|cur_|current_)?epochs? ep epoch_(num|no|id|idx|index|number) 轮次 轮数 época époque эпоха"
)
INDEX = any_of(r"(unnamed_0(_\d)?)? index idx")
# Names that say too little to be a counter's, unless the column comes first and rises.
FIRST_COUNTER = any_of("i epoch_i checkpoint ckpt")
LENGTH = any_of("(total|max)_(steps|iters|iterations) num_training_steps")
EPOCHS = any_of("(total|max|num|n)_epochs")
CLOCK = any_of("time_?stamps? wall_?time (unix|log|local)_time date_?time time ts date asctime created(_at)? t")
SPLIT_COLUMN = any_of("split mode phase stage set subset partition type kind event data(set)? prefix tag name")
RUN_COLUMN = any_of(
    """
    (run|trial|exp|experiment|model)(_name|_id)? method algo(rithm)? optimizer arch variant name
    (cv_|k_?)?fold (random_)?seed repeat repetition (fold|seed|trial|run)_(id|idx|index|no|num|number)
    """
)
# A number that says which thing a row scores, or at which setting.
ITEM = any_of(
    r"""
    (class|label|subject|patient|case|image|img|fold|seed|run|model)(_(id|idx|index|no|num|number))?
    sample_id thresh(old)? params_(?!norm)\w+
    """
)
RANK_COLUMN = any_of("(global_|local_)?rank")
NAME_COLUMN = any_of("name tag key metric variable metric_name scalar")
VALUE_COLUMN = any_of("value values metric_value y")
MESSAGE = any_of("message msg log text text_payload data line record_message")
SETTINGS = any_of("config cfg args arguments params hparams hyper_?param(eter)?s hyper_parameters settings options opt")
# Keys whose only job is to hold the measurements.
WRAPPER = any_of("metrics data logs? values scalars stats results? history log_history records rows epochs steps")
# Objects whose numbered keys are not steps, and words (found anywhere in a key) that say they are.
BY_CLASS = any_of(
    "class(es)? cls labels? categor(y|ies) folds? seeds? trials? clients? tasks? layers? cases? k",
    r"(?:\w+_)?(?:(?:per|by|each)_?{0}|{0}_?wise)(?:_\w+)?|{0}|class_(?!\w*loss)\w+",
)
# Lists that have an entry for each sample, or for each threshold of a ROC curve.
BY_SAMPLE = any_of(
    "y_(true|test|pred|proba?|score)s? labels targets preds predictions probs probabilities fpr tpr thresholds indices",
    r"(?:(?:all|true|predicted|train|val|test)_)?{}",
)
OVER_TIME = lazy(r"loss|reward|epoch|step|iter|round|episode|history|curve|progress|train|(^|_)logs?($|_)")
SUMMARY_ROW = any_of("(grand_)?totals? sum mean avg average median std min max best")
# Forecasts and bookkeeping.
NOT_A_CURVE = any_of(r"eta(_\w+)? (\w+_)?remaining(_\w+)? time_left percent(age)? progress pid lineno levelno")
# A number that is a param if it never changes.
SETTING = any_of(
    r"""
    (n|num|max|total)_(param\w*|layers?|heads?|epochs|steps|classes|gpus?|workers) param(eter)?s seed dropout fold
    \w*(batch|hidden|world|img)_size weight_decay
    """
)
_ALSO_RESULTS = frozenset({"accs", "perplexities", "error", "errors", "cost", "costs", "return", "returns", "entropy"})


def is_counter(name: str) -> bool:
    return any(pattern.fullmatch(key(name)) for pattern in (EPOCH, *STEPS))


def names_metric(name: str) -> bool:
    """Whether a name has a word that belongs to training."""
    return is_result(name) or is_learning_rate(name) or not _ALSO_RESULTS.isdisjoint(words(name))
