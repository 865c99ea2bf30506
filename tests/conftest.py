"""Settings that every test, and every process that a test starts, runs under."""

import os
import signal
import tempfile
import time

from hypothesis import HealthCheck, settings

# Nothing may call out, or reach a tracker that the developer's shell points at.
for name in list(os.environ):
    if name.startswith(("WANDB_", "MLFLOW_")) or name in ("FORCE_COLOR", "NO_COLOR", "COLUMNS"):
        del os.environ[name]
CACHE = tempfile.TemporaryDirectory(prefix="logbridge-tests-")
os.environ.update(
    WANDB_ERROR_REPORTING="false",
    WANDB_MODE="offline",
    MLFLOW_DISABLE_TELEMETRY="true",
    AWS_EC2_METADATA_DISABLED="true",
    TZ="UTC",
    XDG_CACHE_HOME=CACHE.name,
    XDG_DATA_HOME=CACHE.name,
)
time.tzset()

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--samples", metavar="DIR", help="more files for the readers' contract suite, such as a plugin's")
    parser.addoption("--update-goldens", action="store_true", help="Rewrite the expected output of each sample log.")


QUICK = ("test_styles.py", "test_profiles.py", "test_decisions.py", "test_lines.py", "test_curves.py", "test_runs.py")
QUICK += ("test_params.py", "test_tables.py", "test_json.py", "test_corrections.py", "test_generated_files.py")
QUICK += ("test_identity.py", "test_shrinking.py")


def pytest_collection_modifyitems(items):
    """`-m quick` is the subset that CONTRIBUTING.md promises: no server, no MLflow, and few processes."""
    for item in items:
        if item.path.name in QUICK and not any(slow in item.name for slow in ("mlflow", "tracker", "dry_run")):
            item.add_marker("quick")
