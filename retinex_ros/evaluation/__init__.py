"""Measuring enhancers, which are handed in as callables."""
