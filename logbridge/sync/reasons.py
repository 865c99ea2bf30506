"""The words that tell a user why a run was replaced, and what was kept of it."""

from collections.abc import Sequence

from logbridge.model.notices import Notice
from logbridge.sync.files import FileRecord
from logbridge.sync.keeping import listed
from logbridge.sync.receipt import Receipt

_CHANGES_SHOWN = 5
_FLAGS = {"patterns": "pattern", "tags": "tag", "params": "param", "join": "no-join"}
_FLAGS |= {
    "captured": "path-params",
    "param_patterns": "param-pattern",
    "drop_params": "drop-param",
    "rename_params": "rename-param",
}


def causes(old: Receipt, new: Receipt, lost: Sequence[FileRecord], is_forced: bool) -> list[str]:
    """Which settings, files or release differ between two receipts."""
    if old.settings is None or old.files is None:
        asked = ["--name, --project, --attach or --keep-secrets changed"] * (old.labels != new.labels)
        return [*asked, *["its files changed"] * (old.content != new.content), _newer("0.1", new.release)]
    settings, files = new.settings or {}, new.files or ()
    differing = sorted({name for name, _ in settings.items() ^ old.settings.items()})
    places, hashes = {one.origin for one in old.files}, {one.hash for one in old.files}
    fresh = [one for one in files if one.hash not in hashes]
    now = {one for file in files for one in (file.origin, file.hash)}
    gone = [one for one in old.files if now.isdisjoint((one.origin, one.hash))]
    names = {
        "changed": [f"--{_FLAGS.get(name, name).replace('_', '-')}" for name in differing]
        + [one.name for one in fresh if one.origin in places],
        "came to be read with it": [one.name for one in fresh if one.origin not in places],
        "is no longer read with it": [one.name for one in gone if one in lost and one.name],
        "went to another run": [one.name for one in gone if one not in lost],
    }
    if names["came to be read with it"] and names["went to another run"]:
        names["moved and changed"] = names.pop("went to another run")
        del names["came to be read with it"]
    found = [f"{listed(some)} {what}" for what, some in names.items() if some]
    found += ["--replace was given"] * (is_forced and bool(lost or old.kept))
    found += ["the params in its path changed"] * (old.folder_params != new.folder_params)
    found += [_newer(old.release, new.release)] * (old.release != new.release)
    return found or ["the same source gives another run now" if files else "the run that was given has changed"]


def why_replaced(why: list[str], changed: list[str] | None) -> str:
    """As in `--exclude changed: curve acc is removed`. `changed` is None where the run cannot be read back."""
    if changed is None:
        return ", ".join(why)
    more = [f"and {len(changed) - _CHANGES_SHOWN:,} more"] * (len(changed) > _CHANGES_SHOWN)
    return f"{', '.join(why)}: {'; '.join([*changed[:_CHANGES_SHOWN], *more]) or 'no curve or param differs'}"


def kept_notice(kept: str) -> list[Notice]:
    message = f"kept what the source no longer gives: {kept} (--replace would drop that)"
    return [Notice("info", message, code="kept-from-earlier")] if kept else []


def _newer(old: str, new: str) -> str:
    return f"logbridge {new} reads it anew after {old}"
