"""Imports a library that only an optional extra installs."""

from importlib import import_module
from typing import Any

from logbridge.model.errors import LogbridgeError


def imported(module: str, purpose: str, family: type[LogbridgeError] = LogbridgeError) -> Any:
    """The module. If it is missing, the error says what needs it and how to install it."""
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise family(f"{purpose} needs {package}: pip install {package}") from None
