"""The console: an inspector with the controls of a council."""

from itertools import count
from threading import Thread

from filmlog.council.council import Council
from filmlog.council.status import Status
from filmlog.council.steps import Settings
from filmlog.errors import FilmlogError
from filmlog.log import events as ev
from filmlog.players import rehearsal
from filmlog.projections.summary import task
from filmlog.views.html import render
from filmlog.views.inspector import Inspector, Message
from filmlog.views.scene import Scene

_DRIVES = ("step", "round", "run")
_UNBLOCKS = ("answer", "retry", "skip", "budget")  # After these, a run that they held up goes on.
_ACTS = (
    *("answer", "keep_guess", "change_guess", "try_offer", "dismiss_offer"),
    *("reject_take", "skip_item", "retry", "skip"),
)


class Console(Inspector):
    """`council` and `film` are the ones in use now: forking moves both to the fork."""

    def __init__(self, council: Council) -> None:
        if not isinstance(council, Council):
            raise FilmlogError("A console drives a council. Give it fl.Council(log).")
        self.council, self.busy = council, False
        self._status: tuple[int, Status] = len(council.log), council.status
        self._mode, self._stopping, self._worker = "step", False, Thread()
        super().__init__(council.log, follow=True)

    def wait(self) -> None:
        """Block until the council has stopped."""
        if self._worker.is_alive():
            self._worker.join()

    def close(self) -> None:
        if hasattr(self, "council"):
            self.council.stop()
        super().close()

    def _handle(self, message: Message) -> None:
        act, value = message.get("act"), message.get("value", "")
        if act is None:
            return super()._handle(message)
        if act == "stop":
            self._stopping = True
            return self.council.stop()
        if self.busy:
            raise FilmlogError("The council is at work. Stop it first.")
        if act == "fork":
            return self._fork()
        if self.position < self.slider.max:
            raise FilmlogError("The past can't be changed. Fork from here instead.")
        held_up = self._status[1].state in ("waiting", "failed", "over_budget")
        if act == "open":
            self.council.open(value)
        elif act == "budget":
            self.council.budget_usd = _dollars(value)
        elif act in _ACTS:
            getattr(self.council, act)(*filter(None, (message["id"], value)))
        if act in _DRIVES or (act in _UNBLOCKS and held_up and self._mode == "run"):
            self._start(act if act in _DRIVES else "run")
        return self.refresh()

    def _start(self, mode: str) -> None:
        self.busy, self._mode, self._stopping = True, mode, False
        self._worker = Thread(target=self._work, name="filmlog-council", daemon=True)
        self._worker.start()

    def _work(self) -> None:
        shown, self.council.progress = self.council.progress, False
        try:
            status = getattr(self.council, self._mode)()
            self._status = len(self.film), status
        except Exception as error:
            self._message = str(error) if isinstance(error, FilmlogError) else repr(error)
        finally:
            self.council.progress, self.busy = shown, False
            self.refresh()

    def _fork(self) -> None:
        n, path = self.position, self.film.path
        if path:
            names = (path.with_name(f"{path.stem}-fork-{i}.jsonl") for i in count(1))
            path = next(name for name in names if not name.exists())
        with self._drawing:
            self.council = self.council.fork(n, path)
            self.film, self._look.selected = self.council.log, None
            self._status = len(self.film), self.council.status
            self.screens.strip = self._strip()
            self.slider.max = self.position = len(self.film)

    def _desk(self, scene: Scene) -> str:
        past = self.position < self.slider.max
        self._look.controls = "off" if past or self.busy else "on"
        if self.busy:
            wake = scene.now if isinstance(scene.now, ev.DeptWoke) else None
            doing = f"{wake.actor.department} wakes to {task(wake)}…" if wake else ""
            state, reason = (
                ("stopping", "After this call.") if self._stopping else ("running", doing)
            )
        else:
            if self._status[0] != len(self.film):
                self._status = len(self.film), self.council.status
            state, reason = self._status[1].state, self._status[1].reason
        brief = rehearsal.script()["brief"] if self.council.scripted else ""
        facts = {"state": state, "reason": reason, "brief": brief, "message": self._message}
        return render("desk", s=scene, past=past, busy=self.busy, **facts)


def _dollars(text: str) -> float | None:
    try:
        return Settings(budget_usd=float(text.strip("$ "))).budget_usd
    except ValueError:
        raise FilmlogError(f"{text!r} isn't an amount. Give dollars, as 2.50.") from None


def console(council: Council) -> Console:
    """Drive a council from the screens. It works in the background, and the slider stays free."""
    return Console(council)
