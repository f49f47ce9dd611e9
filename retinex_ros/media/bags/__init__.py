"""Bags: rosbag2 in sqlite3 or MCAP, or ROS 1.

The storage is believed, and its labels are only passed on. So none that is wrong or missing keeps a bag from opening.
"""

from retinex_ros.media.bags.cameras import find_camera

__all__ = ["find_camera"]
