"""Pixels in and out: image files, video and the rendered tunnel."""
