"""Turn old training logs into TensorBoard, MLflow and W&B runs.

>>> logbridge.convert("train.log", to="tensorboard")
>>> [run] = logbridge.read("train.log")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from logbridge.api.backfill import backfill as backfill
    from logbridge.api.compare import compare as compare
    from logbridge.api.convert import convert as convert
    from logbridge.api.convert import write as write
    from logbridge.api.explain import Explanation as Explanation
    from logbridge.api.explain import Point as Point
    from logbridge.api.follow import follow as follow
    from logbridge.api.follow import follow_backfill as follow_backfill
    from logbridge.api.inspect import CurveSummary as CurveSummary
    from logbridge.api.inspect import Inspection as Inspection
    from logbridge.api.inspect import RunSummary as RunSummary
    from logbridge.api.inspect import inspect as inspect
    from logbridge.api.read import read as read
    from logbridge.api.report import Failure as Failure
    from logbridge.api.report import Report as Report
    from logbridge.api.undo import purge as purge
    from logbridge.api.undo import undo as undo
    from logbridge.api.verify import verify as verify
    from logbridge.api.view import Viewer as Viewer
    from logbridge.api.view import view as view
    from logbridge.api.why import FilePlan as FilePlan
    from logbridge.archive.report import ArchiveReport as ArchiveReport
    from logbridge.archive.report import Row as Row
    from logbridge.comparing.comparison import Comparison as Comparison
    from logbridge.comparing.ranking import ComparedRow as ComparedRow
    from logbridge.following.follower import Follower as Follower
    from logbridge.following.live import FollowedRun as FollowedRun
    from logbridge.model.blobs import Blob as Blob
    from logbridge.model.errors import CredentialsError as CredentialsError
    from logbridge.model.errors import DestinationError as DestinationError
    from logbridge.model.errors import LimitError as LimitError
    from logbridge.model.errors import LogbridgeError as LogbridgeError
    from logbridge.model.errors import NoCurvesError as NoCurvesError
    from logbridge.model.errors import SettingsError as SettingsError
    from logbridge.model.errors import SourceError as SourceError
    from logbridge.model.media import Media as Media
    from logbridge.model.notices import Notice as Notice
    from logbridge.model.observations import Field as Field
    from logbridge.model.observations import Mark as Mark
    from logbridge.model.observations import Observations as Observations
    from logbridge.model.observations import Param as Param
    from logbridge.model.observations import Records as Records
    from logbridge.model.options import ReadOptions as ReadOptions
    from logbridge.model.options import WriteOptions as WriteOptions
    from logbridge.model.plan import ColumnDecision as ColumnDecision
    from logbridge.model.plan import Plan as Plan
    from logbridge.model.plan import ResetDecision as ResetDecision
    from logbridge.model.run import Note as Note
    from logbridge.model.run import Run as Run
    from logbridge.model.series import Series as Series
    from logbridge.model.source import Source as Source
    from logbridge.readers.base import Reader as Reader
    from logbridge.sync.outcome import Outcome as Outcome
    from logbridge.sync.outcome import Removed as Removed
    from logbridge.sync.outcome import RunReport as RunReport
    from logbridge.writers.base import Attachment as Attachment
    from logbridge.writers.base import Stored as Stored
    from logbridge.writers.base import Writer as Writer
else:
    # Names load on first use, so that `logbridge --help` and shell completion do not wait for NumPy.
    _MODULES = {
        name: f"logbridge.{module}"
        for module, names in {
            "api.backfill": "backfill",
            "api.compare": "compare",
            "api.convert": "convert write",
            "api.explain": "Explanation Point",
            "api.follow": "follow follow_backfill",
            "api.inspect": "CurveSummary Inspection RunSummary inspect",
            "api.read": "read",
            "api.report": "Failure Report",
            "api.undo": "purge undo",
            "api.verify": "verify",
            "api.view": "Viewer view",
            "api.why": "FilePlan",
            "archive.report": "ArchiveReport Row",
            "comparing.comparison": "Comparison",
            "comparing.ranking": "ComparedRow",
            "following.follower": "Follower",
            "following.live": "FollowedRun",
            "model.blobs": "Blob",
            "model.errors": "CredentialsError DestinationError LimitError LogbridgeError"
            " NoCurvesError SettingsError SourceError",
            "model.media": "Media",
            "model.notices": "Notice",
            "model.observations": "Field Mark Observations Param Records",
            "model.options": "ReadOptions WriteOptions",
            "model.plan": "ColumnDecision Plan ResetDecision",
            "model.run": "Note Run",
            "model.series": "Series",
            "model.source": "Source",
            "readers.base": "Reader",
            "sync.outcome": "Outcome Removed RunReport",
            "writers.base": "Attachment Stored Writer",
        }.items()
        for name in names.split()
    }
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'logbridge' has no attribute '{name}'")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
