"""The keys of an experiment file."""

from dataclasses import fields
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    model_validator,
)
from pydantic_core import PydanticCustomError

from cobeam.reasoning.errors import unknown
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.experiments.document import Document
from cobeam.scheduler.spec import DEVICE

_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Texts = Annotated[list[str], _OneOrMore, Field(min_length=1)]
Seeds = Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], _OneOrMore, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                about = {"key": key, "cause": str(unknown("key", key, known))}
                raise PydanticCustomError("unknown_key", "{cause}", about)
        return given


# Each flag that describes a dataset's layout is a key as well.
_LAYOUT_KEYS: dict[str, Any] = {each.name: (each.type, each.default) for each in fields(Layout)}


class DatasetEntry(Section, create_model("Layout", **_LAYOUT_KEYS)):  # type: ignore[misc]
    name: str
    label: str | None = None
    file: str | None = Field(None, alias="from")
    limit: int | None = Field(None, ge=1)
    offset: int = Field(0, ge=0)
    models: Texts | None = None
    settings: dict[str, str] = {}


class Arm(Section):
    method: str
    name: str | None = None
    models: Texts | None = None  # Model names, or one of: all, each, best.
    settings: dict[str, Texts] = {}  # Several values make an arm for each.
    datasets: Texts | None = None
    seeds: Seeds | None = None
    traces_from: str | None = None

    @property
    def label(self) -> str:
        return self.name or self.method


_NameOrEntry = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)


class Design(Section):
    name: str | None = None
    datasets: Annotated[list[Annotated[DatasetEntry, _NameOrEntry]], _OneOrMore] = Field(
        min_length=1
    )
    arms: list[Arm] = Field(min_length=1)
    models: Texts = []
    settings: dict[str, str] = {}  # For every arm whose method has them.
    seeds: Seeds = [0]
    limit: int | None = Field(None, ge=1)
    device: str | None = Field(None, pattern=f"^({DEVICE.pattern})$")
    dtype: Literal["float32", "bfloat16", "float16", "int8"] | None = None
    priority: int = Field(0, ge=-1000, le=1000)

    @classmethod
    def of(cls, document: Document) -> Self:
        try:
            return cls.model_validate(document.content)
        except ValidationError as error:
            fault = error.errors()[0]
            place, cause = fault["loc"], fault["msg"]
            key = next((part for part in reversed(place) if isinstance(part, str)), "")
            if fault["type"] == "unknown_key":
                place += (fault["ctx"]["key"],)
            elif fault["type"] == "missing":
                cause = f"add the key {key!r}"
            elif fault["type"] in ("model_type", "dict_type"):
                cause = f"{key}: expected lines of `key: value` here"
            else:
                cause = f"{key}: {cause}"
            raise document.fault(place, cause) from error
