"""TensorBoard's event files."""

from collections.abc import Iterable

from logbridge.codecs.tfevents import looks_like_tfevents, read_records
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.events import MALFORMED


class TensorBoardReader(Reader):
    description = "TensorBoard event files: scalars, hparams, images, histograms, text and audio"
    splits_by_folder = True
    is_single_precision = True

    def score(self, source: Source) -> float:
        return float(looks_like_tfevents(source.head))

    def read(self, source: Source, options: ReadOptions) -> Iterable[Run]:
        from google.protobuf.message import DecodeError

        from logbridge.readers.tensorboard.events import Events

        events = Events(source)
        with source.open() as stream:
            records = read_records(stream)
            try:
                events.add_all(records.blocks())
            except (DecodeError, *MALFORMED) as error:
                if not events.run.start_time:
                    raise SourceError(f"{source.location}: holds records that are not TensorBoard events") from error
                records.damage = "a record is not a valid event"
        if records.damage:
            events.run.notices.append(
                Notice("damaged", f"{source.name}: {records.damage}; what precedes it was read", code="damaged-records")
            )
        return [events.finish()]
