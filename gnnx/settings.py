"""Settings as users type them: in any letter case, and with numbers and lists as text."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from gnnx.names import known_name

Seed = Annotated[int, Field(ge=0, lt=2**31)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    """A fixed set of checked values. The text "none" is None wherever that is allowed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # The settings for which "none" is an empty list, while None leaves the choice to gnnx.
    none_is_empty: ClassVar[tuple[str, ...]] = ()

    @field_validator("*", mode="before")
    @classmethod
    def _typed_none(cls, value: Any, info: ValidationInfo) -> Any:
        name = str(info.field_name)
        if not isinstance(value, str) or value.lower() not in ("none", "null"):
            return value
        if name in cls.none_is_empty:
            return ()
        return None if type(None) in get_args(cls.model_fields[name].annotation) else value


S = TypeVar("S", bound=Settings)


def named(known: Iterable[str], kind: str) -> BeforeValidator:
    """Take one of the `known` names in any letter case."""
    return BeforeValidator(lambda name: known_name(str(name), known, kind))


def items(value: Any) -> list[Any]:
    """A list of numbers or words, or one typed as ``a,b``, ``a+b``, ``a/b`` or ``[a, b]``."""
    if isinstance(value, list | tuple):
        return list(value)
    return [item for item in re.split(r"[][(),/+\s]", str(value or "")) if item]


def texts(value: Any) -> list[str]:
    """A list of users' own names, or one typed as ``a,b``. Only a comma parts them."""
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    return [str(item).strip() for item in (value if is_list else str(value).split(","))]


def checked_keys(settings: Mapping[Any, Any], known: Iterable[str]) -> dict[str, Any]:
    """Return `settings` under their `known` names, and refuse any other key."""
    return {
        known_name(str(key).replace("-", "_"), known, "setting"): value
        for key, value in settings.items()
    }


def parse(settings: Mapping[str, Any], kind: type[S]) -> S:
    """Check settings, which may be text, and say in one sentence what is wrong with them."""
    try:
        return kind(**checked_keys(settings, kind.model_fields))
    except ValidationError as errors:
        error = errors.errors()[0]
        if error["type"] == "value_error":
            raise error["ctx"]["error"] from None
        reason = error["msg"].replace("Input should", "it should")
        raise ValueError(f"Cannot set {error['loc'][0]} to {error['input']!r}: {reason}.") from None
