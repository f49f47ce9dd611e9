"""Start enhance_node, and keyframe_node if asked. The arguments override params_file and config/enhance.yaml."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from retinex_ros.nodes.launching import configured_node, declared

CAMERA_ARGUMENTS = {
    "input": "the camera's Image topic, or a CompressedImage one ending in /compressed",
    "use_sim_time": "whether to follow /clock",
}
ENHANCE_ARGUMENTS = CAMERA_ARGUMENTS | {
    "output": "the topic for enhanced frames",
    "model": "ONNX file from `retinex export`",
    "provider": "auto, tensorrt, cuda or cpu",
}
KEYFRAME_ARGUMENTS = CAMERA_ARGUMENTS | {"keyframe_store": "the folder that keyframes are added to"}


def start_nodes(context: LaunchContext) -> list[Node]:
    defaults = Path(get_package_share_directory("retinex_ros"), "config", "enhance.yaml")
    nodes = [configured_node(context, "enhance_node", ENHANCE_ARGUMENTS, defaults)]
    if evaluate_condition_expression(context, [LaunchConfiguration("keyframes")]):
        nodes.append(configured_node(context, "keyframe_node", KEYFRAME_ARGUMENTS))
    return nodes


def generate_launch_description() -> LaunchDescription:
    keyframes = DeclareLaunchArgument("keyframes", default_value="false", description="whether to pick keyframes too")
    arguments = [*declared(ENHANCE_ARGUMENTS | KEYFRAME_ARGUMENTS), keyframes]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
