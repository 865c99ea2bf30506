"""A log that a test writes to, followed one round at a time."""

import time
from concurrent.futures import ThreadPoolExecutor

from core.places import Place

import logbridge
from logbridge.api.convert import Conversion
from logbridge.api.follow import Converting
from logbridge.following.watch import Watch
from logbridge.sync.destination import open_destinations


def lines(first, last, scale=1.0):
    """With a validation after every tenth step."""
    return "".join(
        f"step {step} loss {scale * 9 / step**0.5:.4f} acc {1 - 1 / (step + 1):.4f}\n"
        + f"Validation accuracy: {0.9 - scale / step:.4f}\n" * (step % 10 == 0)
        for step in range(first, last + 1)
    )


def points(run):
    return {name: (curve.steps.tolist(), curve.values.tolist()) for name, curve in run.series.items()}


def eventually(check, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


class Job(Place):
    def __init__(self, folder, to, name="lstm.log", source=None, idle=None, **settings):
        super().__init__(folder, to)
        self.path, self.settings = folder / name, {"out": self.out, **settings}
        self.source, self.idle = source or self.path, idle
        self.restart()

    def restart(self):
        """As after a kill."""
        self.imports = 0
        importer = Converting(call := Conversion(self.settings), [str(self.source)], None)
        run = importer.run

        def counted(*arguments):
            self.imports += 1
            return run(*arguments)

        importer.run = counted
        self.watch = Watch(importer, [self.to], self.idle, self.idle is not None)
        self.watch.check(open_destinations(self.to, call.options, for_writing=False))

    def print(self, text, path=None):
        with (path or self.path).open("ab") as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        self.step()

    def step(self):
        self.watch.look()
        self.watch.step()

    def finish(self):
        self.report = self.watch.finish()
        self.watch.close()
        assert not any(one.mark["running"] for one in self.stored())
        checked = logbridge.verify(self.source, self.to, executor=ThreadPoolExecutor(1), **self.settings)
        assert checked.ok and checked.counts.get("same"), checked.rows

    def steps(self, name="train/loss"):
        return sorted(run.series[name].steps.tolist() for run in self.runs())

    @property
    def codes(self):
        return [notice.code for notice in self.watch.notices]
