"""Low-light enhancement for robot cameras. The public names need no ROS, and only the Refiner needs torch."""

from importlib import import_module
from typing import TYPE_CHECKING

from retinex_ros.errors import RetinexError
from retinex_ros.live.settings import Settings
from retinex_ros.refine.settings import RefineSettings

# Without the Refiner, so that `import *` works where torch is absent.
__all__ = ["Enhancer", "RefineSettings", "RetinexError", "Settings"]

if TYPE_CHECKING:
    from retinex_ros.live.enhancer import Enhancer
    from retinex_ros.refine.refiner import Refiner as Refiner
else:
    # NumPy and OpenCV load slowly, and a node must catch its stop signals before they do.
    def __getattr__(name: str) -> object:
        modules = {"Enhancer": "live.enhancer", "Refiner": "refine.refiner"}
        if name not in modules:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{modules[name]}"), name)
