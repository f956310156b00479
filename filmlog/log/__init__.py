"""Events, the rules between them, and the file that holds them."""

from filmlog.log.disk import StrPath
from filmlog.log.events import USER, YOU, Event
from filmlog.log.log import Log, create, snapshot

__all__ = ["USER", "YOU", "Event", "Log", "StrPath", "create", "snapshot"]
