"""Standard input, kept in a file while it is followed."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_data_path

from logbridge.model.errors import SourceError

_LAST_WORDS_SECONDS = 2


class Pipe:
    def __init__(self, tee: bool) -> None:
        if sys.stdin is None or sys.stdin.isatty():
            raise SourceError("-: nothing is piped to standard input")
        with NamedTemporaryFile(prefix="input-", suffix=".log", dir=_lasting_folder(), delete=False) as file:
            self.path = Path(file.name)
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("drain.py")), file.name, *["--tee"] * tee]
        output = None if tee else subprocess.DEVNULL
        self._drain = subprocess.Popen(command, stdin=sys.stdin, stdout=output, stderr=subprocess.DEVNULL)

    @property
    def is_closed(self) -> bool:
        return self._drain.poll() is not None

    @property
    def is_cut(self) -> bool:
        """Whether some of the input could not be kept."""
        return bool(self._drain.poll())

    def await_last_words(self) -> None:
        """Ctrl-C reaches the training too, which then prints how it ended."""
        with suppress(subprocess.TimeoutExpired):
            self._drain.wait(_LAST_WORDS_SECONDS)


def _lasting_folder() -> Path | None:
    """A cluster clears the temporary folder when a job ends. A container may have no other."""
    with suppress(OSError):
        folder = user_data_path("logbridge") / "input"
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    return None
