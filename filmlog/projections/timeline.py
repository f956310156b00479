"""The one cache. It reads each event of a log once, and can then answer for any moment."""

from bisect import bisect_right
from collections.abc import Hashable
from typing import Any, NamedTuple, Self

from filmlog.log import Event, Log, snapshot


class Window(NamedTuple):
    """A stretch of a list, and the length of the whole list."""

    items: list[Any]
    total: int


class Timeline:
    """Subclasses define `apply`, which is given each event once and may `remember` values by key.

    The timeline keeps when each value was set. So `at(n, key)` gives the value that a key
    had after n events by a binary search, however far the timeline has read since.
    """

    def __init__(self) -> None:
        self.n = 0  # The events read so far, including one that is being applied.
        self._times: dict[Hashable, list[int]] = {}
        self._values: dict[Hashable, list[Any]] = {}

    @classmethod
    def of(cls, log: Log) -> Self:
        """The log's cached timeline, brought up to date. A log and its slices share one."""
        log = snapshot(log)
        with log.lock:
            # It is out of the cache while it reads, so an error can't leave it there half updated.
            timeline: Self = log.cache.pop(cls, None) or cls()
            log.cache[cls] = timeline.catch_up(log)
            return timeline

    def catch_up(self, log: Log) -> Self:
        """Read the events that are new."""
        with log.lock:
            if self.n < len(log):
                self.extend(log.since(self.n))
        return self

    def extend(self, events: list[Event]) -> None:
        for event in events:
            self.n += 1
            self.apply(event)

    def apply(self, event: Event) -> None:
        raise NotImplementedError

    def remember(self, key: Hashable, value: Any) -> None:
        """Note that the key has this value from the current event on."""
        self._values.setdefault(key, []).append(value)
        self._times.setdefault(key, []).append(self.n)

    def at(self, n: int, key: Hashable, default: Any = None) -> Any:
        """The value that a key had after n events."""
        count = bisect_right(self._times.get(key, ()), n)
        return self._values[key][count - 1] if count else default

    def all_at(self, n: int) -> dict[Any, Any]:
        """`at` for each key that had a value after n events, in the order of their first values."""
        return {key: self.at(n, key) for key, times in list(self._times.items()) if times[0] <= n}

    def window(self, n: int, key: Hashable, limit: int, skip: int = 0) -> Window:
        """A key's last `limit` values in the first n events, not counting the very last `skip`."""
        total = bisect_right(self._times.get(key, ()), n)
        stop = max(0, total - skip)
        return Window(self._values.get(key, [])[max(0, stop - limit) : stop], total)
