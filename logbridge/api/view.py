"""`view`: converts sources to a scratch folder and serves TensorBoard on it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from typing_extensions import Self, Unpack

from logbridge.api.convert import Conversion, convert
from logbridge.api.follow import Converting, can_follow
from logbridge.api.keywords import ReadSettings
from logbridge.api.report import Report
from logbridge.config.settings import Reading, Sources, as_list
from logbridge.following.follower import Follower
from logbridge.following.pipe import Pipe
from logbridge.following.watch import Watch
from logbridge.model.errors import DestinationError

EVERY_POINT = 10**9  # TensorBoard samples 1,000 points a curve unless told otherwise, and takes 0 to mean none
START_SECONDS = 120


@dataclass
class Viewer:
    """A TensorBoard server on loopback. Closing it stops the server and removes the scratch folder."""

    url: str | None
    """None if no source could be read: `report.failures` says why."""
    report: Report
    """Of the sources that were converted."""
    linked: list[str]
    """The TensorBoard folders that are shown as they are."""
    _server: subprocess.Popen[bytes] | None = field(repr=False)
    _resources: ExitStack = field(repr=False)
    follower: Follower[Report] = field(repr=False)
    """Adds the points of logs that grow while the viewer is open."""

    def wait(self) -> None:
        """Block for as long as the server runs."""
        if self._server and self._server.wait() > 0:
            raise DestinationError(f"TensorBoard stopped with status {self._server.returncode}")

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def view(sources: Sources, *, port: int | None = None, **settings: Unpack[ReadSettings]) -> Viewer:
    """Serve the sources in TensorBoard, and return once it is up.

    The port is `port`, or the first free one from 6006. A folder that has event files is shown as it is. Logs that
    grow are followed.
    """
    Reading(settings)  # refuses the keywords for writing, which `convert` would take
    locations = as_list(sources)
    linked = [location for location in locations if _holds_event_files(location)]
    with ExitStack() as resources:
        scratch = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="logbridge-view-")))
        runs = scratch / "runs"
        runs.mkdir()
        logs = [location for location in locations if location not in linked]
        report, follower = _converted(logs, runs, settings, resources)
        for location in linked:
            _link(Path(location).resolve(), runs)
        url, server = _serve(runs, port, resources) if report.runs or linked else (None, None)
        return Viewer(url, report, linked, server, resources.pop_all(), follower)


def _converted(
    logs: list[str], runs: Path, settings: ReadSettings, resources: ExitStack
) -> tuple[Report, Follower[Report]]:
    """What the logs hold now. A pipe is waited for until it has given a run."""
    call, pipe = Conversion({**settings, "save_recipe": None, "out": runs}), Pipe(tee=False) if "-" in logs else None
    importer = Converting(call, [one for one in logs if can_follow(one)], pipe, is_patient=False)
    watch = Watch(importer, ["tensorboard"], idle=None, ends_when_idle=False)
    watch.look()
    report = convert([one for one in logs if one != "-"], to="tensorboard", out=runs, **settings)
    follower = Follower(watch, pipe)
    resources.callback(follower.abandon)
    while pipe and not (follower.wait(0.1) or any(run.source == "-" for run in importer.latest.runs)):
        pass
    piped = [run for run in importer.latest.runs if run.source == "-"]
    refused = [failure for failure in importer.latest.failures if failure.source == "-" and not piped]
    return replace(report, runs=report.runs + piped, failures=report.failures + refused), follower


def _holds_event_files(location: str) -> bool:
    return any("tfevents" in name for _, _, names in os.walk(location) for name in names)


def _link(folder: Path, runs: Path) -> None:
    names = (folder.name + f"-{n}" * (n > 1) for n in count(1))
    place = next(runs / name for name in names if not (runs / name).exists())
    try:
        place.symlink_to(folder, target_is_directory=True)
    except OSError:  # Windows allows links only to administrators and in developer mode
        for file in filter(Path.is_file, folder.rglob("*tfevents*")):
            (place / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place / file.relative_to(folder))


def _serve(runs: Path, port: int | None, resources: ExitStack) -> tuple[str, subprocess.Popen[bytes]]:
    log = runs.parent / "server.log"
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", str(runs), "--host", "127.0.0.1"]
    command += ["--samples_per_plugin", f"scalars={EVERY_POINT},text={EVERY_POINT}"]
    command += ["--reload_interval", "1"]
    command += [] if port is None else ["--port", str(port)]
    with log.open("wb") as output:
        # Run from the scratch folder: `-m` would import a `tensorboard` folder among the user's logs.
        server = subprocess.Popen(command, cwd=runs.parent, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    resources.enter_context(server)
    resources.callback(server.terminate)
    deadline = time.monotonic() + START_SECONDS
    while True:
        stopped = server.poll() is not None
        said = log.read_text(errors="replace").strip()
        if url := re.search(r"at (http://127\.0\.0\.1:\d+/)", said):
            return url[1], server
        if stopped or time.monotonic() > deadline:
            raise DestinationError(f"TensorBoard did not start: {(said.splitlines() or ['it said nothing'])[-1]}")
        time.sleep(0.1)
