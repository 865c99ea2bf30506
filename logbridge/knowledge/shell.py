"""Commands that are printed for a person to paste."""

import os
import re
import shlex
import shutil
import sysconfig

IS_WINDOWS = os.name == "nt"


def command_line(*words: str) -> str:
    """For a POSIX shell, or on Windows for both cmd and PowerShell, of which only one knows single quotes."""
    return " ".join(map(_in_double_quotes, words)) if IS_WINDOWS else shlex.join(words)


def own_program(name: str) -> str | None:
    """A program of logbridge's own environment: its name if that finds it, else its path."""
    own = shutil.which(name, path=sysconfig.get_path("scripts"))
    return name if own and own == shutil.which(name) else own


def runnable(command: str) -> str:
    """The command with its program's path, if only logbridge's environment has it, as after `pipx install`."""
    name, space, rest = command.partition(" ")
    return command if shutil.which(name) or not (own := own_program(name)) else command_line(own) + space + rest


def _in_double_quotes(word: str) -> str:
    if re.fullmatch(r"[\w./:\\*-]+", word):
        return word
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""')  # a backslash would escape the quote after it
    return f'"{escaped}"'
