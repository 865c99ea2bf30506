"""Every notice has a code, and docs/notices.md lists them all."""

import ast
import re
from pathlib import Path

import logbridge
from logbridge import Notice

ROOT = Path(__file__).parents[2]


def notices_in_the_source():
    for path in (ROOT / "logbridge").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Notice":
                codes = node.args[5:] + [keyword.value for keyword in node.keywords if keyword.arg == "code"]
                assert codes, f"{path}:{node.lineno} gives no code"
                yield codes[0].value, node.args[0].value


def test_the_source_and_the_manual_have_the_same_codes_and_kinds():
    listed = re.findall(r"^\| `([a-z]+(?:-[a-z]+)+)` \| (\w+) \|", (ROOT / "docs/notices.md").read_text(), re.MULTILINE)
    assert len(listed) == len(dict(listed))
    assert set(listed) == set(notices_in_the_source())


def test_a_notice_without_a_code_takes_its_kind():
    assert Notice("dropped", "a plugin's pictures", None, 3, "a line").code == "dropped"


def test_json_reports_carry_the_code(tmp_path):
    (tmp_path / "a.csv").write_text("step,loss\n1,0.5\n2,0.4\n")
    [run] = logbridge.inspect(tmp_path / "a.csv", exclude="acc").to_json()["runs"]
    assert [notice["code"] for notice in run["notices"]] == ["no-such-curve"]
