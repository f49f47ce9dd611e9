"""Enhancing what was recorded: images, video and bags, from file to file."""
