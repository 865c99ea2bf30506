"""The `.wandb` file that every W&B run leaves in its folder, online or offline, and the `files` beside it."""

from collections.abc import Iterator

from logbridge.codecs.wandb import MAGIC, read_records, record_type
from logbridge.model import limits
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.events import MALFORMED
from logbridge.sources.opening import open_source
from logbridge.sources.run_files import folder_of, list_files


class WandbReader(Reader):
    description = "The .wandb file in a W&B run's folder, from old and new clients, with its media and files"
    is_tracker = True
    weight = 2

    def score(self, source: Source) -> float:
        return float(source.head.startswith(MAGIC) or _own_file(source) is not None)

    def read(self, source: Source, options: ReadOptions) -> Iterator[Run]:
        from google.protobuf.message import DecodeError

        from logbridge.readers.wandb.replay import Replay

        source = _own_file(source) or source
        if not source.head.startswith(MAGIC):
            raise SourceError(f"{source.location}: is not a .wandb file")
        replay, parse, damaged = Replay(list_files(folder_of(source), "files")), record_type().FromString, 0
        with source.open() as stream:
            for data in read_records(stream):
                try:
                    replay.take(parse(data))
                except (DecodeError, *MALFORMED):  # a cut record comes as None
                    damaged += 1
                limits.check_curves(len(replay.points))
        try:
            run = replay.run()
        except MALFORMED as error:
            raise SourceError(f"{source.location}: the run's own record is damaged") from error
        if damaged:
            message = f"{source.name} is cut short or damaged; its whole records were read"
            run.notices.append(Notice("damaged", message, count=damaged, code="damaged-records"))
        yield run


def _own_file(folder: Source) -> Source | None:
    """The record file of a run folder that logbridge wrote, in which the other files are only attachments."""
    if folder.kind == "folder" and folder.path and (folder.path / ".logbridge-run").exists():
        return next(map(open_source, folder.path.glob("run-*.wandb")), None)
    return None
