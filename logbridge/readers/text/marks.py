"""Lines that tell what happened: checkpoints, resumes, how a launch ended, and the start of a phase."""

import re

from logbridge.knowledge.vocabulary import SPLITS, split_in, words
from logbridge.model.observations import MarkKind
from logbridge.readers.text.cues import Cues
from logbridge.readers.text.notation import regex

HEADING = ":"
"""The label of a banner that `is_heading`."""
_LONGEST_BANNER = 80
_STOP = r"\b(?:stop|abort|exit|terminat)"
# A kind, words one of which a line must hold in lower case, and a pattern. The first that matches names the line.
_MARKS: tuple[tuple[MarkKind, str, str], ...] = (
    ("cancelled", "interrupt", r"KeyboardInterrupt|(?i:interrupted by user|training interrupted)"),
    ("cancelled", "ctrl", r"(?i)\b(?:detected|received|caught|got) ctrl[-+ ]c\b"),
    ("cancelled", "cancelled due", r"\bCANCELLED\b|DUE TO (?:TIME LIMIT|PREEMPTION)"),
    ("cancelled", "terminated killed ^c", r"(?:^ *|: line №: +№ )(?:Terminated|Killed|\^C)"),
    (
        "cancelled",
        "signal sigterm sigint sighup",
        r"SignalException|(?i:\b(?:received|got|caught) sig(?:nal|term|int|hup))",
    ),
    (
        "cancelled",
        "sigterm terminated exit",
        r"(?:by|due to) (?:signal:? )?(?:SIGTERM|Terminated)|^\W*SIGTERM\b(?! handler)|<Signals\.SIGTERM"
        r"|SIGTERM\)? (?:signal )?(?:received|caught)|SIGTERMException|signal №[: (]+SIGTERM|task №: Terminated",
    ),
    ("error", "exit 退出", r"^Process finished with exit code|^进程已结束.退出代码"),  # PyCharm; see `kind_of`
    ("error", "traceback", r"Traceback \(most recent call last\)"),
    ("error", "error exception", r"^ *[\w.]*(?:Error|Exception)(?:: (?! *§)|$)"),
    ("error", "fault dumped terminate", r"Segmentation fault|\(core dumped\)|^terminate called"),
    ("error", "memory oom exited failed", r"CUDA out of memory|oom[-_]kill|Exited with exit code|Check failed: "),
    ("error", "stop abort exit terminat", rf"(?i)\b(?:loss|gradients?)\b.*(?:§|finite|diverged).*{_STOP}\w* training"),
    ("error", "stop abort exit terminat", rf"(?i)(?:§|finite) (?:loss |detected|encountered).*{_STOP}"),
    ("resume", "resum", r"(?i)\bresum(?:ed|ing)\b|\bresume (?:from|training|checkpoint)\b"),
    ("resume", "continuing restor", r"(?i)\bcontinuing training from|\brestor(?:ed|ing) (?:\w+ )*from"),
    ("resume", "checkpoint", r"(?i)\bload(?:ed|ing) checkpoint(?! shards)"),
    ("finished", "training", r"(?i)^\W*training (?:is )?(?:complete|finish|done)"),
    ("checkpoint", "sav", r"(?i)\bsav(?:ed|ing|e)\b.*(?:checkpoint|model|weights|state|snapshot|ckpt)"),
    ("checkpoint", "sav", r"(?i)\bsav(?:ed|ing|e)\b.*\.(?:pth?|h№|safetensors|bin|npz)\b"),
    ("checkpoint", "saved written", r"(?i)\b(?:checkpoint|model|weights|snapshot)s?\b.*\b(?:saved|written)\b"),
    ("checkpoint", "snapshotting 保存", r"(?i)snapshotting|保存.*模型|模型.*保存"),
    (
        "finished",
        "complete finish done ended stopp",
        r"(?i)\b(?:training|optimization|fine-?tuning|experiment)(?: is| was| has| been| process)* "
        r"(?:complete|finish|done|ended|stopp)|^\W*(?:all )?(?:done|finished)\W*$|epochs completed in|fit` stopped",
    ),
    ("finished", "training", r"(?i)\b(?:finish(?:ed)?|done|completed|end of) (?:the )?training(?! epoch)"),
    (
        "finished",
        "early",
        r"(?i)\bearly[ _-]?stop(?:ping|ped)?(?: triggered| occurred| at| after|, best|\W*$)|stopping early",
    ),
    ("finished", "done finish end fin", r"(?i)^\W*(?:(?:done|finished|end)[.!] +best|train finish\w*\W*$|fin\b)"),
    ("finished", "stop", r"(?i)\bauto-?stop|\b(?:not improve|no improve).*[.,;] stopping\W*$"),
    ("finished", "pipeline", r"Saved pipeline to output"),
    ("finished", "train_runtime time 训练", r"'train_runtime'|^ *Training time|训练(?:完成|结束)"),
)
_CUES = Cues(needs.split() for _, needs, _ in _MARKS)
_EXIT_CODE = re.compile(r"(?:with exit code|退出代码为?) ?(-?\d+)")
_EXITS: dict[str, MarkKind] = {"0": "finished", **dict.fromkeys(("-1", "-15", "130", "137", "143"), "cancelled")}
_SETTING = r"""^\W*[\w.-]+['"]? *(?:[:=]|\.{3,}) *\S*$|Namespace\(|(?:[\w'"][=:][^=:]*){8}"""

_SPLIT = r"\b(?:val|valid|validation|test|eval|evaluation|train|dev)\b"
# A line that opens a phase says so with one of these, or is little more than the split's name.
_BANNER = (
    r"(?i)\b(?:validating|evaluating|testing|training)\b(?! (?:loss|acc|time))|验证|测试|评估|训练"
    r"|^\W*(?:validation|evaluation|test) on "
    rf"|\b(?:run|running|start\w*|begin\w*|performing|results?|metrics|performance|epoch|evaluate)\b.*{_SPLIT}"
    rf"|{_SPLIT}.*\b(?:results?|metrics|phase|mode|epoch|stats|summary|performance|start\w*)\b"
)
_NOT_A_BANNER = r"(?i)load|sav|best|found|size|skip|every|finish|done|complete|完成|结束|保存"


def mark_of(text: str) -> MarkKind | None:
    text = text[:400]
    for number in _CUES.rules_for(text):
        kind, _, pattern = _MARKS[number]
        if regex(pattern).search(text):
            is_setting = kind in ("resume", "checkpoint") and regex(_SETTING).search(text)
            return None if is_setting else kind
    return None


def mark_patterns(word: str) -> list[str]:
    """Those that are worth trying on a line with this word."""
    return [_MARKS[number][2] for number in _CUES.rules_near(word)]


def kind_of(kind: MarkKind, line: str) -> MarkKind:
    """A line's own kind, which for an exit code depends on its number."""
    code = _EXIT_CODE.search(line) if kind == "error" else None
    return _EXITS.get(code[1], kind) if code else kind


def is_heading(text: str) -> bool:
    """`Test:` may head results, or a section of settings."""
    return text.strip().endswith(":") and text.strip(" -=*#>:").lower() in SPLITS


def banner_of(text: str) -> str | None:
    """The split whose phase a line opens."""
    if len(text.strip(" =-*#")) > _LONGEST_BANNER:
        return None
    is_training = {SPLITS[word] == "train" for word in words(text) if word in SPLITS}
    if len(is_training) != 1:
        return None
    is_framed = regex(r"^ *([-=*#~>])\1\1.*\1\1\1 *$").search(text)
    is_terse = len(re.findall(r"\w+", text)) <= (8 if is_framed else 4) and (
        is_heading(text) or not regex(_SETTING).search(text)
    )
    is_banner = (is_terse or regex(_BANNER).search(text)) and not regex(_NOT_A_BANNER).search(text)
    return split_in(text) if is_banner else None
