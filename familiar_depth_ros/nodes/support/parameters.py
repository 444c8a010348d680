"""Groups of settings as ROS parameters: described, checked, and changeable while running."""

from dataclasses import replace
from typing import Any, TypeVar, cast

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from ...errors import SettingError
from ...settings import Setting, Settings

Group = TypeVar("Group", bound=Settings)

_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Parameters:
    """`parameters[SomeSettings]` is that group's present value, which any thread may read."""

    def __init__(self, node: Node, *defaults: Settings) -> None:
        values = {}
        for group in defaults:
            for name, declared in group.declared():
                default, descriptor = getattr(group, name), _describe(declared)
                try:
                    values[name] = node.declare_parameter(name, default, descriptor).value
                except ParameterException as error:
                    raise SettingError(f"the parameter {name} is wrong: {error}") from error
        # All at once, since some are right only together, such as a width and a height.
        self._groups = {type(group): _changed(group, values) for group in defaults}
        node.add_on_set_parameters_callback(self._on_set)

    def __getitem__(self, group: type[Group]) -> Group:
        return cast(Group, self._groups[group])

    def __contains__(self, group: type[Settings]) -> bool:
        return group in self._groups

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        # Humble has no callback after a change, so this one both checks and applies it.
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            self._groups = {kind: _changed(group, values) for kind, group in self._groups.items()}
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _changed(group: Settings, values: dict[str, Any]) -> Settings:
    changes = {}
    for name, declared in group.declared():
        if name in values:
            kind, value = type(declared.default), values[name]
            if type(value) is not kind and (kind, type(value)) != (float, int):
                raise SettingError(f"{name} must be {_TYPE_NAMES[kind]}, not {value!r}")
            changes[name] = kind(value)
    return replace(group, **changes) if changes else group


def _describe(declared: Setting) -> ParameterDescriptor:
    is_float = isinstance(declared.default, float)
    # Dynamic typing lets `rate_hz:=30` stand for 30.0.
    descriptor = ParameterDescriptor(description=declared.description, dynamic_typing=is_float)
    if declared.choices:
        descriptor.additional_constraints = f"one of {', '.join(declared.choices)}"
    if declared.limits:
        low, high = declared.limits
        if is_float:
            limits = FloatingPointRange(from_value=float(low), to_value=float(high))
            descriptor.floating_point_range = [limits]
        else:
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
    return descriptor
