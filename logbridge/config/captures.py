"""The templates that capture params, from a path (`{model}_lr{lr}`) or from a line (`Using {gpus} GPUs`)."""

import re
from functools import cache

from logbridge.model.errors import SettingsError
from logbridge.readers.text.patterns import NAMED_GROUP, PLACEHOLDER


class Capture:
    """A template, or a regular expression with named groups. A field is any text within one folder's name or word."""

    def __init__(self, text: str, in_path: bool) -> None:
        self._names: list[str] = []
        if NAMED_GROUP.search(text):
            regex = NAMED_GROUP.sub(lambda group: self._open(group[1]), text)
        elif in_path:  # whole names, but for suffixes such as `.log.gz`
            regex = rf"(?<![^/]){self._template(text.strip('/'), '[^/]+?')}(?=(?:\.[A-Za-z]\w*)*(?:/|$))"
        else:
            regex = r"(?<![^\s,;])" * text.startswith("{") + self._template(text.strip(), r"[^\s,;]{1,1000}")
        if not self._names:
            raise SettingsError(f"put a param's name in braces where its value is, as in 'lr{{lr}}': {text}")
        try:
            self._regex = re.compile(regex)
        except re.error as error:
            raise SettingsError(f"not a valid regular expression ({error.msg}): {text}") from None

    def find(self, text: str) -> dict[str, str]:
        """The fields of the last match."""
        return {
            name: value
            for match in [*self._regex.finditer(text)][-1:]
            for number, name in enumerate(self._names)
            if (value := match[f"_{number}"])
        }

    def _open(self, name: str) -> str:
        if name == "_":
            return "(?:"
        self._names.append(name)
        return f"(?P<_{len(self._names) - 1}>"

    def _template(self, text: str, field: str) -> str:
        regex = ""
        for index, token in enumerate(PLACEHOLDER.split(text)):
            if index % 2 == 0 or token in ("{{", "}}"):
                regex += re.escape(token[0] if index % 2 else token)
            else:
                regex += r"\s+" if token.isspace() else f"{self._open(token[1:-1].strip())}{field})"
        return regex


capture = cache(Capture)
