"""A group is part of what is stored, and a run without one is stored as it always was."""

from dataclasses import replace

import logbridge
from logbridge import Run, Series, WriteOptions
from logbridge.writers.jsonl import JsonlWriter

RUN = Run("r", {"loss": Series([1, 2], [0.5, 0.25])}, {"seed": 1})


def test_a_run_without_a_group_keeps_the_digest_of_the_first_release(tmp_path):
    logbridge.write(RUN, "jsonl", out=tmp_path)
    [stored] = JsonlWriter(WriteOptions(out=tmp_path)).stored()
    assert stored.mark["result"] == "a1cf8cd230b42ee7"


def test_another_group_replaces_the_run(tmp_path):
    reports = [logbridge.write(replace(RUN, group=group), "jsonl", out=tmp_path) for group in (None, "a", "a", "b")]
    assert [one.runs[0].outcomes[0].action for one in reports] == ["converted", "replaced", "unchanged", "replaced"]


def test_a_renamed_file_is_unchanged_though_its_group_is_named_after_it(tmp_path):
    rows = "".join(f"{seed},{n},{1 / (n + seed / 7):.4f}\n" for seed in (1, 2) for n in range(1, 6))
    for name, action in (("first", "converted"), ("second", "unchanged")):
        (tmp_path / f"{name}.csv").write_text("seed,epoch,loss\n" + rows)
        assert {run.group for run in logbridge.read(tmp_path / f"{name}.csv")} == {name}
        report = logbridge.convert(tmp_path / f"{name}.csv", "jsonl", out=tmp_path / "out")
        assert [run.outcomes[0].action for run in report.runs] == [action] * 2
