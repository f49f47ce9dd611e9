"""Torch files, which docs/formats.md specifies: a network, and optionally the state of the run that trains it."""

import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from retinex_ros.errors import RetinexError
from retinex_ros.files import replacing
from retinex_ros.networks.architecture import REALTIME, Architecture
from retinex_ros.networks.presets import Network, network_of

FORMAT = 3
FORMAT_KEY = "retinex_ros.format"
ABSENT_FROM_1 = {"surround_widths": (), "curve": False}


def save_checkpoint(path: Path, network: Network, run: dict[str, Any] | None = None) -> None:
    contents = {FORMAT_KEY: FORMAT, "architecture": asdict(network.architecture), "weights": network.state_dict()}
    # Given a path, torch would store the draft's name inside the file.
    with replacing(path) as draft, draft.open("wb") as file:
        torch.save({**contents, "run": run}, file)


def upgrade_from_1(contents: dict[str, Any]) -> None:
    """Format 1 had no surround or curve. Its restoration was told neither bend nor lift, as if their weights were 0."""

    def widened(weight: Tensor) -> Tensor:
        return torch.cat([weight, 0 * weight, 0 * weight], 1)

    name, run = "restoration.noise_level.weight", contents["run"]
    contents["architecture"] |= ABSENT_FROM_1
    contents["weights"][name] = widened(contents["weights"][name])
    if run:
        run["identity"] |= ABSENT_FROM_1
        run["weights"][name] = widened(run["weights"][name])
        moments = run["optimizer"]["state"][list(run["weights"]).index(name)]
        moments.update({key: widened(moments[key]) for key in ("exp_avg", "exp_avg_sq")})


def upgrade_from_2(contents: dict[str, Any]) -> None:
    form = {"first_form": contents["architecture"].get("preset", REALTIME) == REALTIME}
    contents["architecture"] |= form
    if contents["run"]:
        contents["run"]["identity"] |= form


def load_checkpoint(path: Path) -> tuple[Network, dict[str, Any] | None]:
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
    if found == 1:
        upgrade_from_1(contents)
    if found in (1, 2):
        upgrade_from_2(contents)
    elif found != FORMAT:
        raise RetinexError(
            f"{path} has checkpoint format {found}, and this release reads {FORMAT}: upgrade retinex_ros"
        )
    network = network_of(Architecture(**contents["architecture"]))
    network.load_state_dict(contents["weights"])
    return network, contents["run"]
