"""Gives each function that reads sources its `save_recipe` keyword."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from logbridge.config.settings import Sources, as_list
from logbridge.config.values import checked
from logbridge.model.notices import Notice
from logbridge.model.options import READING

F = TypeVar("F", bound=Callable[..., Any])

# These change what a destination gets, and a recipe cannot hold them. Each has its flag, and its default.
_UNSAVED = {
    "best": ("--best", False),
    "keep_secrets": ("--keep-secrets", False),
    "attach": ("--attach", "ends"),
    "media": ("--no-media", True),
    "artifacts": ("--artifacts", ()),
    "project": ("--project", None),
    "ignore": ("--ignore", ()),
    "join": ("--no-join", True),
    "min_points": ("--min-points", 0),
    "max_points": ("--max-points", None),
}


def saves_recipe(function: F) -> F:
    """The settings are saved only once they have worked, and the result's `notices` say where."""

    @wraps(function)
    def call(sources: Sources, *arguments: Any, **settings: Any) -> Any:
        if not checked("save_recipe", settings.pop("save_recipe", None) or False, READING):
            return function(sources, *arguments, **settings)
        from logbridge.config.saving import edited_recipes, write_recipe

        sources = as_list(sources)
        recipes, differences = edited_recipes(sources, settings)
        result = function(sources, *arguments, **settings)
        notices = getattr(result, "notices", [])
        has_failed = getattr(result, "failures", None) or not getattr(result, "ok", True)
        if has_failed or settings.get("dry_run"):
            why = "not every source succeeded" if has_failed else "this was a dry run"
            notices.append(Notice("info", f"the recipe was not saved, since {why}", code="unsaved-recipe"))
            return result
        for path, text in recipes.items():
            write_recipe(path, text)
            notices.append(Notice("info", f"these settings are saved in {path}", code="saved-recipe"))
        if flags := [flag for name, (flag, default) in _UNSAVED.items() if settings.get(name) not in (None, default)]:
            differences.append(f"a recipe cannot hold {', '.join(flags)}, which must be given each time")
        notices += [Notice("info", f"not all was saved: {one}", code="partly-saved-recipe") for one in differences]
        return result

    return cast(F, call)
