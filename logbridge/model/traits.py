"""What a reader says about its format, so that no other code has to know formats by name."""

from typing import ClassVar


class ReaderTraits:
    """The attributes that a `Reader` may override. Each run keeps those of its reader, as `Run.traits`."""

    is_console: ClassVar[bool] = False
    """The file is printed output: it only grows at its end, its values are rounded, and another log may continue it."""
    is_tracker: ClassVar[bool] = False
    """Each run comes with an id that says which run it is, so runs from different folders are never joined."""
    is_store: ClassVar[bool] = False
    """The source holds many runs and keeps changing, so its bytes identify none of them. A URL is its address."""
    is_export: ClassVar[bool] = False
    """The runs are copies of runs that logbridge read before, with their ids, groups and params as they were."""
    is_structured_text: ClassVar[bool] = False
    """The file is lines of text, such as CSV. If it gives no curve, the user's patterns are tried on those lines."""
    holds_final_values: ClassVar[bool] = False
    """A file with one point for each curve holds the final results of the run beside it."""
    splits_by_folder: ClassVar[bool] = False
    """Curves of one name are told apart by their files' folders, such as `train/` and `validation/`."""
    is_single_precision: ClassVar[bool] = False
    """Values are 32-bit floats, so another file with as many points is preferred."""
    weight: ClassVar[float] = 1
    """Of a run's files, the one whose longest curve, times this, has the most points gives the steps."""
