"""The report: what it holds, what it leaves out, and how large it is."""

import json
import re

import polars as pl
import pytest

import filmlog as fl
from filmlog.shipped import DATA
from filmlog.views.reports.pieces import Pieces
from filmlog.views.reports.without_prompts import WithoutPrompts
from tests.agents.support import GPT, Model, gpt, recorded
from tests.hostile import MARKUP

pytestmark = pytest.mark.filterwarnings("ignore::filmlog.FilmlogWarning")


def joined(stretches, pieces):
    ends = ((each, each) if isinstance(each, int) else each for each in stretches)
    return "".join(pieces[n] for first, last in ends for n in range(first, last + 1))


@pytest.fixture
def report(tmp_path):
    """Writes a report, and returns its data. `text` is all that its page could show."""

    def report(source, **options):
        path = fl.report(source, tmp_path / f"{len(list(tmp_path.iterdir()))}.html", **options)
        page = path.read_text("utf-8")
        data = json.loads(re.search('id="data">(.*?)</script>', page, re.S)[1])
        return data | {"text": page + "".join(data["pieces"]), "size": path.stat().st_size}

    return report


def test_texts_that_are_alike_share_their_pieces_and_come_back_whole():
    pieces = Pieces()
    texts = [f"Step {n}. " + "".join(f"Rule {k} holds. " for k in range(2000)) for n in (9, 1000)]
    texts += ["", "\n\n", "x" * 2500, MARKUP]
    stored = [pieces.add(text) for text in texts]
    assert [joined(each, list(pieces.numbers)) for each in stored] == texts
    assert sum(map(len, pieces.numbers)) < 0.7 * sum(map(len, texts))


def test_a_long_conversations_prompt_is_kept_once(report):
    prompt = "".join(f"Rule {k} holds. " for k in range(6000))

    def program(url):
        client, said = gpt(url), []
        for step in range(12):
            said.append({"role": "user", "content": f"Go on from {step}."})
            messages = [{"role": "system", "content": f"Step {step}. {prompt}"}, *said]
            reply = client.chat.completions.create(model=GPT, messages=messages)
            said.append({"role": "assistant", "content": reply.choices[0].message.content})

    with Model() as model:
        data = report(recorded(program, model))
    assert f"Step 11. {prompt}" in [joined(text, data["pieces"]) for _, text in data["parts"]]
    assert data["size"] < 6 * len(prompt)


def test_a_comparisons_report_has_each_side_lead_to_its_run(report):
    data = report(fl.compare(fl.example()[:20], fl.example("the-delivery")[:20]))
    [both] = data["comparisons"]
    screen = joined(both["screen"], data["pieces"])
    links = re.findall(r'data-event="(\w+)"(?: data-part="([^"]*)")? data-side="(\w)"', screen)
    assert len(links) > 4
    for id, part, side in links:
        key = json.dumps([id, part or None], separators=(",", ":"))
        assert key in data["runs"][both["sides"][side]]["panels"]


def test_a_studys_report_sets_the_arms_of_each_brief_side_by_side(report):
    rows = fl.runs(DATA / "critics")
    rows = rows.filter(
        pl.col("brief").is_in(rows["brief"].unique(maintain_order=True)[:2].implode())
    )
    data = report(rows.select("run", "brief", "crew", "repeat", "grade", "path"))
    assert [run["name"] for run in data["runs"]] == rows["run"].to_list()
    groups = [rows[list(each["sides"].values())] for each in data["comparisons"]]
    assert [(each["brief"].n_unique(), each["crew"].n_unique()) for each in groups] == [(1, 2)] * 2
    assert (
        joined(data["study"]["charts"]['["grade","crew"]'], data["pieces"]).count("data-row") == 4
    )


def test_a_study_past_the_limit_is_refused_before_a_run_is_read(tmp_path):
    rows = pl.DataFrame({"run": map(str, range(101))}).with_columns(path="run")
    with pytest.raises(fl.FilmlogError, match="at most 100 runs"):
        fl.report(rows, tmp_path / "study.html")


def phrases(text):
    """Runs of five plain words, which no escaping changes."""
    return set(re.findall(r"(?:[a-z]+ ){4}[a-z]+", text))


def test_without_prompts_no_skill_or_task_of_a_film_is_in_the_file(report):
    film = fl.example()[:40]
    crew = fl.crew()
    other = fl.Council(
        fl.fork(film, 40), crew=crew.with_skill("story", "story@v9", "Write it as a secret.")
    )
    other.step()
    wakes = [event.payload for event in film if event.type == "dept.woke"]
    said = " ".join(json.dumps(e.payload.reply) for e in film if e.type == "activity.completed")
    texts = [wake.given(name) for wake in wakes for name in ("skill", "task", "reply_schema")]
    secrets = {phrase for text in texts for phrase in phrases(text) if phrase not in said}
    secrets.add("Write it as a secret")
    both = fl.compare(film, other.log)
    shown, hidden = report(both)["text"], report(both, prompts=False)["text"]
    assert {phrase for phrase in secrets if phrase in shown} == secrets
    assert {phrase for phrase in secrets if phrase in hidden} == set()
    assert ["leaves the prompts out" in text for text in (shown, hidden)] == [False, True]
    assert ("skill story" in hidden, film[0].payload.brief in hidden) == (True, True)


@pytest.mark.parametrize("name", ["the-runway", "laundrette"])
def test_without_prompts_a_films_screens_are_as_they_were(name):
    film = fl.example(name)
    hidden = WithoutPrompts().of(film).log
    for screen, at in (
        ("call_sheet", 40),
        ("call_sheet", None),
        ("dailies", None),
        ("board", None),
    ):
        ours, theirs = (fl.inspector(log, at, screen).screens.view for log in (film, hidden))
        assert ours == theirs


def test_without_prompts_an_imported_runs_messages_are_left_out(report):
    trace = fl.load(DATA / "traces/location-scout.jsonl")
    parts = fl.bundle(trace, fl.calls(trace)["event"][0]).filter(pl.col("name") != "tools")
    secrets = {phrase for text in parts["text"] for phrase in phrases(text)}
    assert all(phrase in report(trace)["text"] for phrase in list(secrets)[:1])
    hidden = report(trace, prompts=False)["text"]
    assert (len(secrets) > 0, [phrase for phrase in secrets if phrase in hidden]) == (True, [])


def riddler(url, task, prompt):
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": f"Do {task}"}]
    return gpt(url).chat.completions.create(model=GPT, messages=messages).choices[0].message.content


SECRETS = {"task": ["zebra", "quagga"], "prompt": ["Whisper like an okapi.", "Roar as a tapir."]}
WORDS = ["zebra", "quagga", "okapi", "tapir", "Whisper", "Roar"]


def test_without_prompts_a_swept_task_or_prompt_is_in_no_name_chart_or_reply(report, tmp_path):
    with Model() as model:  # It quotes the task in its reply.
        options = {"base_url": model.url, "folder": tmp_path / "runs", "progress": False}
        rows = fl.sweep(riddler, vary=SECRETS, workers=1, **options)
    rows = rows.drop("calls", "input_tokens", "output_tokens", "new_usd")  # Each is a chart more.
    shown, hidden = report(rows), report(rows, prompts=False)
    assert [word for word in WORDS if word in shown["text"]] == WORDS
    assert [word for word in WORDS if word in hidden["text"]] == []
    assert [len(data["comparisons"]) for data in (shown, hidden)] == [2, 2]
    table = joined(hidden["study"]["tables"][""][0], hidden["pieces"])
    assert set(re.findall(r">\[prompt (\d+)", table)) == {"1", "2"}
    assert "film" not in joined(shown["study"]["tables"][""][0], shown["pieces"])
    assert not any(
        "film" in joined(svg, shown["pieces"]) for svg in shown["study"]["charts"].values()
    )


def test_an_attributions_report_holds_its_redraws_with_or_without_prompts(report, tmp_path):
    settings = {name: values[0] for name, values in SECRETS.items()}
    with Model() as model:
        agent = recorded(riddler, model, settings=settings)
        rows = fl.attribute(agent, len, repeats=2, folder=tmp_path / "runs", progress=False)
    for prompts in (True, False):
        data = report(rows, prompts=prompts)
        [redraws] = data["study"]["redraws"]
        assert joined(redraws, data["pieces"]).count("You said") == 3
        assert [word in data["text"] for word in ("zebra", "okapi", "Whisper")] == [prompts] * 3
