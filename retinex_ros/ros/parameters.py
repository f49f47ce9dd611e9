"""ROS parameters made from a dataclass of settings."""

from collections.abc import Callable
from dataclasses import Field, fields, replace
from difflib import get_close_matches
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from retinex_ros.errors import RetinexError

AnySettings = TypeVar("AnySettings")


def given(node: Node) -> dict[str, Any]:
    """What the command line and the parameter files hold for this node, declared or not."""
    # rclpy has no public form of rclcpp's get_parameter_overrides.
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def describe(entry: Field[Any]) -> ParameterDescriptor:
    traits = entry.metadata
    # The dataclass checks types itself: with a clearer message than rclpy's, and taking 1 for 1.0.
    read_only = not traits.get("live")
    descriptor = ParameterDescriptor(description=traits["description"], read_only=read_only, dynamic_typing=True)
    if choices := traits.get("choices"):
        descriptor.additional_constraints = f"one of {', '.join(map(str, choices))}"
    if (span := traits.get("span")) and isinstance(entry.default, float):
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(span[0]), to_value=float(span[1]))]
    elif span:
        descriptor.integer_range = [IntegerRange(from_value=span[0], to_value=span[1], step=1)]
    return descriptor


def declare(node: Node, settings_class: type[AnySettings]) -> AnySettings:
    entries = {entry.name: entry for entry in fields(settings_class)}  # type: ignore[arg-type]
    settings = settings_class(**{name: value for name, value in given(node).items() if name in entries})
    for name, entry in entries.items():
        value = getattr(settings, name)
        value = float(value) if isinstance(entry.default, float) else value
        node.declare_parameter(name, value, describe(entry), ignore_override=True)
    return settings


def follow_changes(node: Node, settings: Any, apply: Callable[[Any], None]) -> None:
    """Call `apply` with the new settings whenever a live parameter is set to a good value."""
    names = {entry.name for entry in fields(settings)}

    def on_set(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal settings
        try:
            settings = replace(settings, **{each.name: each.value for each in parameters if each.name in names})
        except RetinexError as error:
            return SetParametersResult(successful=False, reason=str(error))
        apply(settings)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)


def report_unknown(node: Node) -> None:
    """Only a warning, because a file's /** section may hold other nodes' parameters too."""
    known = node.get_parameters_by_prefix("")
    for name in sorted(given(node).keys() - known.keys()):
        guess = "".join(f": did you mean {match}?" for match in get_close_matches(name, known, n=1))
        node.get_logger().warning(f"{name} is not a parameter of this node and is ignored{guess}")
