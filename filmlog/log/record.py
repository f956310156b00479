"""What events are made of: records and JSON values that can't be changed, at any depth."""

import json
import math
from typing import Annotated, Any, Generic, NoReturn, TypeVar
from weakref import WeakValueDictionary

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from filmlog.log.limits import COUNT


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("An event can't be changed. Append a new one, or change its plain() copy.")


class FrozenDict(dict[str, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class FrozenList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)


def freeze(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return FrozenDict({key: freeze(item) for key, item in value.items()})
    if kind is list:
        return FrozenList(map(freeze, value))
    if kind is float and not math.isfinite(value):
        raise ValueError("NaN and infinity aren't JSON")
    return value


Json = Annotated[Any, AfterValidator(freeze)]
Count = Annotated[int, Field(ge=0, le=COUNT)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


T = TypeVar("T")


class OptionalKey(Generic[T]):
    """Declares a payload key that filmlog uses, but that the format doesn't restrict.

    Another program's log may hold anything under such a key, and must still open. So the value is
    never validated. It reads as None if it is missing, or has none of the given types.
    """

    def __init__(self, *types: type[T]) -> None:
        self._types = types

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, record: "Record | None", _: type) -> T | None:
        value = record.get(self._name) if record is not None else None
        return value if isinstance(value, self._types) else None


class Record(BaseModel):
    """A frozen object that keeps unknown keys. Read it by attribute or by key."""

    model_config = ConfigDict(
        frozen=True, strict=True, extra="allow", defer_build=True, ignored_types=(OptionalKey,)
    )
    __pydantic_extra__: dict[str, Json]  # Pydantic's way to give unknown keys a type.

    def __getitem__(self, key: str) -> Any:
        return self.__dict__[key] if key in self.__dict__ else self.__pydantic_extra__[key]

    def __contains__(self, key: str) -> bool:
        return key in self.model_fields_set

    def get(self, key: str, default: Any = None) -> Any:
        return self.__dict__.get(key, self.__pydantic_extra__.get(key, default))

    def plain(self) -> dict[str, Any]:
        """A copy in plain dicts and lists, with the keys that the log holds."""
        return self.model_dump(mode="json", exclude_unset=True)


_IN_MEMORY: WeakValueDictionary[tuple[Any, ...], Record] = WeakValueDictionary()


def _first_copy(record: Record) -> Record:
    if record.model_extra:
        return record
    key = (type(record), frozenset(record.model_fields_set), *vars(record).values())
    return _IN_MEMORY.setdefault(key, record)


# For a record of texts that a log repeats again and again. Equal ones are kept as one object.
Shared = Annotated[T, AfterValidator(_first_copy)]


def as_text(value: Any) -> str:
    """A text as it is, and any other value as JSON. Logs and judges' prompts hold the result."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
