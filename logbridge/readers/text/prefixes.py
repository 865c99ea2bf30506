"""What loggers, launchers and container runtimes put before a message."""

import re
from dataclasses import dataclass
from functools import lru_cache

from logbridge.knowledge.vocabulary import SPLITS
from logbridge.readers.text.notation import MOST_NUMBERS, NUMBER, index, notate, regex
from logbridge.readers.text.numbers import DECIMAL, WHOLE
from logbridge.readers.text.stamps import Stamp, find_stamp

_STAMP = "\x03"  # stands where a timestamp was
_LONGEST = 300
_LEVEL = (
    r"(?:INFO|DEBUG|WARNING|WARN|ERROR|CRITICAL|FATAL|NOTICE|SUCCESS|TRACE"
    r"|(?<=\[)(?:[Ii]nfo|[Dd]ebug|Warning|[DIW])(?= *\]))"
)
_NAME = r"[\w<][\w./<>§-]{0,99}"
_PLACE = rf"(?:{_NAME}\.(?:py|c[cup]*|hp*|lua|go)(?::| +|\[line: ?|, line |:L)№\]?(?::{_NAME})?|{_NAME}:{_NAME}:№)"
_MESSAGE_WORD = r"(?i:epoch|step|iter|batch|loss|acc|train|val|test|eval)"

# Each is tried at the start of the line, and again after every one that matches.
_PREFIXES = (
    rf"\[[^\[\]]*(?:{_STAMP}|{_LEVEL}|{_PLACE})(?:(?!{_MESSAGE_WORD} ?§)[^\[\]])*\]",  # [08/26 12:00:00 d2.utils]
    rf"[\[(<]? *{_STAMP}(?: +№ +{_PLACE}\]|:? [IWEF](?= )| std(?:out|err) [FP]\b| *[\])>])?",  # glog, kubectl
    rf"(?:[IWEF] )?[\[(]?{_PLACE}(?: - {_NAME}\(\))?[\])]?",
    rf"{_NAME}:№ >>",  # LLaMA-Factory
    rf"\((?:{_NAME}:№|[\w§ ]*pid=[^)]*)\)|\[(?:PID|pid):? ?№\]",  # ESPnet, Ray
    rf"\[(?:pod/{_NAME}|__main__|root|\w+(?:\.[\w§]+)+)\]",
    r"\[(?i:rank|default|gpu|worker|proc(?:ess)?|node|cuda)[ :_=]*№(?:/№)?\]|\[№,№\]<std(?:out|err)>",  # torchrun, MPI
    r"Node\[№\]",  # MXNet
    rf"(?!{_MESSAGE_WORD}.?№){_NAME}[-_]№ +\|(?= |$)",  # docker compose
    r"(?:[a-z]+(?:[-.][a-z]+)*-?№(?:[-.][a-z]*№)+|(?:node|worker|host|algo|gpu)-?№|localhost): ",  # pdsh
    rf"№ {_NAME} (?:error|info|debug|warning)(?: |$)",  # ClearML
    r"§s *\t *№ *(?:\t|$)",  # Kaggle
    r"(?:__main__|root|[a-z_]+(?:\.[a-z_§]+)+)(?: - | \| |: (?!§))",  # a logger's name
    rf"[\[(]?(?!{_MESSAGE_WORD}){_NAME}[ \])|:\[-]+(?={_STAMP})",  # a host's or a program's name
    # Anything up to a level.
    rf"(?!wandb: )(?:(?!{_MESSAGE_WORD}\W*§)[^{_STAMP}%]){{0,80}}?\b{_LEVEL}\b *\]?(?::[^\W\d][\w.§-]*:)?",
    rf"\t?(?:[^\s]{{1,80}}\t){{1,3}}{_LEVEL}\t",  # the same, in columns parted by tabs
)
_PREFIX = regex(rf" *(?! )(?:{'|'.join(_PREFIXES)})(?:(?<!\|) *(?:[-|:]|>>|=>|->)+(?: |(?=[^\W\d]|\[)))?")
_RANK = regex(r"(?i)(?:rank|node\[|\[(?:default|gpu|worker|proc(?:ess)?|node|cuda))[ :_=]*(№)|\[№,(№)\]<")
_EVALUATION = "|".join(word for word, split in SPLITS.items() if split != "train" and word.isascii())
_LOGGER_SPLIT = re.compile(rf"(?:\[|- |\| |:)({_EVALUATION})(?:\]| -| \||:)")


@dataclass(frozen=True)
class Prefix:
    stamp: Stamp | None = None
    rank: int | None = None
    """Which number of the line is its rank."""
    split: str | None = None
    """A logger called `valid`, say."""


def strip_prefix(text: str) -> tuple[Prefix, str]:
    """A template's prefix and its message."""
    stamp = None
    spaces = []
    while found := find_stamp(text):
        stamp, start, end = found  # the last, since a runtime's own stamp comes before the program's
        spaces.append(text.count(" ", start, end))
        text = text[:start] + _STAMP + text[end:]
    end = 0
    while end < _LONGEST and (match := _PREFIX.match(text, end, end + _LONGEST)):
        end = match.end()
    rank, logger = _RANK.search(text, 0, end), _LOGGER_SPLIT.search(text, 0, end)
    prefix = Prefix(stamp, index(rank[1] or rank[2]) if rank else None, SPLITS[logger[1]] if logger else None)
    message = text[end:]
    for count in spaces[text.count(_STAMP, 0, end) :]:
        message = message.replace(_STAMP, "|" + " " * count, 1)
    return prefix, message


def message_of(line: str, template: bytes) -> str:
    """A line as printed, from where its template's message starts."""
    message = _message(template)
    if message is None:
        return line
    # Numbers have no spaces in them, so the message is the same count of words from the end in both.
    opening, *rest = message.lstrip(" ").split(" ")
    parts = line.split(" ")
    first = parts[-len(rest) - 1] if len(rest) < len(parts) else ""
    literal = NUMBER.split(opening)[0]
    first = first[max(first.rfind(literal), 0) :] if literal else first
    return " " * (len(message) - len(message.lstrip(" "))) + " ".join([first, *parts[len(parts) - len(rest) :]])


@lru_cache(maxsize=4096)
def _message(template: bytes) -> str | None:
    """None if there is no prefix."""
    text = notate(template) if template.count(WHOLE) + template.count(DECIMAL) < MOST_NUMBERS else ""
    message = strip_prefix(text)[1]
    return message if len(message) < len(text) else None
