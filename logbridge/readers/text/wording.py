"""Finds the name in the words around a number."""

import re
from dataclasses import dataclass
from functools import lru_cache

from logbridge.knowledge.vocabulary import (
    ECHOES,
    LABELS,
    STATISTICS,
    counter_word,
    has_word,
    is_score,
    split_in,
    word_set,
)
from logbridge.readers.text.notation import into_name, is_whole, plain, regex

_LONGEST_NAME = 5  # words
_LONGEST_GAP = 300  # characters
_LINKS = word_set("is was are of to at = reached so far now equals about in on after for with by value be")
_OPENERS = word_set(
    "the a an and with in on at for of to is after has had have got gives we its this our current curr now new then "
    "reached achieved achieves scored obtained while updating changing adjusting setting reducing using set info "
    "finished done completed results result"
)
_PREPOSITIONS = word_set("at after for in on of during over")
_NOT_A_COUNTER_AFTER = word_set("per best each every bad last max fps")

_GLUED_COUNTER = regex(
    r"(?i)(?<![^\W\d])(epoch|ep|^e|step|it|iter|iteration|batch|fold|round|episode|rank)[_#-]?(?=№(?![\w@]))"
)
_DIGITS_IN_NAME = regex(
    r"(?<=[A-Za-z_]@)(?:№(?=:(?!№)§)|(?:\.?§|\[§:§\])(?:[-:]\.?§(?=\)|[^\s,;|]* *[:=]|\s+§|\s*$))?)"  # mAP@.5:.95
    r"|(?:(?<=[A-Za-z_])|(?<=[A-Za-z]-))№(?:[-_]№)*(?![%§]|/§)"  # top5, mAP50-95
    r"|(?<=[A-Za-z]\^)№|(?<![\w§])№(?=D\b|[dD]_)"  # R^2, 3D IoU
    r"|(?<=[A-Za-z_])§(?=[\w/]* *[:=])"  # f0.5:
    r"|(?<![^\s,|'\"/_])(?<![:=] )№(?=[A-Za-z_]+ *['\"]?[:=])"  # 3d_loss:
    r"|(?<=[|,] )§(?=[A-Za-z_]+ *[:=] *§)"  # 0.5px:
    r"|(?<=[A-Za-z][(\[])§(?=[)\]] *[:=] *§)(?<!(?i:poch|step|iter|atch)..)"  # AP(50):
)
_SEPARATOR = regex(r"""[\s'"\])]*(?:(?P<firm>[:=]+>?|-+>|→|\|(?= *$))|[-~≈]|\.{2,})?[\s'"\[(<#$]*$""")
_DELIMITER = regex(r"""[,;|\t{}<>*!#:=~"'\[\]]|(?:^| +)[-–—/+]+(?: |$)|  +|\.{2,}|\.(?: |$)|--+|[^\w\s/@%.()+&^-]""")
_TEXT_VALUE = regex(r"(?<=\w)=(?![\s§])[^\s,;|=:]+(?=[\s,;|])")
_SCORE_IN_PROSE = regex(r" ((?:[\w-]+ ){0,2}?[\w@-]+) (?:on|in|at|for|after|over|with|and) ")
_ABBREVIATION = regex(r"(?:^|[\s.])[^\W\d]{1,5}\.$")
_TAG_BEFORE_COUNT = regex(r"\[([^\[\]]{1,30})\] ?[\[(] *$")  # [birds][2000]
_ASIDE = regex(r" ?[(\[]([^()\[\]:=,]{1,20})[)\]]")


@dataclass(frozen=True)
class Wording:
    """The text between two numbers."""

    name: str
    """Of the number that follows."""
    context: str
    """What comes before the name."""
    firm: bool
    """A colon or the like ties the name to the number."""
    subject: str = ""
    """Of a later number: `loss` in `loss at step 5: 0.3`."""


def mark_name_digits(text: str) -> str:
    """The text with only its values left as numbers."""
    text = _GLUED_COUNTER.sub(r"\1 ", text)
    return _DIGITS_IN_NAME.sub(lambda digits: into_name(digits[0]), text)


def wording_before(gap: str, number: str) -> Wording:
    return _wording(gap[-_LONGEST_GAP:], is_whole(number))


@lru_cache(maxsize=4096)  # lines of different shapes still share most of their names
def _wording(gap: str, before_whole: bool) -> Wording:
    gap = _TEXT_VALUE.sub(lambda value: f" {value[0][1:]},", gap)
    separator = _SEPARATOR.search(gap, max(0, len(gap) - 30))
    assert separator is not None  # it matches an empty end
    # Brackets that close before the separator are the name's: `time (ms):`.
    end = separator.start() + gap[separator.start() :].lstrip().startswith((")", "]"))
    *before, clause = _clauses(gap[:end])
    parts, is_firm = clause.split(), bool(separator["firm"])
    if before_whole and (tag := _TAG_BEFORE_COUNT.search(gap)) and not _names_a_number(plain(tag[1])):
        return Wording("", " , ".join([*before, clause]), False)
    if len(parts) > 1 and before_whole and _ends_in_counter(parts):
        is_about = parts[-2].lower() in _PREPOSITIONS or is_score(plain(clause))
        subject = " ".join(_trim(parts[:-1])) if is_about else ""
        return Wording(parts[-1], " , ".join([*before, " ".join(parts[:-1])]), True, subject)
    name = " ".join(_name_in(parts, is_firm))
    return Wording(name, " , ".join([*before, " ".join(parts).partition(name or "\n")[0]]), is_firm)


def _names_a_number(word: str) -> bool:
    return is_score(word) or bool(counter_word(word) or split_in(word)) or has_word(word, LABELS)


def _clauses(text: str) -> list[str]:
    text = _ASIDE.sub(_place_aside, text)
    *before, last = _DELIMITER.split(text[:-1] if _ABBREVIATION.search(text) else text)
    return [*before, *([last] if last.count("(") == last.count(")") else re.split("[()]", last))]


def _name_in(parts: list[str], is_firm: bool) -> list[str]:
    """The words of a clause that name the value after it."""
    start = max((at + 1 for at, word in enumerate(parts[:-1]) if word in ("with", "and", "achieved")), default=0)
    name = _trim(parts[start:], is_firm)
    is_identifier = len(name) > 1 and "_" in name[-1] and not (name[-1][0] == "(" and is_score(plain(name[-2])))
    if is_identifier and "_" not in name[-2] and name[-2].lower() not in STATISTICS | ECHOES:
        return name[-1:]  # an identifier is a whole name
    if len(name) <= _LONGEST_NAME:
        return name
    end = name[1 - _LONGEST_NAME :]
    return _trim(end) if is_score(plain(" ".join(end))) else []


def score_after(gap: str) -> str:
    """The score that a sentence names after its value, as in `got 0.8 accuracy on the test set`."""
    match = _SCORE_IN_PROSE.match(gap)
    return (
        match[1] if match and is_score(plain(match[1])) and match[1].split()[0].lower() not in _LINKS | _OPENERS else ""
    )


def name_after(gap: str, is_last: bool) -> str:
    """The name that follows its value, as in `0.5 loss, 64 images`."""
    name, *rest = _DELIMITER.split(re.sub("[()]", ",", gap[1:_LONGEST_GAP]), maxsplit=1)
    parts = name.split()
    if not gap.startswith(" ") or not 0 < len(parts) <= 3 or parts[0].lower() in _LINKS | _OPENERS:
        return ""
    names_next_value = gap.rstrip().endswith((":", "=")) and not rest[0].strip(" :=") if rest else not is_last
    return "" if names_next_value else " ".join(parts)


def _place_aside(aside: re.Match[str]) -> str:
    """Brackets that end a name are part of it, as in `loss (val)`; others hold context, as in `[val] loss`."""
    ends_name = aside.end() == len(aside.string) and aside.string[: aside.start()][-1:].isalnum()
    return f"{aside[0][0].strip('([')}({aside[1]})" if ends_name else f" , {aside[1]} , "


def _ends_in_counter(parts: list[str]) -> bool:
    last, before = parts[-1].lower(), parts[-2].lower()
    is_singular = not last.endswith("s") and len(last) > 2
    is_whole_name = counter_word(" ".join(parts)) is not None
    return is_singular and not is_whole_name and before not in _NOT_A_COUNTER_AFTER and counter_word(last) is not None


def _trim(parts: list[str], firm: bool = False) -> list[str]:
    """Without the words of a sentence that link a name to its value or lead up to it."""
    start, end = 0, len(parts)
    while end > start and parts[end - 1].lower() in _LINKS and not (firm and parts[end - 1].lower() == "value"):
        end -= 1
    while start < end - 1 and parts[start].lower() in _OPENERS and parts[start] != "A":
        start += 1
    if firm and start == end and parts[-1:] not in (["is"], ["was"]):
        return parts[-1:]
    return [] if end - start == 1 and not firm and parts[start].lower() in _OPENERS else parts[start:end]
