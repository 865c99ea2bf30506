"""Runs with every kind of media, logged by the trackers' own clients. As a script, it logs the W&B one."""

import io
import os
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

STEPS = (10, 20, 30)
TABLE = {"columns": ["word", "score"], "data": [["cat", 0.5], ["dog", 0.25]]}


def picture(number, kind="PNG"):
    image = Image.new("RGB", (96, 64), (40 + 6 * number % 200, 90, 200 - 5 * number % 200))
    ImageDraw.Draw(image).text((30, 20), str(number), fill="white")
    image.save(content := io.BytesIO(), kind)
    return content.getvalue()


def sound():
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes((np.sin(np.arange(4000) / 3) * 9000).astype("<i2").tobytes())
    return content.getvalue()


def weights(step):
    return np.random.default_rng(step).normal(step / 10, 1, 500)


def log_with_tensorboard(folder, steps=STEPS, **options):
    from tensorboardX import SummaryWriter
    from tensorboardX.proto.summary_pb2 import Summary

    with SummaryWriter(str(folder), **options) as writer:
        for step in steps:
            writer.add_scalar("loss", 1 / step, step)
            writer.add_image("val/sample", np.array(Image.open(io.BytesIO(picture(step)))), step, dataformats="HWC")
            writer.add_histogram("weights", weights(step), step, bins=12)
            writer.add_text("answer", f"**bold** at {step}", step)
        audio = Summary.Audio(encoded_audio_string=sound(), content_type="audio/wav")
        writer.file_writer.add_summary(Summary(value=[Summary.Value(tag="speech", audio=audio)]), steps[-1])
    (folder / "results.png").write_bytes(picture(0))
    return folder


def log_with_mlflow(uri, artifacts=None, experiment="sweep"):
    """A parent without metrics, and its child."""
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    number = client.create_experiment(experiment, artifacts and str(artifacts))
    parent = client.create_run(number, 1_700_000_000_000, {"mlflow.note.content": "A search."}, "search").info.run_id
    client.set_terminated(parent)
    tags = {"mlflow.parentRunId": parent, "team": "vision"}
    child = client.create_run(number, 1_700_000_001_000, tags, "trial").info.run_id
    client.log_param(child, "lr", 0.1)
    for step in STEPS:
        client.log_metric(child, "loss", 1 / step, step=step)
        client.log_image(child, Image.open(io.BytesIO(picture(step))), key="val/sample", step=step, synchronous=True)
    client.log_table(child, {"word": ["cat", "dog"], "score": [0.5, 0.25]}, "eval/words.json")
    client.log_text(child, "weights", "model/data.bin")
    client.set_terminated(child)
    return parent, child


def log_with_wandb(folder):
    folder.mkdir()
    places = {f"WANDB_{name}DIR": str(folder) for name in ("", "CONFIG_", "CACHE_", "DATA_")}
    env = os.environ | places | {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    subprocess.run([sys.executable, __file__], cwd=folder, env=env, check=True)
    return next(folder.glob("wandb/offline-run-*"))


def _log_with_wandb_here():
    import wandb

    def saved(name, content):
        Path(name).write_bytes(content)
        return name

    quiet = wandb.Settings(silent=True, console="off", x_disable_stats=True, x_disable_meta=True, disable_git=True)
    run = wandb.init(project="p", name="whole", group="ablation", notes="Wider.", config={"lr": 0.1}, settings=quiet)
    run.define_metric("*", step_metric="global_step")
    run.define_metric("acc", summary="max")
    for step, acc in zip(STEPS, (0.5, 0.9, 0.7), strict=True):
        image = wandb.Image(saved(f"{step}.png", picture(step)), caption=f"seed {step}")
        run.log({"global_step": step, "loss": 1 / step, "weights": wandb.Histogram(weights(step), num_bins=12)})
        run.log({"acc": acc, "val/sample": image, "answer": f"<b>plain</b> *at* {step}"})
    pair = [wandb.Image(saved(f"{number}.jpg", picture(number, "JPEG"))) for number in (1, 2)]
    run.log({"pair": pair, "speech": wandb.Audio(saved("a.wav", sound())), "words": wandb.Table(**TABLE)})
    run.log({"page": wandb.Html("<p>a page</p>")})
    run.summary["best_checkpoint"] = "epoch-2"
    saved(f"{run.dir}/model.pt", b"weights")
    run.save(saved("elsewhere.txt", b"linked from outside the run"))
    run.log_artifact(saved("data.csv", b"a,b\n"), type="dataset")
    run.finish()
    wandb.teardown()


def items(run, *kinds):
    """What must be the same of a run's media after any journey."""
    found = [one for one in run.media if not kinds or one.kind in kinds]
    return sorted((one.name, one.kind, one.step or 0, one.caption, one.content.read()) for one in found)


def files(run):
    return {path: content.read() for path, content in run.artifacts.items()}


if __name__ == "__main__":
    _log_with_wandb_here()
