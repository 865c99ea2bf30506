"""Where MLflow's `log_image` and `log_table` put things, which is where its pages look for them."""

import json
import re
from contextlib import suppress

LOGGED_IMAGES, LOGGED_ARTIFACTS = "mlflow.loggedImages", "mlflow.loggedArtifacts"
# Earlier releases have `%` between the parts, and `#` for a slash in the key.
_IMAGE = re.compile(
    r"images/([^/]+?)([+%])step\2(-?\d{1,18})\2timestamp\2(\d{1,18})\2[^/]*?(\2compressed)?\.(?:png|webp)"
)


def image_path(key: str, step: int, milliseconds: int, unique: str) -> str:
    name = re.sub(r"[^\w\-./ ]", "_", key).replace("/", "~")
    return f"images/{name}+step+{step}+timestamp+{milliseconds}+{unique}.png"


def thumbnail_path(image: str) -> str:
    return image.removesuffix(".png") + "+compressed.webp"


def parsed_image_path(path: str) -> tuple[str, int, int, bool] | None:
    """The key, step and time in milliseconds, and whether it is only a thumbnail."""
    found = _IMAGE.fullmatch(path)
    return (re.sub("[~#]", "/", found[1]), int(found[3]), int(found[4]), bool(found[5])) if found else None


def table_paths(tag: str) -> list[str]:
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        return [str(one["path"]) for one in json.loads(tag) if one["type"] == "table"]
    return []


def tables_tag(paths: list[str]) -> str:
    return json.dumps([{"path": path, "type": "table"} for path in paths])
