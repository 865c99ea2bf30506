import json
import pickle
from datetime import timezone
from pathlib import Path

import jsonschema
import pytest
import tomli

from logbridge import ReadOptions, SettingsError
from logbridge.config.settings import Reading, split_settings

SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/recipe.schema.json").read_text())
RECIPE = """\
version = 1
tz = "+02:00"
exclude = "lr"
step_scale = 2

[path."gan/"]
exclude = ["eta"]
step_scale = 3
start_time = "2024-06-01T11:00"

[path."*.out"]
rename = { a = "b", c = "d" }
"""


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "logbridge.toml").write_text(RECIPE)
    (tmp_path / "gan/v1").mkdir(parents=True)
    (tmp_path / "gan/v1/job.out").touch()
    return tmp_path


def test_sections_apply_by_path_and_flags_come_last(tree):
    plain = Reading({}).options_for(tree / "a.log")
    assert (plain.exclude, plain.step_scale, plain.rename, plain.start_time) == (("lr",), 2, {}, None)
    for source in ("gan/v1/job.out", "gan/v1"):
        options = Reading({"exclude": ["x"], "rename": {"a": "z"}, "step_scale": None}).options_for(tree / source)
        assert (options.exclude, options.step_scale, options.rename) == (("x", "eta", "lr"), 3, {"a": "z", "c": "d"})
        assert options.start_time == 1717232400
        assert pickle.loads(pickle.dumps(options)) == options
    assert Reading({"step_scale": 5}).options_for(tree / "gan/a.log").step_scale == 5


def test_the_nearest_recipe_wins_unless_one_is_named(tree):
    (tree / "gan/logbridge.toml").write_bytes(b"\xef\xbb\xbftz = 'UTC'\r\n")
    assert Reading({}).options_for(tree / "gan/v1/a.log") == ReadOptions(tz=timezone.utc)
    assert Reading({"recipe": tree / "logbridge.toml"}).options_for(tree / "gan/v1/a.log").step_scale == 3
    assert Reading({}).options_for("s3://bucket/a.log") == ReadOptions()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("\n\nstep_scale = -1", "line 3: step_scale: expected a number above 0"),
        ("# note\npattern = 'x {a}'", "line 2: there is no setting 'pattern': did you mean 'patterns'"),
        ("names = 'split'\n[path.a]\nnames = 'split'\n[path.b]\n\nnames = 'raw'", "line 6: names: expected 'split'"),
        ("tz = 'UTC'\r\n\r\ninclude = [\r\n 'a',\r\n 3,\r\n]\r\n", "line 3: include: expected text"),
        ("single_run = 'yes'", "line 1: single_run: expected true or false"),
        ("[path.a]\nsingle_run = true\nsplit_runs = true", "line 3: single_run .* are opposites"),
        ("\nversion = 2", "line 2: this logbridge reads recipes of version 1"),
        ("\npath = 'a.log'", "line 2: expected a section"),
        ("[path]\n'a.log' = 1", "line 2: expected a section"),
        ("\n['a.log']\ntz = 'UTC'", "line 2: there is no setting 'a.log'"),
    ],
)
def test_the_loader_names_the_line_of_what_the_schema_refuses(tmp_path, text, complaint):
    (tmp_path / "r.toml").write_bytes(text.encode())
    with pytest.raises(SettingsError, match=f"r.toml, {complaint}"):
        Reading({"recipe": tmp_path / "r.toml"})
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomli.loads(text), SCHEMA)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"tz = 'UTC'\ninclude = loss", "line 2: Invalid value"),
        (b"\npatterns = ['no field']", "line 2: patterns: put a name in braces"),
        ("tz = 'UTC'".encode("utf-16"), "must be saved as UTF-8"),
    ],
)
def test_other_faults_of_a_recipe(tmp_path, content, complaint):
    (tmp_path / "logbridge.toml").write_bytes(content)
    with pytest.raises(SettingsError, match=complaint):
        Reading({}).options_for(tmp_path / "a.log")


@pytest.mark.parametrize("start", ["2024-06-01T09:00Z", "2024-06-01 18:00", 1717232400, "1717232400.0"])
def test_start_times(start):
    assert Reading({"start_time": start, "tz": "Asia/Tokyo"}).options_for("-").start_time == 1717232400


@pytest.mark.parametrize(
    "settings",
    [
        {"tz": "Mars/Base"},
        {"tz": "../x"},
        {"start_time": "yesterday"},
        {"start_time": "0001-01-01"},
        {"format": "xml"},
        {"step_offset": 1.5},
        {"recipe": "missing.toml"},
        {"attach": "some"},
        {"tracking_url": "x"},
    ],
)
def test_bad_keyword_arguments_are_named(settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        split_settings(settings, {})


def test_the_schema_takes_a_recipe():
    jsonschema.validate(tomli.loads(RECIPE), SCHEMA)


@pytest.mark.parametrize(("one", "other"), [("single_run", "split_runs"), ("split_runs", "single_run")])
def test_single_run_and_split_runs_override_each_other(tmp_path, one, other):
    (tmp_path / "r.toml").write_text(f"{one} = true\n[path.'b.log']\n{other} = true")
    for flags, log, wanted in [({}, "a.log", one), ({}, "b.log", other), ({other: True}, "a.log", other)]:
        options = Reading({"recipe": tmp_path / "r.toml", **flags}).options_for(tmp_path / log)
        assert [name for name in (one, other) if getattr(options, name)] == [wanted]


def test_single_run_and_split_runs_together_are_an_error(cli):
    assert "opposites" in cli("inspect", "examples/resnet.log", "--single-run", "--split-runs", status=2).stderr
