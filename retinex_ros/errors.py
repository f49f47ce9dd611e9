"""The one error type."""

from importlib import import_module
from typing import Any


class RetinexError(Exception):
    """A fault that the user can mend. Its message is one line and names the cause."""


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def require(module: str, advice: str = "", *, package: str = "") -> Any:
    """Import what only pip installs, and so may be missing after a colcon build."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = package or module.partition(".")[0]
        raise RetinexError(f"{package} is missing: pip install {package}{advice}") from error
