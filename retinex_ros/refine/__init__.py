"""Offline refinement: CGNet's fit, and what is done with the illumination that it finds."""
