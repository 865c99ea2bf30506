"""Two ordered tables decide whether a file belongs to the run of other files. The first rule that holds decides."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from logbridge.loading.evidence import Pair


class Rule(NamedTuple):
    name: str
    action: Literal["merge", "summary", "apart"]
    reason: str
    holds: Callable[[Pair], object] = lambda _: True
    prefixes: bool = False
    """A curve whose name is taken gets its file's name before it, rather than a number after it."""


# fmt: off
_NEVER = (
    Rule("same-file", "apart", "the reading rules found several runs in one file", lambda p: p.same_file),
    Rule("asked", "merge", "the options say that the folder is one run", lambda p: p.asked, prefixes=True),
    Rule("other-id", "apart", "a tracker gave them different ids", lambda p: p.other_id),
    Rule("other-trial", "apart", "each holds the result of other settings", lambda p: p.other_trial),
    Rule("other-launch", "apart", "they were written to different folders at different times",
         lambda p: p.same_format and not p.same_folder and p.apart_in_time),
)
# What the values and the names of two files show.
DIRECT = (
    *_NEVER,
    Rule("final-values", "summary", "it holds the final values of the same job",
         lambda p: p.same_job and p.final_values),
    Rule("same-values", "merge", "they hold the same values, at the precision that each printed",
         lambda p: p.same_values),
    Rule("other-values", "apart", "they have different values for one curve", lambda p: p.contradict),
    Rule("same-job", "merge", "their names are those of one job, and no curve disagrees", lambda p: p.same_job),
    Rule("same-clock", "merge", "their points were logged at the same moments", lambda p: p.same_clock),
    Rule("no-sign", "apart", "nothing shows that they record one training"),
)
# What follows from the other runs in the folder, once the first table has made those.
CIRCUMSTANTIAL = (
    *_NEVER,
    Rule("evaluation", "summary", "it is an evaluation of the same job, or of the only training of its folder",
         lambda p: p.evaluation and (p.same_job or (p.only_training and (p.same_folder or p.job_folder)))),
    Rule("no-training", "apart", "one of them is no training", lambda p: not p.both_train),
    Rule("layout", "merge", "its folder holds one training", lambda p: p.one_training and not p.same_format,
         prefixes=True),
    Rule("other-time", "apart", "they were written at different times", lambda p: p.apart_in_time),
    Rule("alternatives", "apart", "a third file could as well be the one that belongs", lambda p: p.has_rival),
    Rule("other-pace", "merge", "they are the only log and record of a folder, and measure at different steps",
         lambda p: (p.same_folder or p.job_folder) and p.log_and_record and not (p.same_steps or p.other_names),
         prefixes=True),
    Rule("other-values", "apart", "they have different values for one curve", lambda p: p.contradict),
    Rule("job-folder", "merge", "they lie in a folder that has its own settings, and no curve disagrees",
         lambda p: p.job_folder),
    Rule("same-time", "merge", "they were written at the same time, and no curve disagrees",
         lambda p: p.overlap_in_time),
    Rule("no-sign", "apart", "nothing shows that they record one training"),
)
# fmt: on
# These rest on more than one pair of runs.
RANK = Rule("rank", "merge", "it is the log of another process of the job")
RESUMED = Rule("resumed", "merge", "it goes on where an earlier file of the job stopped")
CURVELESS = Rule("no-curves", "merge", "it has no curves, and its name or folder is that of the job")
SETTINGS = Rule("settings", "merge", "it holds the settings of the run's folder, or of the job above it")
TWIN = Rule("twin", "merge", "it lies elsewhere, and holds the same values at the precision that each printed")


def rule_for(pair: Pair, table: tuple[Rule, ...]) -> Rule:
    return next(rule for rule in table if rule.holds(pair))
