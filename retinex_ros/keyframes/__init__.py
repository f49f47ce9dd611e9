"""Choosing keyframes, merging each with its neighbours, and keeping them on disk. No torch and no ROS."""
