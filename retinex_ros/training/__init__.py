"""Training data, losses, the loop, checkpoints and ONNX export."""
