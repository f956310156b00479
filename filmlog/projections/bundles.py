"""A wake's whole bundle. A conversation's wakes hold only what is new, and refer to the rest."""

from filmlog.log import Log, events as ev
from filmlog.log.payloads import BundlePart


def whole_bundle(log: Log, wake: ev.DeptWoke) -> list[BundlePart]:
    """All the parts that were sent, with those that the wake takes from an earlier one."""
    chain = [wake]
    while earlier := continued_wake(log, chain[-1]):
        chain.append(earlier)
    parts: list[BundlePart] = []
    for link in reversed(chain):
        del parts[link.payload.kept or 0 :]
        for edit in link.payload.edits or ():
            match edit:
                case [int(n), int(start), int(end), str(new)] if 0 <= n < len(parts):
                    text = parts[n].text[:start] + new + parts[n].text[end:]
                    parts[n] = parts[n].model_copy(update={"text": text})
        parts += link.payload.bundle
    return parts


def continued_wake(log: Log, wake: ev.DeptWoke) -> ev.DeptWoke | None:
    """The earlier wake whose parts this one begins with, if there is one."""
    position = log.find(wake.payload.continues)
    if position is None or position >= log.position(wake.id):
        return None
    earlier = log[position]
    return earlier if isinstance(earlier, ev.DeptWoke) else None
