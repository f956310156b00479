"""What events are made of: records and JSON values that nothing can change, however deep."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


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
Count = Annotated[int, Field(ge=0, le=10**12)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


# Pydantic gives each record its own set of the keys that it has. Sharing equal sets saves a third
# of a log's memory, and most of the garbage collector's time.
_shared: Callable[[frozenset[str]], set[str]] = lru_cache(1024)(set)
_set_keys = vars(BaseModel)["__pydantic_fields_set__"].__set__


class Record(BaseModel):
    """A frozen object that keeps unknown keys. Read it by attribute or by key."""

    model_config = ConfigDict(frozen=True, strict=True, extra="allow", defer_build=True)
    if TYPE_CHECKING:
        __pydantic_extra__: dict[str, Json] = Field(init=False)
    else:  # A default would hide pydantic's slot, and make every record larger and slower.
        __pydantic_extra__: dict[str, Json]

    def model_post_init(self, _: object, /) -> None:
        _set_keys(self, _shared(frozenset(self.__pydantic_fields_set__)))

    def __getitem__(self, key: str) -> Any:
        return self.__dict__[key] if key in self.__dict__ else self.__pydantic_extra__[key]

    def __contains__(self, key: str) -> bool:
        return key in self.model_fields_set

    def get(self, key: str, default: Any = None) -> Any:
        return self.__dict__.get(key, self.__pydantic_extra__.get(key, default))

    def plain(self) -> dict[str, Any]:
        """A copy in plain dicts and lists, with the keys that the log holds."""
        return self.model_dump(mode="json", exclude_unset=True)
