"""The building blocks of the parameters model.

The file's reader hands over every scalar as the text that was typed. A field's type then decides
what that text means, so `no` is false for a switch and the word "no" for a label.
"""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from prsladder import ranges
from prsladder.arguments import listed, nearest, quoted

T = TypeVar("T")
SWITCHED_OFF = {"off", "no", "none", "false"}
SCALAR_SCHEMA = {"type": ["string", "number", "boolean"]}


class Section(BaseModel):
    """A mapping of the parameters file. A key with no value keeps its default."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )
    null_is_a_value: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                context = {"key": key, "hint": nearest(key, known), "known": quoted(known)}
                raise PydanticCustomError("unknown_key", "Unknown key '{key}'.{hint}", context)
        return {key: value for key, value in given.items() if value is not None or key in cls.null_is_a_value}


def is_off(value: Any) -> bool:
    return str(value).lower() in SWITCHED_OFF


def also(schema: dict[str, Any]) -> GetPydanticSchema:
    """Tell editors about a short form that a field accepts."""
    return GetPydanticSchema(
        get_pydantic_json_schema=lambda core, handler: {"anyOf": [handler(core), schema]}
    )


def within(allowed: ranges.WholeNumbers | ranges.Numbers) -> Any:
    """The constraint of a field that takes what the library's argument takes."""
    high = None if math.isinf(allowed.high) else allowed.high
    if isinstance(allowed, ranges.WholeNumbers):
        return Field(ge=allowed.low, le=high)
    return Field(gt=allowed.low, le=high) if allowed.includes_high else Field(gt=allowed.low, lt=high)


def distinct(values: list[T]) -> list[T]:
    repeated = [value for value, times in Counter(values).items() if times > 1]
    if repeated:
        raise ValueError(f"repeats {quoted(repeated)}; give each value once")
    return values


def named_columns(value: Any) -> Any:
    """`[a, {b: c}]` as `{a: a, b: c}`: a column with no name of its own is named after itself."""
    if isinstance(value, Mapping):
        return value
    pairs = [pair for item in listed(value) for pair in _pairs(item)]
    distinct([name for name, _ in pairs])
    return dict(pairs)


def _pairs(item: Any) -> list[tuple[str, Any]]:
    return list(item.items()) if isinstance(item, Mapping) else [(str(item), item)]


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("is not a path")
    try:
        return (info.context or {}).get("folder", Path()) / path.expanduser()
    except RuntimeError as error:
        raise ValueError("starts with the home folder of an unknown user") from error


Text = Annotated[str, WithJsonSchema(SCALAR_SCHEMA)]
Name = Annotated[str, Field(min_length=1), WithJsonSchema(SCALAR_SCHEMA)]
Many = Annotated[list[T], BeforeValidator(listed), also(SCALAR_SCHEMA)]
Columns = Annotated[dict[Name, Name], BeforeValidator(named_columns), also({"type": ["array", "string"]})]
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
Probability = Annotated[float, within(ranges.PROBABILITY)]
Positive = Annotated[float, within(ranges.POSITIVE)]
Grid = Annotated[Many[T], Field(min_length=1), AfterValidator(distinct), AfterValidator(sorted)]
