"""A folder with logs and one destination, for tests that convert more than once."""

import logbridge
from logbridge import WriteOptions
from logbridge.sync.destination import Destination


def log(steps, scale=1.0):
    """Logs of any scale begin with the same line."""
    losses = {step: 9 / step ** (scale / 2) for step in range(1, steps + 1)}
    return "".join(f"step {step} loss {loss:.4f} acc {1 - loss / 10:.4f}\n" for step, loss in losses.items())


class Place:
    def __init__(self, folder, to):
        self.folder, self.to, self.out = folder, to, folder / "out"

    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def convert(self, source, **settings):
        self.report = logbridge.convert(source, self.to, out=self.out, **settings)
        assert not self.report.failures
        return [run.outcomes[0].action for run in self.report.runs]

    @property
    def outcome(self):
        return self.report.runs[0].outcomes[0]

    def runs(self):
        return [run for one in self.stored() for run in logbridge.read(one.location)]

    def write(self, run):
        return logbridge.write(run, self.to, out=self.out).runs[0].outcomes[0].action

    def destination(self):
        return Destination(self.to, WriteOptions(out=self.out))

    def stored(self):
        return [one for one in self.destination().writer.stored() if not one.deleted]

    def lengths(self):
        """How long each run's longest curve is when it is read back."""
        return sorted(max(map(len, run.series.values())) for run in self.runs())
