"""Torch files, which docs/formats.md specifies: a network, and optionally the state of the run that trains it."""

import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from retinex_ros.errors import RetinexError
from retinex_ros.files import atomic_write
from retinex_ros.networks.architecture import REALTIME, Architecture
from retinex_ros.networks.format_3 import Format3Architecture, Format3Net
from retinex_ros.networks.presets import Network, network_of

FORMAT = 4
FORMAT_KEY = "retinex_ros.format"
# 0.4.0 wrote this key, which is true for a network that it had upgraded from format 1 or 2.
OLD_NETWORK_KEY = "first_form"


def save_checkpoint(path: Path, network: Network, run: dict[str, Any] | None = None) -> None:
    contents = {FORMAT_KEY: FORMAT, "architecture": asdict(network.architecture), "weights": network.state_dict()}
    # Given a path, torch would store the draft's name inside the file.
    with atomic_write(path) as draft, draft.open("wb") as file:
        torch.save({**contents, "run": run}, file)


def load_checkpoint(path: Path) -> tuple[Network | Format3Net, dict[str, Any] | None]:
    if not path.is_file():
        raise RetinexError(f"there is no checkpoint at {path}")
    # What a damaged file raises depends on where the damage is.
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                archive.read(name)  # checks the CRC, which torch.load does not
        contents = torch.load(path, map_location="cpu", weights_only=True)
        found = contents[FORMAT_KEY]
    except Exception as error:
        raise RetinexError(f"{path} is damaged or is not a checkpoint from `retinex train`") from error
    if found in (1, 2) or (found == 3 and contents["architecture"].pop(OLD_NETWORK_KEY, False)):
        raise RetinexError(
            f"{path} holds a network from before 0.4.0: export it with retinex_ros 0.4.0, whose ONNX file still runs"
        )
    if found not in (3, FORMAT):
        raise RetinexError(
            f"{path} has checkpoint format {found}, and this release reads {FORMAT}: upgrade retinex_ros"
        )
    shape, run = contents["architecture"], contents["run"]
    network: Network | Format3Net
    if found == 3 and shape["preset"] == REALTIME:
        network = Format3Net(Format3Architecture(**shape))
    else:
        network = network_of(Architecture(**without_format_3_keys(shape)))
    network.load_state_dict(contents["weights"])
    return network, run and run | {"identity": without_format_3_keys(run["identity"])}


def load_trainable(path: Path) -> tuple[Network, dict[str, Any] | None]:
    network, run = load_checkpoint(path)
    if isinstance(network, Format3Net):
        raise RetinexError(f"{path} holds 0.4.0's network, which can be exported but not trained: start from `shipped`")
    return network, run


def without_format_3_keys(options: dict[str, Any]) -> dict[str, Any]:
    """In the paper's networks these never varied."""
    return {name: value for name, value in options.items() if name not in (OLD_NETWORK_KEY, "block", "curve")}
