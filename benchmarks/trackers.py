"""For the soak: what a person adds to a run in each tracker, and what the tracker then shows."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import logbridge

NOTES = b"a person's notes\n"


def files_in(folder, skipped=()):
    paths = (path for path in folder.rglob("*") if path.is_file() and path not in skipped)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


class TensorBoard:
    main_files = "*/*tfevents*"

    def __init__(self, out):
        self.out = out

    def add_peoples_work(self):
        [main] = self.out.glob(self.main_files)
        main.with_name("notes.txt").write_bytes(NOTES)
        return main

    def has_peoples_work(self, run):
        return run["files"]["notes.txt"] == NOTES

    def is_half_written(self):
        return not all(json.loads(one.read_bytes())["complete"] for one in self.out.glob("**/runs/*/*.json"))

    def view(self):
        """Each run, with the files beside it. A file that is left outside every run counts as one more."""
        mains = sorted(self.out.glob(self.main_files))
        files = (path for path in self.out.rglob("*") if path.is_file() and ".logbridge" not in path.parts)
        return [*map(self.shown, mains), *(path for path in files if all(m.parent not in path.parents for m in mains))]

    def shown(self, main):
        [run] = logbridge.read(main)
        curves = {name: [one.steps.tolist(), one.values.tolist()] for name, one in run.series.items()}
        facts = {"name": run.name, "params": run.params, "status": run.status, "curves": curves}
        return facts | {"steps": curves["train/loss"][0], "files": files_in(main.parent, [main])}


class Wandb(TensorBoard):
    main_files = "wandb/*/*.wandb"

    def add_peoples_work(self):
        """They have synced it too, so that a replacement needs a new id and a new folder."""
        Path(f"{super().add_peoples_work()}.synced").touch()


class Mlflow:
    def __init__(self, out):
        self.out = out

    def add_peoples_work(self):
        from mlflow import MlflowClient

        client, [(run_id,)] = MlflowClient(f"sqlite:///{self.out}/mlflow.db"), self.rows("SELECT run_uuid FROM runs")
        client.set_tag(run_id, "verdict", "keep")
        client.log_param(run_id, "reviewer", "kim")
        for key, step in [("bleu", 0), ("train/loss", 150), ("train/loss", 250), ("train/loss", 999)]:
            client.log_metric(run_id, key, -1, step=step)
        client.log_text(run_id, NOTES.decode(), "notes.txt")

    def has_peoples_work(self, run):
        points = sum(value == -1 for _, _, value, _ in run["metrics"])
        kept = run["tags"]["verdict"], run["params"]["reviewer"], run["files"]["notes.txt"], points
        return kept == ("keep", "kim", NOTES, 4)

    def is_half_written(self):
        return bool(self.rows("SELECT 1 FROM tags WHERE key = 'mlflow.logbridge.state' AND value = 'writing'"))

    def view(self):
        runs = self.rows("SELECT run_uuid, name, status, start_time, end_time FROM runs WHERE deleted_time IS NULL")
        return [self.shown(run_id) | {"facts": facts} for run_id, *facts in runs]

    def shown(self, run_id):
        run, own = {"files": files_in(self.out / "mlartifacts" / run_id / "artifacts")}, "mlflow.logbridge.%"
        for table in ("metrics", "latest_metrics"):
            query = f"SELECT key, step, value, timestamp FROM {table} WHERE run_uuid = ? ORDER BY 1, 2, 3"
            run[table] = self.rows(query, run_id)
        for table in ("tags", "params"):
            query = f"SELECT key, value FROM {table} WHERE run_uuid = ? AND key NOT LIKE ?"
            run[table] = dict(self.rows(query, run_id, own))
        return run | {"steps": [step for key, step, value, _ in run["metrics"] if key == "train/loss" and value > 0]}

    def rows(self, query, *values):
        with closing(sqlite3.connect(self.out / "mlflow.db")) as database:
            return database.execute(query, values).fetchall()


TRACKERS = {"tensorboard": TensorBoard, "wandb": Wandb, "mlflow": Mlflow}
