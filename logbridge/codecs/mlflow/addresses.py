"""The address of a store, or of an experiment or run in it."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

_UI_ROUTE = re.compile(r"/experiments/(?P<experiment>\d+)(?:/runs/(?P<run>\w+))?")


@dataclass(frozen=True)
class Address:
    """A tracking URI, with an optional choice of experiment (by name or id) or run."""

    uri: str
    experiment: str | None = None
    run: str | None = None
    written_by: str | None = None
    """`logbridge` leaves out what people have added to a run that logbridge wrote."""

    @classmethod
    def parse(cls, location: str) -> "Address":
        """From `URI?experiment=NAME`, `URI?run=ID`, or a link copied from the MLflow UI."""
        location, _, route = location.partition("#") if is_server(location) else (location, "", "")
        base, _, query = location.partition("?")
        options = dict(parse_qsl(query.replace("+", "%2B")))
        choice = {name: options.pop(name, None) for name in ("experiment", "run", "written_by")}
        if shown := _UI_ROUTE.match(route):
            choice = shown.groupdict()
        return cls(f"{base}?{urlencode(options)}" if options else base, **choice)


def run_location(uri: str, run_id: str) -> str:
    return f"{uri}{'&' if '?' in uri else '?'}run={run_id}"


def is_server(uri: str) -> bool:
    return uri.lower().startswith(("http://", "https://"))


def is_database(uri: str) -> bool:
    return bool(re.match(r"(sqlite|postgresql|mysql|mssql)(\+\w+)?://", uri))


def sqlite_path(uri: str) -> Path | None:
    found = re.match(r"sqlite(?:\+\w+)?:///([^?]+)", uri)
    return Path(found[1]) if found else None


def folder_path(uri: str) -> Path | None:
    """The folder of a file store, which is named by a path or a `file:` URL."""
    if uri.startswith("file:"):
        from urllib.request import url2pathname

        _, host, path, *_ = urlsplit(uri)
        return Path(url2pathname(path if host in ("", "localhost") else f"//{host}{path}"))  # a Windows share
    return None if "://" in uri or uri == "databricks" else Path(uri)
