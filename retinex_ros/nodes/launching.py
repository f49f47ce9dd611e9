"""What the launch files share. Each source of parameters overrides the one before: defaults, params_file, arguments."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from launch import LaunchContext
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

COMMON_ARGUMENTS = {"namespace": "the node's namespace", "params_file": "YAML with the parameters to change"}


def declared(arguments: Mapping[str, str]) -> list[DeclareLaunchArgument]:
    return [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in {**arguments, **COMMON_ARGUMENTS}.items()
    ]


def configured_node(context: LaunchContext, name: str, parameters: Iterable[str], *defaults: Path) -> Node:
    """`parameters` names the arguments that are this node's parameters."""
    given = {argument: value for argument, value in context.launch_configurations.items() if value}
    # launch_ros would only warn of a missing file, and start the node without it.
    own = [Path(given["params_file"]).expanduser().resolve(strict=True)] if "params_file" in given else []
    overrides = {
        each: ParameterValue(LaunchConfiguration(each), value_type=bool if each == "use_sim_time" else str)
        for each in parameters
        if each in given
    }
    return Node(
        package="retinex_ros",
        executable=name,
        name=name,
        # Even when empty: without one, the arguments are filed under /** and lose to a file that names the node.
        namespace=given.get("namespace", ""),
        parameters=[*defaults, *own, overrides],
        output="screen",
    )
