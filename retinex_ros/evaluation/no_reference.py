"""The scores that need no reference, from whichever published parameters the user has."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from retinex_ros.errors import RetinexError
from retinex_ros.evaluation.ceiq import Ceiq
from retinex_ros.evaluation.niqe_brisque import Brisque, Niqe
from retinex_ros.image import Frame

KINDS: dict[str, Any] = {"niqe": Niqe, "brisque": Brisque, "ceiq": Ceiq}

# From a grey uint8 picture.
Scorers = dict[str, Callable[[Frame], float]]


def load_scorers(folder: Path | None) -> tuple[Scorers, list[str]]:
    """Also returns a note for each score that is left out."""
    if folder is None:
        return {}, ["NIQE, BRISQUE and CEIQ are left out: give --iqa a folder with their published parameters"]
    scorers, notes = {}, []
    for name, kind in KINDS.items():
        paths = [folder / file for file in kind.FILES]
        if not all(path.is_file() for path in paths):
            notes.append(f"{name.upper()} is left out: it needs {' and '.join(kind.FILES)} in the --iqa folder")
            continue
        try:
            scorers[name] = kind(*paths)
        except RetinexError:
            raise
        except Exception as error:  # Each of the three readers fails in its own ways.
            raise RetinexError(f"{' or '.join(map(str, paths))} does not hold {name.upper()}'s parameters") from error
    if not scorers:
        files = ", ".join(file for kind in KINDS.values() for file in kind.FILES)
        raise RetinexError(f"{folder} holds no score's parameters ({files})")
    return scorers, notes
