"""Expands a source such as `runs/*/train.log` or `s3://bucket/exp-?`."""

import glob
import os
import re

from logbridge.model.errors import SourceError
from logbridge.sources.opening import is_store_address
from logbridge.sources.stored import reading

_FROM_WILDCARD = re.compile(r"[^/:]*[*?[].*?(?=::|$)")


def is_glob(location: str) -> bool:
    """Return whether the location has wildcards. A file that is really called `run[1].log` is no glob."""
    if not glob.has_magic(location) or location.startswith(("http:", "https:")) or is_store_address(location):
        return False
    if "://" not in location:
        return not os.path.lexists(location)
    import fsspec

    with reading(location):
        system, path = fsspec.core.url_to_fs(location)
        return not system.exists(path)


def expand(location: str) -> list[str]:
    """Return the locations that a glob matches. Raises `SourceError` if there is none."""
    import fsspec

    pattern, chain, outer = location.partition("::")
    with reading(location):
        system, path = fsspec.core.url_to_fs(location)
        if "://" in pattern:
            matches = [f"{pattern.partition('://')[0]}://{match}{chain}{outer}" for match in system.glob(path)]
        else:  # the standard library follows links to folders, which under `**` may never end
            matches = system.glob(path) if "**" in path else sorted(glob.glob(path))  # noqa: PTH207
    if not matches:
        raise SourceError(f"{location}: nothing matches")
    return matches


def fixed_part(location: str) -> str:
    """Return the folder before a glob's first wildcard: `runs/` for `runs/*/train.log`."""
    return _FROM_WILDCARD.sub("", location, 1) or "."
