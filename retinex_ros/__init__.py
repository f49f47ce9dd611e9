"""Low-light enhancement for robot cameras. The public names need neither ROS nor torch."""

from retinex_ros.errors import RetinexError
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.settings import Settings

__all__ = ["Enhancer", "RetinexError", "Settings"]
