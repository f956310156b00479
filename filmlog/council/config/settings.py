"""How a film is run, as its log records it."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field, JsonValue, ValidationError

from filmlog.calls.players.keys import blanked
from filmlog.errors import FilmlogError


class Settings(BaseModel, frozen=True):
    """The models and limits. They are written to the log, so they never hold an API key."""

    model: str = "rehearsal"
    models: dict[str, str] = {}
    renderer: str = "storyboard"
    base_url: str | None = None
    price_as: str | None = None
    sampling: dict[str, JsonValue] = {}
    round_cap: int = Field(default=3, ge=1, le=1000)
    attempts: int = Field(default=3, ge=1, le=100)
    budget_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    def changed(self, changes: dict[str, Any]) -> "Settings":
        if isinstance(sampling := changes.get("sampling"), Mapping) and "extra_headers" in sampling:
            raise FilmlogError(
                "`sampling` is written to the log, so it can't hold headers, which may carry keys. "
                "Set them on a pydantic-ai model, and give that as `model`."
            )
        try:
            return Settings.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            first = error.errors()[0]
            name = first["loc"][0]
            given = blanked(first["input"])
            raise FilmlogError(f"The setting {name} can't be {given!r}: {first['msg']}.") from None

    def model_for(self, department: str, role: str) -> str:
        if role == "renderer":
            return self.renderer
        return self.models.get(f"{department}/{role}", self.models.get(department, self.model))

    @property
    def players(self) -> list[str]:
        """The names of all the models, and of the renderer."""
        return list(dict.fromkeys([self.model, *self.models.values(), self.renderer]))


def check_setting(name: str, value: Any) -> None:
    Settings().changed({name: value})
