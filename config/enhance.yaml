# enhance_node's defaults. Put the lines that you change in a file of your own, and pass it as params_file.
/**:
  ros__parameters:
    input: camera/image_raw
    output: enhanced/image
    model: ""             # ONNX file from `retinex export`; empty for the shipped model
    provider: auto        # auto, cuda or cpu
    threads: 2
    strength: 1.0         # 0 to 1; 0 leaves the picture as it is
    brightness: 1.0       # 0.25 to 4
    max_gain: 48.0        # 1 to 128
    shadow_lift: 1.0      # 0 to 2
    adaptation_time: 2.0  # seconds
