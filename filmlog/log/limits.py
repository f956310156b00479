"""How large input may be. Each limit is far above real use; `docs/performance.md` states them."""

LINE_BYTES = 32 * 2**20
REQUEST_BYTES = 16 * 2**20  # Of an agent. Escaped as JSON again, it still fits on a line.
IMPORT_BYTES = 2**30
COUNT = 10**12  # Of tokens, rounds, versions or takes.
NESTING = 200  # The limit of pydantic's JSON parser, which enforces it.


def size(n: int) -> str:
    return f"{n // 2**20:,} MiB"
