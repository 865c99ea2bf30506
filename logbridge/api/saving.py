"""Gives each function that reads sources its `save_recipe` keyword."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from logbridge.config.settings import Sources, as_list
from logbridge.config.values import checked
from logbridge.model.notices import Notice
from logbridge.model.options import READING

F = TypeVar("F", bound=Callable[..., Any])


def saves_recipe(function: F) -> F:
    """The settings are saved only once they have worked, and the result's `notices` say where."""

    @wraps(function)
    def call(sources: Sources, *arguments: Any, **settings: Any) -> Any:
        if not checked("save_recipe", settings.pop("save_recipe", None) or False, READING):
            return function(sources, *arguments, **settings)
        from logbridge.config.saving import edited_recipes, write_recipe

        sources = as_list(sources)
        recipes = edited_recipes(sources, settings)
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
        return result

    return cast(F, call)
