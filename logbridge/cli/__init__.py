"""The `logbridge` command: parses arguments, calls the function of the same name, and shows what it returns."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from logbridge.model.errors import LogbridgeError, SettingsError

MODULES = {
    "convert": "convert",
    "inspect": "inspect",
    "view": "view",
    "compare": "compare",
    "backfill": "backfill",
    "verify": "backfill",
    "undo": "undo",
    "purge": "undo",
    "formats": "formats",
}
INTERRUPTED = 130


class Commands(click.Group):
    """Imports a command only when it is used, and turns errors into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        command: click.Command = getattr(import_module(f"logbridge.cli.{MODULES[cmd_name]}"), cmd_name)
        return command

    def main(self, *args: Any, **settings: Any) -> Any:
        # Searching the imported modules for garbage, as they load and at exit, is a fifth of a small conversion.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        return super().main(*args, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        from logbridge.cli.terminal import show_error, show_failure

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # a log's text must not stop the report in an ASCII terminal
        try:
            return super().invoke(ctx)
        except LogbridgeError as error:
            show_error(error)
            ctx.exit(2 if isinstance(error, SettingsError) else 1)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:  # such as a full disk behind standard output, or for a scratch folder
            sys.stdout = io.StringIO()  # or Python would try that write again as it exits
            show_failure(str(error), [])
            ctx.exit(1)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(
    cls=Commands,
    commands=[*map(click.Command, MODULES)],  # names only, for click's "Did you mean"
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="logbridge", prog_name="logbridge")
def main() -> None:
    """Turn old training logs into TensorBoard, MLflow and W&B runs.

    \b
    Examples:
      logbridge view train.log                  see its curves in TensorBoard
      logbridge inspect train.log               see what would be converted
      logbridge convert train.log --to mlflow   convert it
      logbridge compare ~/runs                  see which run won
      logbridge backfill ~/runs --to wandb      convert a whole archive
    """
