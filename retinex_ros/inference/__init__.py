"""Running an ONNX file on the best execution provider. Nothing here knows what the tensors mean."""
