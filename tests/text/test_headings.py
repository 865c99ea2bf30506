"""The reader reports where each short line with no values stands."""

from logbridge import ReadOptions
from logbridge.readers.text import observe


def headings(*chunks):
    return {text: (at // 2).tolist() for text, at in observe(chunks, ReadOptions(), None).headings.items()}


def test_headings_lose_their_prefix_and_decoration():
    log = "--- Set5 ---\npsnr 30.5\n--- Set14 ---\n=====\n12:00:01 INFO Evaluating on birds...\n== Set5 ==\n"

    assert headings(log) == {"Set5": [0, 5], "Set14": [2], "Evaluating on birds": [4]}
    assert headings(*log.splitlines(keepends=True)) == headings(log)


def test_long_lines_and_ever_changing_names_are_no_headings():
    assert headings("and so on " * 9 + "\n", *(f"Wrote shard_{n}\n" for n in range(300))) == {}
