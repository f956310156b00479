"""Making many objects at once, without the garbage collector searching them again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 20_000


@contextmanager
def in_bulk() -> Iterator[None]:
    """Events and states hold no cycles, and looking for some doubles the time to make them."""
    collecting = gc.isenabled()
    try:
        gc.disable()
        yield
        if gc.get_count()[0] > _MANY:
            # Straight to the oldest generation, which spares three searches on the way there.
            gc.freeze()
            gc.unfreeze()
    finally:
        if collecting:
            gc.enable()
