"""Settings as scripts print them: `Namespace(...)`, dicts, dataclass reprs, flags, YAML and `name: value` lines."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from logbridge.model.observations import Param
from logbridge.readers.text.literals import KEY, QUOTED, literal, literal_at
from logbridge.readers.text.scan import Line

_MOST_WORDS = 5  # more after a colon are a sentence
_LONGEST_NAME = 500
_CONTAINER = re.compile(rf"""\b(?:[A-Z]\w*|dict)\((?={KEY}=)|\{{(?= *['"]?{KEY}['"]? *[:=])""")
# `optim = dict(` opens one group of settings, and `config = dict(` all of them.
_GROUP = re.compile(rf"(?!(?i:cfg|conf|config|setup|settings|\w*args|\w*params|opts?|options)\b)({KEY}) ?= ?dict\(")
_COMMAND = re.compile(r"python|\.py\b|torchrun|deepspeed|accelerate")
_FLAG = re.compile(rf"(?<!\S)--({KEY})(?:[= ](?!--)({QUOTED}|\S+))?")
# One that is never closed is given up where the next begins, not at the end of the line.
_BRACKETED = r"\[(?:(?!= ?\[)[^\]])*\]|\((?:(?!= ?\()[^)])*\)"
_THOUSANDS = r"\d{1,3}(?:,\d{3})+(?![\w.])"
_ASSIGNMENT = re.compile(
    rf"(?<![^\s,;(|\[])({KEY}) ?=(?!=) ?({QUOTED}|{_BRACKETED}|{_THOUSANDS}|[^\s,;|()\[\]]+(?![^\s,;|)\]])|[^\s,;|]+)"
)
_SETTING = re.compile(
    rf"""(?P<indent>[\s|*•=>#ℹ-]*)['"]?(?P<key>{KEY}(?: {KEY}){{0,4}}(?: ?\(\w+\))?)['"]?"""
    r"\s*(?::: |:= |=> |[:=|](?!//|[:=\\]))\s*(?P<value>.*)"  # not https://, C:\, aten::add or numpy==2.0
)
_NEXT_SETTING = re.compile(rf"(?:[,;|]{{1,8}}\s| => |\t|  )(?={KEY}(?: \w+){{0,2}}%? ?: )")
_ASIDE = re.compile(r"[^:=(]*\((\w[\w ]*: [^()]*)\)")
_LIST_ITEM = re.compile(r" *- ([^\s:]+)")
_DOTS = re.compile(r" \.{3,} ")
_TAG = re.compile(r"^ *\[[\w ]+\] ")
_COMMENT = re.compile(r"\s(?:#|\[default:|\.{3}).*")
_NOT_SETTINGS = re.compile(
    r"""\s*(?:\([\w-]+\): |File "|wandb: |\w*(?:Error|Warning|Exception)\b|WARNING|NOTE\b|nohup: |[A-Z]:\\(?!.* --)"""
    r"""|(?:INFO|DEBUG):[\w.]*:$|pciBusID|totalMemory|Adding visible gpu|[^|]{0,80}\d%\||.{0,20}Traceback \(most"""
    r"|(?:DONE|Done) \(t=|HTTP Request|Please |Requirement already|- Build settings|.{0,40}\dit \[|.{0,200} -gencode"
    r"|(?:\w+[=:] ?)?(?:Conv\w*|Linear|\w*Norm(?:\dd)?|Dropout|Embeddings?|\w+Pool\dd|\w*ReLU|LSTM|GRU)\()"
)
# `Downloading data from: …` tells of an action, and `New cache created: …` of an event.
_ACTION = re.compile(
    r"(?i)(?:(?:down)?load(?:ing|ed)|reading|saving|saved|looking|attempting|writing|found|finish\w*|see) "
    r"|.* (?:from|at|to|created|saved)$|(?:using|error|note|hint|usage)$"
)
_NOT_A_VALUE = re.compile(
    r"^(?:(?:dict|Sequential|Compose)$|['\"])|(?:(?:^|,? )[a-z]{2,}\b){3}"
    r"|\w: |\s\|+\s|\b0x[\da-f]{8}|\[repeated |[✅✓✔]"
)
_ANNOUNCED_EPOCHS = re.compile(
    r"(?i)\b(?:train|fine-?tun|start|run)\w*\b[^.\d]{0,40}?(?:for|with|—|-|:) (\d{1,7}) epochs"
)
_PATIENCE = re.compile(r"(?i)improve|patience|stop|warm|every|more|until|freez")


def params_of(lines: Iterable[Line]) -> Iterator[Param]:
    """The settings that some messages state. Which of them stand before a launch is for inference to say."""
    block = _Block()
    in_report = after_warning = False
    for line in lines:
        text = _TAG.sub("", _DOTS.sub(": ", line.text.rstrip().removesuffix("<br>").replace("│", "|"), 1))
        in_report = text.startswith(("Traceback", "Failures:", "Root Cause")) or (
            in_report and text.startswith(("  ", "["))
        )
        is_quoted_code = after_warning and text.startswith("  ")
        after_warning = "Warning: " in text
        if not (in_report or after_warning or is_quoted_code) and not _NOT_SETTINGS.match(text):
            found = _in_prose(text) | (_inline(text) or block.read(text))
            yield from (Param(name, value, line.position) for name, value in _flatten(found))


def _in_prose(text: str) -> dict[str, Any]:
    announced = _ANNOUNCED_EPOCHS.search(text[:_LONGEST_NAME]) if "pochs" in text else None
    return {"epochs": int(announced[1])} if announced and not _PATIENCE.search(text) else {}


def _inline(text: str) -> dict[str, Any]:
    """The settings of a line that holds several."""
    found: dict[str, Any] = {}
    end = 0
    while opening := _CONTAINER.search(text, end):
        value, end = literal_at(text, opening.start())
        found |= value if isinstance(value, dict) else {}
    if found:
        setting = _SETTING.match(text)
        is_one_value = setting and len(setting["indent"]) > 1 and len(text) - end < 3
        group = _GROUP.match(text)
        return {} if is_one_value else {group[1]: found} if group else found
    if "--" in text and _COMMAND.search(text):
        return {name: literal(value) if value else True for name, value in _FLAG.findall(text)}
    assignments = _ASSIGNMENT.findall(text) if "=" in text else []
    is_in_prose = bool(assignments) and " = " not in text and "=" not in text.split()[0]
    if len(assignments) < 2 and not is_in_prose:
        return {}
    return {name: literal(value) for name, value in assignments if value.count("(") <= value.count(")")}


class _Block:
    """Reads `name: value` lines, each under the names of the less indented lines above it."""

    def __init__(self) -> None:
        self._parents: list[tuple[int, str]] = []
        self._items: list[Any] = []

    def read(self, text: str) -> dict[str, Any]:
        if (item := _LIST_ITEM.fullmatch(text)) and self._parents:
            self._items.append(literal(item[1]))
            return {".".join(name for _, name in self._parents): self._items}
        self._items = []
        text = aside[1] if (aside := _ASIDE.match(text)) else text
        margin = len(text) - len(text.lstrip())
        first, *more = _NEXT_SETTING.split(text[margin:])
        setting = _SETTING.match(first)
        indent = margin + (len(setting["indent"]) if setting else 0)
        self._parents = [parent for parent in self._parents if parent[0] < indent]
        if not setting:
            return {}
        if setting["value"].strip(" |") in ("", "[", "{") or _GROUP.fullmatch(first):
            if sum(len(name) for _, name in self._parents) + len(setting["key"]) < _LONGEST_NAME:
                self._parents.append((indent, setting["key"]))
            return {}
        path = "".join(f"{name}." for _, name in self._parents)
        settings = [setting, *filter(None, map(_SETTING.match, more))]
        values = {path + one["key"]: _COMMENT.sub("", one["value"]).rstrip(" \t,;|({") for one in settings}
        values = {name: value for name, value in values.items() if not _ACTION.match(name.removeprefix(path))}
        return {name: literal(value) for name, value in values.items() if _is_value(value)}


def _is_value(text: str) -> bool:
    if text.startswith(("[", "(", "{", "dict(")) or re.fullmatch(QUOTED, text.rstrip("})]")):
        return True
    return bool(text.strip("=-*#~")) and text.count(" ") < _MOST_WORDS and not _NOT_A_VALUE.search(text)


def _flatten(settings: dict[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict) and value and len(path + name) < _LONGEST_NAME:
            yield from _flatten(value, f"{path}{name}.")
        else:
            yield (path + name).replace(" ", "_"), value
