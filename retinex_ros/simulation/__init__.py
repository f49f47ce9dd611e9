"""Synthetic scenes, lamps and sensors, for the demo, training and the tests."""
