"""Who plays each role. Only models that the user names are called, whatever a log says."""

from collections.abc import Mapping
from typing import Any

from filmlog.calls.players.identity import Identity
from filmlog.calls.players.keys import BLANK, blanked, public_url
from filmlog.calls.players.model import Model
from filmlog.calls.players.player import Player
from filmlog.calls.players.rehearsal import Rehearsal, knows
from filmlog.calls.players.renderers import Drawing
from filmlog.council.config.crew import Crew
from filmlog.council.config.settings import Settings
from filmlog.errors import FilmlogError
from filmlog.log.events import DeptWoke
from filmlog.prices import listed


class Cast:
    """The players that a council may call, by the names that the log knows them by."""

    def __init__(
        self,
        model: Any,
        base_url: str | None,
        api_key: str | None,
        price_as: str | None,
        timeout: float,
        sampling: Mapping[str, Any] | None,
    ) -> None:
        """`api_key` is for the host of `model`, and is sent to no other."""
        self._base_url, self._price_as, self._timeout = base_url, price_as, timeout
        self._keys = {_host(model, base_url): api_key}
        self._sampling = sampling
        self.players: dict[str, Player] = {p.name: p for p in (Drawing(), Rehearsal(price_as))}

    def hire(
        self, model: Any, models: Mapping[str, Any], renderer: Any, crew: Crew | None
    ) -> dict[str, Any]:
        """Add the players that the user named, and return the settings that record them."""
        address = None if self._base_url is None else public_url(self._base_url)
        if address and model is None:
            raise FilmlogError("A base_url needs a model. Name one that the server has.")
        in_crew = {
            f"{department}/{name}": role.model
            for department, name, role in (crew.roles() if crew else [])
            if role.model and department not in models
        }
        everyone = {} if model is None else {"*": model}
        names = self.add_all({**everyone, **in_crew, **models})
        named: dict[str, Any] = {}
        if model is not None:
            named = {"model": names.pop("*"), "base_url": address, "price_as": None}
        if model is not None or names:
            named["models"] = names
        if renderer is not None:
            named["renderer"] = self.add_renderer(renderer)
        if self._price_as:
            named["price_as"] = listed(self._price_as)
        return named

    def add(self, model: Any, base_url: str | None = None) -> str:
        """Add a model, given by name or as an object, and return its name."""
        if not isinstance(model, Player):
            if model == Rehearsal.name:
                return Rehearsal.name
            url = base_url or self._base_url
            key = self._keys.get(_host(model, url))
            model = Model(model, url, api_key=key, price_as=self._price_as, timeout=self._timeout)
        elif isinstance(model, Model):
            model = model.with_default_timeout(self._timeout)
        self.players[model.name] = model
        return str(model.name)

    def add_all(self, models: Mapping[str, Any]) -> dict[str, str]:
        """Add each role's model. A log knows a model only by name, so two can't share one."""
        names: dict[str, str] = {}
        first: dict[str, Any] = {}
        for who, model in models.items():
            name = names[who] = self.add(model)
            if first.setdefault(name, model) != model:
                raise FilmlogError(
                    f"Two different models are both called {name!r}. Give the same one for both "
                    "roles, or serve one under another name."
                )
        return names

    def add_renderer(self, renderer: Any) -> str:
        if not isinstance(renderer, Player) and not callable(renderer):
            raise FilmlogError(
                f"{renderer!r} is no renderer. Give fl.ImageModel(name), or a function from a "
                "shot to image bytes."
            )
        return self.add(renderer if isinstance(renderer, Player) else Drawing(renderer))

    def player(self, wake: DeptWoke, settings: Settings) -> Player:
        """The wake's model, if this council has it. If not, the one now set for its role."""
        usual = settings.model_for(wake.actor.department, wake.actor.role)
        names = [wake.actor.model, usual]
        if wake.actor.model == Rehearsal.name and not knows(wake.payload.given("brief")):
            names.reverse()  # The rehearsal could never answer this.
        for name in names:
            if name in self.players:
                return self.players[name]
        argument = "renderer" if wake.actor.role == "renderer" else "model"
        raise FilmlogError(
            f"This film's {wake.actor.department} {wake.actor.role} is played by {usual!r}, and "
            f"filmlog calls only what you name. Go on with fl.Council(log, {argument}=…), adding "
            "the base_url, models or crew that it was run with."
        )

    def identity(self, wake: DeptWoke) -> Identity:
        """Whose reply the wake wants. If that model wasn't given, only its name is known."""
        player = self.players.get(str(wake.actor.model))
        return player.identity if player else Identity(wake.actor.model)

    @property
    def models(self) -> list[Model]:
        """The players that are real language models."""
        return [player for player in self.players.values() if isinstance(player, Model)]

    def budget_warnings(self, settings: Settings) -> list[str]:
        """If there is a budget, a warning for each player whose calls have no price."""
        if settings.budget_usd is None:
            return []
        players = (self.players[name] for name in settings.players if name in self.players)
        problems = filter(None, (player.why_unpriced() for player in players))
        return [
            f"The budget will stop the run at a call with no price. {problem}"
            for problem in problems
        ]

    def with_keys(self, wake: DeptWoke) -> DeptWoke:
        """The wake, with the keys restored that the log blanked in its `sampling`."""
        if BLANK in str(wake.payload.sampling):
            if wake.payload.sampling != blanked(self._sampling):
                raise FilmlogError(
                    "This film's `sampling` holds a key, which is never written to the log. "
                    "Give the council the same `sampling` again."
                )
            payload = wake.payload.model_copy(update={"sampling": dict(self._sampling or {})})
            wake = wake.model_copy(update={"payload": payload})
        return wake


def _host(model: Any, base_url: str | None) -> str:
    return base_url or str(model).partition(":")[0]
