"""A program that copies standard input to the file named by its first argument, and with `--tee` to standard output.

It is a process of its own, and imports next to nothing, so that nothing that happens to logbridge reaches the training.
It stops only at the end of its input, and exits with 1 if the file could not take it all.
"""

import os
import select
import signal
import sys


def drain(kept: int, outputs: set[int]) -> bool:
    while data := _read():
        for output in sorted(outputs):
            try:
                _write(output, data)
            except OSError:  # a full disk, or a reader that has gone
                outputs.remove(output)
    return kept in outputs


def _read() -> bytes:
    while True:
        try:
            return os.read(0, 2**16)
        except BlockingIOError:  # another program that shares the pipe or the terminal has set it so
            select.select([0], [], [])


def _write(output: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(output, data) :]
        except BlockingIOError:
            select.select([], [output], [])


if __name__ == "__main__":
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & set(dir(signal)):  # the training may have last words
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    with open(sys.argv[1], "ab", buffering=0) as file:  # noqa: PTH123
        sys.exit(not drain(file.fileno(), {file.fileno(), 1} if "--tee" in sys.argv else {file.fileno()}))
