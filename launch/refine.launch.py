"""Start refine_node. The arguments override params_file."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from retinex_ros.nodes.launching import configured_node, declared

PARAMETER_ARGUMENTS = {
    "input": "the topic of keyframes: any Image topic, or a CompressedImage one ending in /compressed",
    "output": "the topic for refined pictures",
    "keyframe_store": "a store to take keyframes from",
    "refined_store": "the folder for originals, results and records",
    "model": "ONNX file from `retinex export`",
    "provider": "auto, tensorrt, cuda or cpu",
    "use_sim_time": "whether to follow /clock",
}


def generate_launch_description() -> LaunchDescription:
    start = OpaqueFunction(function=lambda context: [configured_node(context, "refine_node", PARAMETER_ARGUMENTS)])
    return LaunchDescription([*declared(PARAMETER_ARGUMENTS), start])
