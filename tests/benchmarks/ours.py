"""The questions, put to filmlog through its public functions."""

import gc
from functools import partial

import filmlog as fl
from tests.benchmarks import floors, workload as film
from tests.benchmarks.timing import REPEATS, Timer, set_aside

BLOCK = 500


def measure(n, folder):
    timer, rows, path = Timer(), set_aside(film.make_rows(n)), folder / "film.jsonl"
    warm_up(rows)
    ids = time_appends(timer, rows, path)
    read = partial(as_plain, {id: i for i, id in enumerate(ids)})

    for _ in range(REPEATS):
        log = None
        gc.collect()
        log, _ = timer.run("open", partial(open_log, path), film.fold({}, rows), read)
    for i, state in film.states_at(rows, film.moments(n)):
        timer.run("state_at", lambda n=i + 1: (log, fl.project(log[:n])), state, read)
    for i, state in film.states_at(rows, film.moments(n)):
        timer.run("tables_at", partial(board, log, i + 1), in_brief(state, ids), board_in_brief)

    timer.run("prepare", partial(fl.events, log), n, len)
    for i in film.chain_ends(n):
        chain = [ids[k] for k in film.walk(rows.__getitem__, i)]
        timer.run("why", partial(fl.why, log, ids[i], film.DEPTH), chain, lambda t: list(t["id"]))

    spent, half = film.ledger(rows), film.fold({}, rows[: n // 2 + 1])
    for repeat in range(REPEATS):
        timer.run("cost", partial(fl.ledger, log, by="department"), spent, in_millionths)
        timer.run("scan", lambda: fl.ledger(fl.scan(path), by="department"), spent, in_millionths)
        timer.run("fork", partial(fork, log, n // 2 + 1), half, read)
        on_disk = folder / f"fork-{repeat}.jsonl"
        timer.run("fork_on_disk", partial(fork, log, n // 2 + 1, on_disk), half, read)
    return timer.report()


def warm_up(rows):
    """Imports aren't timed for any subject, and filmlog's happen at first use."""
    log = fl.create()
    append(log, rows[:20], [])
    board(log, len(log))
    fl.why(log, log[-1].id)
    fl.ledger(log, by="department")


def time_appends(timer, rows, path):
    """A disk's speed drifts, so filmlog and a bare write of the same lines take short turns."""
    log, ids = fl.create(path), []
    for start in range(0, len(rows), BLOCK):
        timer.run("append", partial(append, log, rows[start : start + BLOCK], ids))
        lines = [line + b"\n" for line in log.lines()[start:]]
        timer.run("bare_append", partial(floors.write_synced, path.with_name("bare"), lines))
    return ids


def append(log, rows, ids):
    for row in rows:
        ids.append(log.append(**film.in_ids(row, ids)).id)


def open_log(path):
    log = fl.load(path)
    return log, fl.project(log)


def fork(log, at, path=None):
    branch = fl.fork(log, at, path)
    return branch, fl.project(branch)


def board(log, n):
    return fl.artifacts(log[:n]), fl.open_flags(log[:n])


# From filmlog's answers and the right ones to forms that compare.


def as_plain(positions, opened):
    _, state = opened
    return {
        "artifacts": {name: commit.payload.plain() for name, commit in state.artifacts.items()},
        "flags": {str(positions[id]): flag.target for id, flag in state.flags.items()},
    }


def in_brief(state, ids):
    return (
        {(name, made["version"], made["summary"]) for name, made in state["artifacts"].items()},
        {(ids[int(i)], target) for i, target in state["flags"].items()},
    )


def board_in_brief(tables):
    artifacts, flags = tables
    rows = artifacts["artifact", "version", "summary"].rows(), flags["event", "target"].rows()
    return tuple(map(set, rows))


def in_millionths(ledger):
    return {name: round(usd * 1e6) for name, usd in ledger["department", "usd"].rows()}
