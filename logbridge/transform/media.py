"""`--no-media` and `--artifacts`: which of a run's media and files go with it."""

from dataclasses import replace
from fnmatch import fnmatchcase

from logbridge.model.media import counted, total_size
from logbridge.model.notices import Notice
from logbridge.model.options import WriteOptions
from logbridge.model.run import Run


def as_asked(run: Run, options: WriteOptions) -> Run:
    """A copy with only what the options take, and a notice of the rest."""
    if not (run.media or run.artifacts or options.artifacts):
        return run
    notices = list(run.notices)
    if run.media and not options.media:
        notices.append(
            Notice("dropped", f"as asked: {counted(run.media)}", count=len(run.media), code="excluded-media")
        )
    taken = {path: one for path, one in run.artifacts.items() if any(_matches(path, g) for g in options.artifacts)}
    if left := [path for path in run.artifacts if path not in taken]:
        size = total_size(run.artifacts[path] for path in left)
        advice = "--artifacts does not match them" if options.artifacts else "--artifacts takes them"
        message = f"artifacts of {size} in all, such as {left[0]}; {advice}"
        notices.append(Notice("dropped", message, count=len(left), code="artifacts-left"))
    return replace(run, media=run.media if options.media else [], artifacts=taken, notices=notices, is_whole=True)


def without_media(run: Run, destination: str) -> tuple[Run, list[Notice]]:
    """For a destination that takes neither media nor artifacts."""
    if not (count := len(run.media) + len(run.artifacts)):
        return run, []
    message = f"{destination} takes no media or artifacts: {counted(run.media, len(run.artifacts))}"
    return replace(run, media=[], artifacts={}), [Notice("dropped", message, count=count, code="media-not-taken")]


def _matches(path: str, glob: str) -> bool:
    """`*.png` and `best.pt` match in any folder, and `plots` matches all that is in that folder."""
    glob = glob.removeprefix("./").removeprefix("**/").rstrip("/")
    return any(fnmatchcase(f"/{path}/", pattern) for pattern in (f"/{glob}/*", f"*/{glob}/*"))
