# enhance_node's defaults. Put the lines that you change in a file of your own, and pass it as params_file.
/**:
  ros__parameters:
    input: camera/image_raw
    output: enhanced/image
    input_encoding: auto   # the true encoding, if the camera's label is wrong
    bit_depth: 0           # 8 to 16 bits in use in a 16-bit word; 0 finds it from the pixels
    yuv_range: auto        # auto, full or limited
    output_encoding: auto  # auto, bgr8, rgb8 or mono8

    model: ""              # ONNX file from `retinex export`; empty for the shipped model
    provider: auto         # auto, tensorrt, cuda or cpu
    precision: fp16        # on a GPU: fp16 or fp32
    engine_cache: ""       # empty for ~/.cache/retinex_ros/engines
    threads: 2
    shadow_lift: 1.0       # 0 to 2
    adaptation_time: 2.0   # seconds

    # These can be changed while the node runs.
    strength: 1.0          # 0 to 1; 0 leaves the picture as it is
    brightness: 1.0        # 0.25 to 4
    max_gain: 48.0         # 1 to 128
    temporal: true         # false makes each picture from its own frame alone
    dehaze: 1.0            # 0 to 1: how much of the veil of dust to take off
    black_level: -1.0      # 0 to 128, of 255; -1 finds it
    bypass: false

    # The operator's stream, on <output>/compressed.
    compressed_quality: 75
    compressed_width: 640  # 0 is the camera's own
    compressed_rate: 10.0  # Hz; 0 is every frame
