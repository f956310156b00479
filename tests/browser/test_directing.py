"""Directing a film or an agent from the console, in JupyterLab."""

import threading

from playwright.sync_api import expect

import filmlog as fl
from filmlog.log import USER
from tests.agents.support import Model
from tests.browser.lab import command, drag, press, run_all, wait_until
from tests.servers import Server


def test_the_console_plays_a_film_and_forks_it(cell):
    shell = cell("fl.console(fl.Council(fl.create('played.jsonl')))")
    page = shell.page
    press(shell, "Start the film")
    press(shell, "Run")
    press(shell, "Choose B")
    expect(shell.get_by_role("status")).to_contain_text("wrapped")
    shell.get_by_role("tab", name="Render sheet").click()
    shell.get_by_label("what is wrong with it").first.fill("Too far away.")
    page.keyboard.press("Enter")
    expect(shell.locator(".screen")).to_contain_text("Rejected take 1: Too far away.")
    press(shell, "Run")
    expect(shell.get_by_label("shot-1, take 2")).to_be_visible()
    expect(shell.get_by_role("status")).to_contain_text("wrapped")
    drag(page, shell.locator(".noUi-target"), 0.3)
    press(shell, "Fork from here")
    expect(shell.locator(".films")).to_contain_text("kept in played-fork-1.jsonl")
    press(shell, "Run")
    expect(shell.get_by_role("status")).to_contain_text("wrapped")


def test_the_console_recovers_from_a_failure(cell, lab):
    with Server() as server:
        server.fail("bad_key")
        council = f"fl.Council(fl.create('failed.jsonl'), 'one', base_url={server.base_url!r})"
        shell = cell(f"fl.console({council})")
        shell.get_by_label("Your brief").fill("a 10-second film in which a door opens")
        press(shell, "Start the film")
        press(shell, "Run")
        expect(shell.locator(".alert")).to_contain_text("refused")
        shell.get_by_label("another model's name").fill("two")
        press(shell, "Retry on another model")
        press(shell, "Choose A")
        expect(shell.get_by_role("status")).to_contain_text("wrapped")
    assert [request.body["model"] for request in server.requests[:3]] == ["one", "two", "one"]
    assert fl.failures(fl.load(lab.folder / "failed.jsonl")).is_empty()


def test_a_director_acts_from_the_panel_and_moves_between_forks(cell, lab):
    fl.example().save(path := lab.folder / "directed.jsonl")
    shell = cell("fl.console(fl.Council(fl.load('directed.jsonl', append=True)))")
    shell.locator(".screen [data-part=shot-2]").click()
    shell.get_by_label("what is wrong with shot-2").fill("Too still.")
    shell.get_by_role("button", name="Object").dblclick()
    shell.get_by_role("tab", name="Margins").click()
    shell.locator(".screen").get_by_text("Too still.").click()
    press(shell, "Withdraw this flag")
    shell.get_by_role("tab", name="Board").click()
    expect(shell.get_by_role("tab", name="Board")).to_have_attribute("aria-selected", "true")
    shell.locator(".screen [data-part=shot-2]").click()
    shell.get_by_text("Reword shot-2").click()
    shell.locator("[name='field description']").fill("A thimble rolls.")
    press(shell, "Save my version")
    expect(shell.locator(".screen")).to_contain_text("A thimble rolls.")
    acts = [event.type for event in fl.load(path).since(199) if event.type != "note.recorded"]
    assert acts == ["flag.raised", "flag.resolved", "artifact.committed"]

    shell.locator(".screen [data-part=beat-1]").click()
    shell.get_by_role("button", name="Draw this call again").dblclick()
    expect(shell.locator(".films")).to_contain_text("kept in directed-fork-1.jsonl")
    expect(shell.locator(".header")).to_contain_text("intervention")
    press(shell, "Compare")
    expect(shell.locator(".comparison")).to_contain_text("this run paid")
    press(shell, "1. directed")
    expect(shell.locator(".films")).to_contain_text("kept in directed.jsonl")
    assert len(list(lab.folder.glob("directed-fork-*"))) == 1


def test_every_console_sees_one_run_which_a_second_stop_or_an_interrupt_ends(cell, lab):
    with Server() as server:
        server.before_reply = lambda _: threading.Event().wait(600)
        council = f"fl.Council(fl.create('hung.jsonl'), 'one', base_url={server.base_url!r})"
        opening = f"council = {council}\ncouncil.open('a door opens', 10);"
        first = cell(opening, "fl.console(council)", "fl.console(council)")
        page = first.page
        second = page.locator(".fl-shell").last
        first.get_by_role("button", name="Run", exact=True).dblclick()
        expect(second.locator(".flights")).to_contain_text("story wakes to propose")
        press(second, "Stop")
        expect(first.get_by_role("status")).to_contain_text("Press Stop again")
        press(second, "Stop")
        expect(first.get_by_role("status")).to_contain_text("ready")
        press(first, "Run")
        expect(first.locator(".flights")).to_be_visible()
        command(page, "notebook:interrupt-kernel")
        expect(second.get_by_role("status")).to_contain_text("ready")
        expect(second.locator(".title")).to_contain_text("2 calls were cut off")
    assert fl.calls(fl.load(lab.folder / "hung.jsonl"))["failed"].to_list() == [True, True]


def test_a_click_is_not_lost_to_a_redraw_between_its_press_and_its_release(cell, lab):
    log = fl.fork(fl.example(), 20, lab.folder / "growing.jsonl")
    shell = cell("fl.inspector('growing.jsonl', follow=True)")
    tab = shell.get_by_role("tab", name="Ledger")
    tab.hover()
    pressed = tab.element_handle()
    shell.page.mouse.down()
    log.append("note.recorded", actor=USER, payload={"text": "Late news"})
    expect(shell.get_by_role("slider")).to_have_attribute("aria-valuenow", "22.0")
    shell.page.wait_for_timeout(300)  # The screens' change follows the slider's.
    shell.page.mouse.up()
    expect(tab).to_have_attribute("aria-selected", "true")
    expect(shell.locator(".current")).to_contain_text("Late news")
    assert pressed.evaluate("tab => tab.isConnected")


UNWATCHED = """
import pathlib
from filmlog.calls.views import console as consoles

consoles._MOST_UNANSWERED = 10**9  # So that only the browser's own word can stop the run.
if "council" not in globals():
    council = fl.Council(fl.fork(fl.example(), 10, "unwatched.jsonl"), "one", base_url={url!r})
    stop = council.stop
    council.stop = lambda now=False: (stop(now), pathlib.Path("stopped").touch())
fl.console(council)
"""


def test_reloading_the_page_or_closing_the_notebook_stops_the_run(run, lab):
    def reload():
        page.reload()
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.session")

    def close():
        page.evaluate("jupyterapp.shell.currentWidget.context.model.dirty = false")
        command(page, "application:close")

    may_reply, stopped = threading.Semaphore(0), lab.folder / "stopped"
    with Server() as server:
        server.before_reply = lambda _: may_reply.acquire(timeout=300)
        page, shell = run(UNWATCHED.format(url=server.base_url))
        for calls, leave in enumerate((reload, close), 1):
            if leave is close:
                run_all(page)
            press(shell, "Run")
            expect(shell.locator(".flights")).to_be_visible()
            command(page, "docmanager:save")
            assert not stopped.exists()
            leave()
            wait_until(page, stopped.exists)
            may_reply.release()
            wait_until(page, lambda: not (lab.folder / ".unwatched.jsonl.running").exists())
            stopped.unlink()
            assert len(server.requests) == calls


AGENT = """
import openai

def program(url):
    def ask(text):
        messages = [dict(role="user", content=text)]
        chat = openai.OpenAI(base_url=url, api_key="none").chat.completions
        return chat.create(model="gpt-4o-mini", messages=messages).choices[0].message.content

    return ask("Follow this: " + ask("Plan a route."))

fl.console(fl.Agent(fl.create(), program, base_url={url!r}))
"""


def test_an_agent_is_run_and_forked_from_its_console(cell):
    with Model() as model:
        shell = cell(AGENT.format(url=model.url))
        press(shell, "Run")
        expect(shell.get_by_role("status")).to_contain_text("wrapped")
        shell.locator("button.fall").first.click()
        shell.get_by_text("Edit its reply", exact=True).click()
        shell.get_by_label("the reply").fill("Go north.")
        press(shell, "Fork with this reply")
        expect(shell.get_by_role("status")).to_contain_text("Follow this: Go north.")
        press(shell, "Compare")
        expect(shell.locator(".comparison ins").first).to_contain_text("Go north.")
