"""A curve's name, from the name that was printed."""

import re
from functools import lru_cache

from logbridge.knowledge.regexes import lazy
from logbridge.knowledge.vocabulary import SPLITS, is_learning_rate

_WORDS = "|".join(sorted((word for word in SPLITS if word.isascii() or word[0] < "\u3000"), key=len, reverse=True))
_IDEOGRAPHS = "|".join(word for word in SPLITS if word[0] >= "\u3000")
# With whatever only points at the split: `on the test set`, `valid_0`, `(val)`.
_SPLIT = lazy(
    rf"(?:\b(?i:on|in|for|of|over|during|de|di|en|на) (?:the )?)?\(?"
    rf"(?:(?<![^\W_])|(?<=[a-z])(?=[A-Z]))(?P<word>(?i:{_WORDS}))"
    r"(?:(?![^\W_])|(?<=[a-z])(?=[A-Z]))(?:[ _-](?i:set|data|dataset|split|subset)\b)?\)?"
    rf"|(?P<ideograph>{_IDEOGRAPHS})集?上?的?"
)
NUMBERED_SET = lazy(r"(?:valid|validation)_\d+(?=[ /-])")  # as boosting libraries number theirs
_GLUED_SPLIT = lazy(r"(?i)(train|valid|val|test|eval)(loss|acc|accuracy|err|error|ppl|auc)")
_CAPITALISED = lazy(r"(?<![^\W_])[^\W\d_][^\W\dA-Z_]+(?![^\W\d_])")
_LOWER_CASE = lazy(r"(?<![^\W_])(?:LR|LOSS|ACC|ACCURACY)(?![^\W_])")


@lru_cache(maxsize=65536)
def parse_name(printed: str) -> tuple[str | None, str]:
    """The split that a name states, and the tidy rest of it, which is empty if there is no more to the name."""
    if glued := _GLUED_SPLIT.fullmatch(printed):
        return SPLITS[glued[1].lower()], tidy(glued[2])
    printed = NUMBERED_SET.sub("valid", printed)
    found = _SPLIT.search(printed)
    if not found or (is_learning_rate(printed) and not printed.startswith(f"{found[0]}/")):
        return None, tidy(printed)
    word = (found["word"] or found["ideograph"]).lower()
    if word.startswith("eval") and printed[found.end() :].startswith(" ") and _SPLIT.match(printed, found.end() + 1):
        return parse_name(printed[: found.start()] + printed[found.end() + 1 :])  # eval dev loss
    before, after = printed[: found.start()].rstrip("/_-. "), printed[found.end() :].lstrip("/_-. ")
    return SPLITS.get(word), tidy(f"{before} {after}")


def tidy(printed: str) -> str:
    """Spaces become `_`, and ordinary capitalised words lower case: `mAP` and `PSNR` stay."""
    name = _CAPITALISED.sub(lambda word: word[0].lower(), printed.strip())
    name = _LOWER_CASE.sub(lambda word: word[0].lower(), name)
    name = re.sub(r" \(([^()]*)\)$|\[\s*\]|\(\)", r" \1", name).strip()
    if name.count("(") != name.count(")"):
        name = re.sub("[()]", " ", name).strip()
    return re.sub(r"\s+", "_", name.replace(" /", "/").replace("/ ", "/")).strip("_/").rstrip(".")
