"""The public name of the rendered tunnel."""

from retinex_ros.simulation.tunnel import Tunnel

__all__ = ["Tunnel"]
