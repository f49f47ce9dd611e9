"""The `retinex` command: one verb a file. Verbs import torch only when they run."""
