"""A run in MLflow's terms: keys that it accepts, params as text, and tags."""

import getpass
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from logbridge.codecs.mlflow.tags import DESCRIPTION, NAME, OWN, PARENT, RECORD, STATUS, TAG_LENGTH, param_value, unpack
from logbridge.model.blobs import Blob
from logbridge.model.media import Media
from logbridge.model.notices import Notice
from logbridge.model.origin import PROJECT_TAG
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.writers.base import Attachment
from logbridge.writers.description import description
from logbridge.writers.mlflow.limits import Limits
from logbridge.writers.renaming import originals, renamed, renaming_notices

_KEY_LENGTH = 250
_FULL_PARAMS = "logbridge-params.json"


@dataclass(frozen=True)
class Entities:
    """`record` is what reading the run back needs, and which tags are logbridge's rather than a person's."""

    series: dict[str, Series]
    params: dict[str, str]
    tags: dict[str, str]
    record: dict[str, Any]
    attachments: list[Attachment]
    notices: list[Notice]
    media: list[Media]
    artifacts: dict[str, Blob]


def entities_of(run: Run, attachments: list[Attachment], limits: Limits, parent_id: str | None = None) -> Entities:
    def accepted(name: str) -> str:
        return valid_key(name, colons=":" not in name or limits.takes_colons)

    curves, params, tag_keys = (renamed(names, accepted) for names in (run.series, run.params, run.tags))
    notices = renaming_notices(curves | params | tag_keys, "MLflow does not take such names")
    lengths = [len(str(value)) for value in run.params.values()]
    most = limits.param_length(max(lengths, default=0))
    texts = {params[name]: _cut(str(value), most) for name, value in run.params.items()}
    if long := sum(length > most for length in lengths):
        where = f"; {_FULL_PARAMS} has them whole" if attachments else ""
        notices.append(
            Notice(
                "dropped",
                f"the end of params past {most:,} characters{where}",
                count=long,
                code="shortened-params",
            )
        )
        whole = Attachment(_FULL_PARAMS, json.dumps(run.params, indent=2, ensure_ascii=False).encode())
        attachments = [*attachments, whole] if attachments else []
    if long := sum(len(value) > TAG_LENGTH for value in run.tags.values()):
        notices.append(
            Notice("dropped", f"the end of tags past {TAG_LENGTH:,} characters", count=long, code="shortened-tags")
        )
    tags = _tags(run, tag_keys) | ({PARENT: parent_id} if parent_id else {})
    record = {
        "version": 1,
        "curves": originals(curves),
        "params": originals(params),
        "values": {params[n]: v for n, v in run.params.items() if repr(param_value(texts[params[n]])) != repr(v)},
        "tags": run.tags,
        "notes": list(map(asdict, run.notes)),
        "step_from": run.step_from,
        "group": run.group,
        "wrote": tags,
    }
    series = {curves[name]: curve for name, curve in run.series.items()}
    return Entities(series, texts, tags, record, attachments, notices, run.media, run.artifacts)


def valid_key(name: str, colons: bool = True) -> str:
    """`Acc@1` is `Acc_at_1`, and `mem(gib)` is `mem_gib`. A key must also be a normalised relative path."""
    parts = name.replace("@", "_at_").replace("%", "(pct)").split("/")
    refused = re.compile(r"[^\w.\- :]+" if colons else r"[^\w.\- ]+")
    key = "/".join("_".join(filter(None, refused.split(part))) or "_" for part in parts if part not in ("", ".", ".."))
    key = re.sub(r"^\.\.", "_", key).replace(" _", "_") if key != name or key.startswith("..") else key
    if key != name or len(key) > _KEY_LENGTH:
        key = key[: _KEY_LENGTH - 10].rstrip("/.")  # leaves room for a number
    return key or "_"


def added_by_people(tags: dict[str, str], new: Entities) -> dict[str, str]:
    """The tags of a stored run that a person set or edited, which its next version keeps."""
    if not (wrote := unpack(RECORD, tags).get("wrote")):
        return {}
    edited = {key: value for key, value in tags.items() if not key.startswith(OWN) and wrote.get(key) != value}
    # A value that is newly asked for, such as another --name, wins.
    kept = {key: value for key, value in edited.items() if new.tags.get(key) in (None, wrote.get(key))}
    if DESCRIPTION in edited:
        theirs, old, ours = edited[DESCRIPTION], wrote.get(DESCRIPTION), new.tags.get(DESCRIPTION, "")
        both = theirs.replace(old, ours) if old else f"{theirs}\n\n{ours}".rstrip()
        kept[DESCRIPTION] = both if len(both) <= TAG_LENGTH else theirs
    return kept


def parent_tags(run: Run) -> dict[str, str]:
    """The tags of the parent run that stands for the run's group."""
    return _origin_tags(run) | {NAME: _cut(run.group or "parent", _KEY_LENGTH)}


def _origin_tags(run: Run) -> dict[str, str]:
    source = _cut(run.source or "logbridge", TAG_LENGTH)
    return {"mlflow.user": _user(), "mlflow.source.name": source, "mlflow.source.type": "LOCAL"}


def _tags(run: Run, keys: dict[str, str]) -> dict[str, str]:
    tags = _origin_tags(run)
    tags |= {keys[name]: value for name, value in run.tags.items() if not name.startswith((OWN, PROJECT_TAG))}
    tags[NAME] = _cut(run.name, _KEY_LENGTH)
    if run.notes:
        tags[DESCRIPTION] = description(run.notes, TAG_LENGTH - 1000)  # leaves room for a person's words
    if run.status == "unknown":
        tags[STATUS] = run.status
    return {key: _cut(value, TAG_LENGTH) for key, value in tags.items()}


def _user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    return "unknown"


def _cut(text: str, length: int) -> str:
    text = text.replace("\0", "\ufffd")  # which PostgreSQL cannot hold
    return text if len(text) <= length else text[: length - 1] + "…"
