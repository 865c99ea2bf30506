"""Finds tokens, keys and passwords, by their name or by their form."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Literal

from logbridge.knowledge.regexes import lazy

TextRange = tuple[int, int]

# A token or key is a credential after one of these words: `eos_token` and `sort_key` are not.
_ISSUERS = (
    "access|account|admin|anthropic|api|app|auth|aws|azure|bearer|bot|client|comet|databricks|deploy|encryption|gh|"
    "github|gitlab|hf|hub|hugging_?face|license|master|mlflow|modelscope|neptune|oauth|openai|personal|private|refresh|"
    "secret|security|session|signing|slack|swanlab|telegram|tracking|wandb"
)
_PASSWORD = lazy(r"(?:passw(?:or)?d|passphrase|_pwd|(?:db|smtp|mail|ftp|ssh|proxy|user|admin|redis|sql)_pass)$")
_CREDENTIAL = lazy(rf"(?:^|_)(?:(?:{_ISSUERS})_?(?:token|key)|secret|credentials?|authorization|webhook(?:_url)?)$")
_OPAQUE = lazy(r"(?=[\w+/.~:-]{16,}=*$)(?=.{0,64}?[A-Za-z0-9]{12}).{0,64}?(?:\d[A-Za-z]|[A-Za-z]\d\d).*")
_UNSET = lazy(r"none|null|nil|true|false|nan|\*+|<.*>|\$\{.*|\$[A-Z_]+|[\[{(].?|", re.IGNORECASE)
_NUMBER = r"[-+]?[\d.]{1,16}(?:e[-+]?\d+)?%?"

# Each pattern below is for lower-cased text and follows a literal, which is what keeps the search fast.
# What is hidden is the group `secret`, or else the whole match.
_FORMS = (
    ("-----begin ", r"[a-z ]{0,16}private key-----(?P<secret>(?:[\w+/=\s:,\\]|-(?!-)){16,8192})"),
    ("://", r"[^\s/:@]{0,256}:(?P<secret>[^\s/\"']{1,512})@"),
    ("://", r"(?P<secret>[\w-]{20,512})@"),
    *((name, r"(?P<secret>[^\s&#\"']+)") for name in ("?sig=", "&sig=", "?key=", "&key=", "?token=", "&token=")),
    ("signature=", r"(?<=[?&-]signature=)(?P<secret>[^\s&#\"']+)"),
    *((host, r"(?P<secret>[\w/-]+)") for host in ("hooks.slack.com/services/", ".com/api/webhooks/")),
    ("bearer ", r"(?P<secret>(?=[\w+/.~-]{0,64}\d)[\w+/.~-]{12,}=*)"),
    ("wandb login ", r"(?:--\w+ )?(?P<secret>[\w-]{32,})"),
    *((prefix, "[a-z0-9]{30,}") for prefix in ("hf_", "api_org_")),
    ("gh", "[posu]_[a-z0-9]{30,}"),
    *((prefix, r"[\w-]{16,}") for prefix in ("github_pat_", "glpat-", "wandb_v1_")),
    ("xox", r"[abeprs]-[\w-]{16,}"),
    ("sk-", r"(?<![a-ln-z]sk-)(?=[\w-]{0,64}[a-z0-9]{16})[\w-]{20,}"),  # an `m` may end a colour code
    *((prefix, r"(?=[a-z]{0,15}\d)[a-z0-9]{16}\b") for prefix in ("akia", "asia")),
    ("aizasy", r"[\w-]{33}"),
    ("dapi", "[0-9a-f]{32}"),
    ("eyj", r"[\w-]{8,512}\.eyj[\w-]{8,}\.[\w-]{8,}"),
)
_ASSIGNED = (
    r"""(?P<separator>\\?["']?[ \t]{0,80}(?:[=:：|│]|\.{3,80})[ \t]{0,80}|["'],[ ]?(?=["'])|[ \t]{1,80})"""
    r"""(?=(?:\\?(?P<quote>["']))?(?:(?:bearer|basic|token)[ ])?"""
    r"""(?P<value>(?(quote)(?:(?!\\?(?P=quote))[^\r\n]){1,256}|[^\s"'\x1b]{1,256})))"""
)
_NOT_A_NUMBER = rf"(?![ \t=:]{{1,8}}(?!\.\.){_NUMBER}[\s,])"
_NAME_ENDS = (
    *((end, _NOT_A_NUMBER) for end in ("token", "key", "secret", "authorization")),
    ("pass", "(?:w(?:or)?d|phrase)?"),
    ("pwd", ""),
    ("credential", "s?"),
    ("webhook", "(?:[_-]url)?"),
)
_NAME = lazy(r"[\w.-]*")
_VALUE_END = lazy(r"[,;&][\w-]{1,64}=|[,;)}\]]{1,8}$")
# How a message goes on after the name of a file or setting: "credentials: no such file or folder".
_SENTENCE = lazy(
    r"(?:an?|the|no|not|nothing|there|it|is|has|holds|cannot|expected|choose|set|use|delete|unpacks|line|--[a-z-]+"
    r"|No|Not|Is|Permission|Connection) \S"
)
_REST_OF_VALUE = lazy(r"[^\s\"'\x1b]*")

_compiled = cache(re.compile)


def is_secret(name: str, value: object) -> bool:
    """Whether a setting's name and value say that it is a credential."""
    kind = _kind_of(name)
    if not kind or value is None or isinstance(value, bool | list | dict):
        return False
    text = str(value).strip()
    if _UNSET.fullmatch(text) or (kind != "password" and _compiled(_NUMBER).fullmatch(text)):
        return False
    if kind == "token":
        return len(text) >= 8 and not text.isalpha()
    return kind != "doubtful" or bool(_OPAQUE.fullmatch(text))


def find_secrets(text: str) -> Iterator[TextRange]:
    """Where the credentials in some text are. The spans come in no order, and may overlap."""
    lower = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    for form in _patterns_for(lower, _FORMS):
        for match in form.finditer(lower):
            yield match.span("secret" if match.lastgroup else 0)
    for assignment in _patterns_for(lower, _NAME_ENDS, _ASSIGNED):
        covered = 0
        for match in assignment.finditer(lower):
            if match.start() >= covered and (span := _assigned_secret(match, text)):
                covered = span[1]
                yield span


def _patterns_for(text: str, table: Iterable[tuple[str, str]], ending: str = "") -> list[re.Pattern[str]]:
    return [_compiled(re.escape(literal) + pattern + ending) for literal, pattern in table if literal in text]


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> Literal["password", "credential", "token", "doubtful", ""]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower().strip("_")
    if _PASSWORD.search(words):
        return "password"
    if _CREDENTIAL.search(words):
        return "credential"
    if words == "token":
        return "token"
    return "doubtful" if words == "key" or words.endswith("token") else ""


def _assigned_secret(match: re.Match[str], text: str) -> TextRange | None:
    before = text[max(0, match.start() - 64) : match.start()]
    name = _NAME.findall(before[::-1])[0][::-1] + text[match.start() : match.start("separator")]
    if not _kind_of(name):
        return None
    start, end = match.span("value")
    if not match["quote"] and (cut := _VALUE_END.search(text, start, end)):
        end = cut.start()
    value = text[start:end]
    # In prose a space alone assigns nothing: "the password is wrong".
    if not (match["separator"].strip() or name.startswith("-") or _OPAQUE.fullmatch(value)):
        return None
    if not is_secret(name, value) or (match["separator"].endswith(": ") and _SENTENCE.match(text, match.end())):
        return None
    rest = _REST_OF_VALUE.match(text, end) if len(value) == 256 else None
    return start, rest.end() if rest else end
