"""Finding the files that come with the package."""

from pathlib import Path


def shipped(name: str) -> Path:
    """A file under models/ or config/, which are beside the package in a checkout and inside it once installed."""
    package = Path(__file__).resolve().parent
    return (package if (package / name).parent.is_dir() else package.parent) / name
