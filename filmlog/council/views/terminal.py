"""Driving a council from a terminal."""

from filmlog.council.council import Council
from filmlog.council.follow import default_answer
from filmlog.council.status import Status
from filmlog.errors import FilmlogError
from filmlog.log import events as ev
from filmlog.projections.state import project
from filmlog.projections.summary import part_text, summary
from filmlog.words import clip


def prompt(question: str) -> str | None:
    """None if there is nobody to ask."""
    try:
        return input(f"{question}: ").strip()
    except EOFError:
        print()
        return None


def drive(council: Council, answers: list[str], yes: bool, recover: str | None) -> Status:
    """Run until the film wraps, or needs something that neither the options nor you give."""
    log = council.log
    answers = list(answers)
    for failure in list(project(log).failures) if recover else ():
        (council.retry if recover == "retry" else council.skip)(failure)
    printed = len(log)

    def tell() -> None:
        nonlocal printed
        for event in log.since(printed):
            printed += 1
            if event.type not in ("dept.woke", "activity.completed"):
                who = clip(event.actor.department, 12)
                print(f"{printed:>4} {who:<9} {summary(event, 110)}", flush=True)

    for note in council.status.notes:
        print(note)
    while True:
        status = council.run(tell)
        tell()
        ask = project(log).asks.get(status.event or "")
        if ask and (answers or yes):
            council.answer(ask.id, answers.pop(0) if answers else default_answer(ask))
        elif not (ask and _ask(council, ask)):
            print(f"\n{status}")
            if answers:
                print(f"No ask came for these answers: {clip(', '.join(answers))}")
            if status.state != "wrapped":
                options = {"waiting": "--answer", "failed": "--recover retry or skip"}
                remedy = options.get(status.state, "a higher --budget")
                print(f"To go on, run this again with {remedy}.")
            return status


def _ask(council: Council, ask: ev.AskOpened) -> bool:
    """Whether you answered."""
    proposals = project(council.log).proposals
    print(f"\n{clip(ask.payload.question, 600)}")
    for option in ask.payload.options:
        proposal = proposals.get((ask.target or "", option.key))
        about = [part_text(part) for part in proposal.payload.parts] if proposal else []
        print("  " + clip(" · ".join([f"{option.key}: {option.label}", *about]), 600))
    while (answer := prompt(f"Your answer [{clip(default_answer(ask))}]")) is not None:
        try:
            council.answer(ask.id, answer or default_answer(ask))
        except FilmlogError as error:
            print(clip(str(error)))
        else:
            return True
    return False
