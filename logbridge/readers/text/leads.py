"""Finds the words that tell a line from others with the same names: `cifar` in `dataset=cifar acc 0.9`."""

import re

from logbridge.knowledge.vocabulary import ECHOES, SECOND_SETS, counter_word, has_word, split_in, word_set
from logbridge.readers.text.notation import plain, regex

_MOST_OPENING_WORDS = 4
_REMARKS = ECHOES | word_set("improved improvement record checkpoint")
_FILLERS = word_set("the a an and with in on at for of to is was after new set info")
_WORD = regex(r"[^\W\d_][\w-]*")
_TAG = r"\[ *(?P<tag>[^\W\d][\w ./+-]{0,30})\]"
# `dataset=cifar`, `'dataset': 'cifar',` and the `on svhn` of `acc 0.9 on svhn`.
_TEXT_SLOT = (
    r"(?<![\w-])(?P<key>[^\W\d][\w-]*)(?:=|['\"]? ?[:=] ?(?=['\"]?[\w.+-]+['\"]?(?: ?[,;|)\]}\t]|  |$)))"
    r"['\"]?(?P<text>[^\W\d][\w.+-]*)(?![\w.+-]|['\"]? *[:=(/§])"
)
_PLACE = r"(?<=[§%]) (?:on|for) (?:the )?(?P<place>[^\W\d][\w-]*)(?![\w-]| *[:=#]* *§)"
_LABEL = regex(f"{_TAG}|{_TEXT_SLOT}|{_PLACE}")


def lead_of(opening: str, text: str, names: list[str]) -> str:
    """The opening words, then the line's tags and text values, except for those that are part of a name."""
    labels = list(_LABEL.finditer(text))
    keys = {label["key"] for label in labels}
    named = {word for name in names for word in _WORD.findall(name)}
    found = [word for clause in opening.split(",") for word in _telling_words(clause) if word not in keys]
    del found[_MOST_OPENING_WORDS:]
    for label in labels:
        if not has_word(plain(label[0]), _REMARKS):
            words = _telling_words(label["tag"] or label["text"] or label["place"])
            found += [word for word in words if word not in named]
    return " ".join(dict.fromkeys(found))


def _telling_words(clause: str) -> list[str]:
    """Without counters and the small words of a sentence. A remark such as `new best` has none."""
    if has_word(plain(clause), _REMARKS):
        return []
    words = [word if word.lower() in SECOND_SETS else _without_split(word) for word in _WORD.findall(clause)]
    return [word for word in words if _is_telling(word)]


def _without_split(word: str) -> str:
    return "_".join(part for part in re.split("[_-]", word) if not split_in(part)) if split_in(word) else word


def _is_telling(word: str) -> bool:
    is_initial = len(word) == 1 and word.isupper()  # `[A]` and `[B]`
    return is_initial or bool(word and word.lower() not in _FILLERS and not counter_word(plain(word)))
