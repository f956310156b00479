import csv
import errno
import os
import shutil
import sys
from io import BytesIO
from unicodedata import normalize

import av
import pytest
from markdown_it import MarkdownIt
from PIL import ExifTags, Image, ImageChops, ImageStat
from playwright.sync_api import sync_playwright
from screenplain.parsers import fountain
from screenplain.types import Action, Section

import filmlog as fl
from filmlog.council.handover.animatic import RATE, slate
from filmlog.log.disk import write_whole
from filmlog.log.payloads import SECTIONS
from filmlog.projections.running_order import running_order
from filmlog.shipped import DATA
from tests.servers import picture

STORY = {"department": "story", "role": "maker"}


@pytest.fixture(scope="module")
def fitting():
    return fl.example("the-fitting")


@pytest.fixture(scope="module")
def files(fitting, tmp_path_factory):
    return fl.hand_over(fitting, tmp_path_factory.mktemp("fitting"))


def holding(**artifacts):
    log = fl.create()
    for name, parts in artifacts.items():
        payload = {"version": 1, "summary": "", "parts": parts}
        log.append("artifact.committed", actor=STORY, target=name, payload=payload)
    return log


def take(log, item, digest):
    payload = {"item": item, "take": 1, "sha256": digest, "media_type": "image/png"}
    return log.append("asset.rendered", actor=STORY, payload=payload)


def screenplay(path):
    with path.open(encoding="utf-8") as file:
        return fountain.parse(file)


def actions(play):
    return [str(line) for block in play if isinstance(block, Action) for line in block.lines]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def paragraphs(path):
    """The text of each heading, paragraph and list item. None may hold any markup."""
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(path.read_text("utf-8"))
    blocks = {token.type.removesuffix("_open").removesuffix("_close") for token in tokens}
    assert blocks <= {"heading", "paragraph", "bullet_list", "list_item", "inline"}
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    return ["".join(child.content for child in children) for children in inline]


def frames(path):
    with av.open(path) as video:
        return [frame.to_image() for frame in video.decode(video=0)]


def likest(frame, pictures):
    """The name of the picture that a frame is nearest to."""

    def distance(name):
        return sum(ImageStat.Stat(ImageChops.difference(frame, pictures[name])).sum2)

    return min(pictures, key=distance)


def test_the_script_reads_back_as_fountain(fitting, files):
    play, beats = screenplay(files["script"]), fl.project(fitting).artifacts["script"].payload.parts
    assert play.title_page["Title"] == ["The fitting"]
    assert "scripted" in play.title_page["Notes"][0]
    assert [str(block.text) for block in play if isinstance(block, Section)] == [
        b.id for b in beats
    ]
    assert actions(play) == [beat["action"] for beat in beats]


def test_no_line_of_the_script_turns_into_fountains_markup(tmp_path):
    lines = ["INT. LANE", "NOOR", "CUT TO:", "===", "# x", "> y <", "!", "*a* /* b */", "a_b", "नूर"]
    beats = [{"id": "#\n\n1", "action": "\n\n".join(lines), "note": "[[kept]]", "none": None}]
    play = screenplay(fl.hand_over(holding(script=beats), tmp_path)["script"])
    assert [type(block) for block in play] == [Section, Action, Action]
    assert actions(play) == [*lines, "[ [kept]]"]


def test_the_shot_list_gives_each_shot_with_the_event_that_last_changed_it(fitting, files):
    found, shots = rows(files["shot_list"]), fl.project(fitting).artifacts["shot_list"]
    blame = fl.blame(fitting, "shot_list").select("part", "event").rows()
    assert [(row["shot"], row["event"]) for row in found] == blame
    for row, shot in zip(found, shots.payload.parts, strict=True):
        fields = {name: str(value) for name, value in shot.plain().items() if name != "id"}
        assert row.items() >= fields.items()


def test_no_cell_becomes_a_formula(tmp_path):
    risky = ["=1+1", "+1", "-1", "@SUM(A1)", "\t1", "\r1", "  =1+1", "\uff1d1"]
    shots = [{"id": text, "=field": text, "event": 'a,"b"\nc', "seconds": -1} for text in risky]
    found = rows(fl.hand_over(holding(shot_list=shots), tmp_path)["shot_list"])
    assert [(row["shot"], row["'=field"]) for row in found] == [(f"'{t}",) * 2 for t in risky]
    assert (found[0]["event (field)"], found[0]["seconds"]) == ('a,"b"\nc', "-1")


def test_the_dailies_hold_every_line_and_say_that_they_are_scripted(fitting, files):
    said = paragraphs(files["dailies"])
    lines = [f"{text} ({id})" for text, id in fl.dailies(fitting).select("text", "event").rows()]
    assert [text for text in said if text.endswith(")")] == lines
    assert [text for text in said if text in SECTIONS.values()] == [*SECTIONS.values()] * 3
    assert said[1].startswith("This film is scripted")


def test_a_film_of_reused_rehearsal_replies_is_still_scripted(fitting, tmp_path):
    fl.Council(log := fl.fork(fitting, 1), reuse=fitting).run()
    assert "scripted" in fl.hand_over(log, tmp_path)["dailies"].read_text("utf-8")


def test_text_in_the_dailies_stays_text(tmp_path):
    texts = ["<b>a</b> &amp;", "![a](b.png) [c](d)", "# a", "1. a", "- a", "---", "> a", "```"]
    texts += ["*a* __b__ ~~c~~ `d` \\e", "a | b $c$ www.a.b"]
    log, lines = fl.create(), [{"text": text} for text in texts]
    for lead in texts:
        payload = dict.fromkeys(SECTIONS, ()) | {"lead": f"\n\n    {lead}", "changed": lines}
        log.append("dailies.recorded", actor=STORY, payload=payload)
    said = paragraphs(fl.hand_over(log, tmp_path)["dailies"])
    assert [said.count(text) for text in texts] == [len(texts) + 1] * len(texts)
    assert "scripted" not in " ".join(said)


def test_the_animatic_is_the_accepted_takes_cut_to_time(fitting, files):
    takes = {
        (e.payload.item, e.payload.take): Image.open(BytesIO(fitting.assets.get(e.payload.sha256)))
        for e in fitting
        if e.type == "asset.rendered"
    }
    pictures = {name: image.convert("RGB") for name, image in takes.items()}
    shown, start = frames(files["animatic"]), 0
    for clip in fl.project(fitting).artifacts["cut"].payload.parts:
        end, wanted = start + round(clip["seconds"] * RATE), 1 + (clip["shot"] == "shot-4")
        assert {likest(shown[n], pictures) for n in (start, end - 1)} == {(clip["shot"], wanted)}
        start = end
    assert len(shown) == start == 10 * RATE


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_the_animatic_has_the_same_bytes_however_many_cores_are_free(fitting, tmp_path):
    log = holding(render_sheet=[{"id": "a", "seconds": 0.5}])
    take(log, "a", log.assets.add(next(iter(fitting.assets.named_by(fitting).values()))))
    on_all = fl.hand_over(log, tmp_path / "all")["animatic"].read_bytes()
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert fl.hand_over(log, tmp_path / "one")["animatic"].read_bytes() == on_all
    finally:
        os.sched_setaffinity(0, cores)


def test_a_take_that_is_not_there_shows_why(tmp_path):
    log = holding(render_sheet=[{"id": name, "seconds": 0.01} for name in "abcde"])
    take(log, "a", log.assets.add(picture("red", (33, 77))))
    take(log, "b", "0" * 64)
    take(log, "c", log.assets.add(b"words"))
    log.append("asset.skipped", actor=STORY, payload={"item": "d", "reason": ""})
    reasons = ["the take's file is missing", "the take isn't a picture", "skipped", "no take yet"]
    first, *rest = frames(fl.hand_over(log, tmp_path)["animatic"])
    assert first.getpixel((480, 270)) == pytest.approx((255, 0, 0), abs=12)
    assert first.getpixel((40, 270)) == pytest.approx((0, 0, 0), abs=12)
    for frame, item, why in zip(rest, "bcde", reasons, strict=True):
        assert likest(frame, {reason: slate(item, reason) for reason in reasons}) == why


@pytest.mark.parametrize(
    ("cut", "wanted"),
    [
        ([{"shot": "b", "seconds": 1}, {"shot": "a"}], [("b", 1), ("a", 3)]),
        ([{"shot": "a", "seconds": "0.5"}, {"shot": "gone"}], [("a", 0.5), ("gone", 2)]),
        (
            [{"shot": "a", "seconds": s} for s in (-1, "nan", [], 1e9)],
            [("a", 3)] * 3 + [("a", 600)],
        ),
        ([{"text": "A cut that names no shots."}], [("a", 3), ("b", 2)]),
    ],
)
def test_the_running_order_is_the_cuts_or_else_the_sheets(cut, wanted):
    sheet = [{"id": "a", "seconds": 3}, {"id": "b"}]
    log = holding(render_sheet=sheet, cut=[{"id": str(i), **part} for i, part in enumerate(cut)])
    assert [(clip.item, clip.seconds) for clip in running_order(fl.project(log))] == wanted


def test_chromium_plays_the_animatic(files):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium isn't installed.")
    page_file = files["animatic"].with_name("play.html")
    page_file.write_text('<video src="animatic.mp4" muted autoplay></video>')
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(page_file.as_uri())
        page.wait_for_function("document.querySelector('video').currentTime > 0.1")
        played = page.locator("video").evaluate("v => [v.duration, v.videoWidth, v.error]")
    assert played == [10, 960, None]


def test_any_moment_of_a_film_can_be_handed_over(fitting, tmp_path):
    changes = [n for n, e in enumerate(fitting, 1) if e.type.endswith(("committed", "recorded"))]
    for n in (0, 1, *changes):
        log = fitting[:n]
        made, state = fl.hand_over(log, tmp_path / str(n), animatic=False), fl.project(log)
        beats, shots = (
            len(state.artifacts[name].payload.parts) if name in state.artifacts else 0
            for name in ("script", "shot_list")
        )
        assert set(made) == {"script", "shot_list", "dailies", *state.artifacts} - {"render_sheet"}
        assert len(actions(screenplay(made["script"]))) == beats
        assert len(rows(made["shot_list"])) == shots
        assert paragraphs(made["dailies"]).count("What changed") == len(state.dailies)


def test_a_log_with_no_film_in_it_says_so_and_has_no_animatic(tmp_path):
    for log in (fl.create(), fl.load(DATA / "traces" / "location-scout.jsonl")):
        made = fl.hand_over(log, tmp_path / log.name)
        assert list(made) == ["script", "shot_list", "dailies"]
        assert screenplay(made["script"]).title_page["Notes"] == ["There is no script yet."]
        assert "no dailies yet" in paragraphs(made["dailies"])[-1]


def test_another_crews_log_is_handed_over_in_its_own_fields(sample, tmp_path):
    made = fl.hand_over(sample, tmp_path)
    assert "Pins go into the hem." in actions(screenplay(made["script"]))
    assert [row["prompt"] for row in rows(made["shot_list"])] == ["beat 1", "beat 2", "beat 3"]
    with av.open(made["animatic"]) as video:
        assert video.streams.video[0].frames == 3 * 2 * RATE


@pytest.mark.parametrize("name", ["script.fountain", "animatic.mp4"])
def test_it_never_overwrites_and_a_refusal_writes_nothing(tmp_path, name):
    (tmp_path / name).write_text("Mine.")
    with pytest.raises(fl.FilmlogError, match=f"{name} already exists"):
        fl.hand_over(holding(render_sheet=[{"id": "a", "seconds": 0.1}]), tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "Mine.")]


def test_without_pyav_the_rest_is_written_and_you_are_told_how_to_get_it(
    fitting, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "filmlog.council.handover.animatic")
    with pytest.warns(fl.FilmlogWarning, match=r'pip install "\.\[video\]".*pip install av'):
        made = fl.hand_over(fitting, tmp_path)
    assert ("animatic" in made, set(made.values())) == (False, set(tmp_path.iterdir()))


def test_underscores_read_back_as_they_were_written(tmp_path):
    beats = [{"id": "1", "action": "Use take_1 and take_2 here.", "note": "a_b_c"}]
    *lines, word = actions(screenplay(fl.hand_over(holding(script=beats), tmp_path)["script"]))
    assert (" ".join(lines), normalize("NFKC", word)) == (beats[0]["action"], "a_b_c")


def test_a_crews_own_artifacts_are_handed_over_whatever_they_are_called(tmp_path):
    names = ["costume_plot", "../costume plot", "dailies", "Shot list"]
    log = holding(**{name: [{"id": "1", "text": name}] for name in names})
    made = fl.hand_over(log, tmp_path)
    assert [rows(path)[0]["text"] for path in list(made.values())[3:]] == names
    assert made["costume_plot"].name == "costume-plot.csv"
    assert sorted(made.values()) == sorted(tmp_path.iterdir())


def filmed(image, tmp_path, format="PNG", **options):
    image.save(data := BytesIO(), format, **options)
    log = holding(render_sheet=[{"id": "a", "seconds": 0.01}])
    take(log, "a", log.assets.add(data.getvalue()))
    return frames(fl.hand_over(log, tmp_path)["animatic"])[0].convert("L")


@pytest.mark.parametrize(("ink", "levels"), [("black", (0, 255)), ("white", (255, 0))])
def test_a_drawing_on_a_transparent_ground_can_be_seen(tmp_path, ink, levels):
    drawing = Image.new("RGBA", (96, 54))
    drawing.paste(ink, (0, 0, 48, 54))
    frame = filmed(drawing, tmp_path)
    assert (frame.getpixel((99, 270)), frame.getpixel((800, 270))) == pytest.approx(levels, abs=12)


def test_a_sixteen_bit_grey_stays_grey(tmp_path):
    frame = filmed(Image.new("I;16", (96, 54), 2**15), tmp_path)
    assert frame.getpixel((480, 270)) == pytest.approx(128, abs=12)


def test_a_photo_is_shown_the_way_up_that_it_was_taken(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # A quarter turn.
    frame = filmed(Image.new("RGB", (96, 54), "white"), tmp_path, "JPEG", exif=exif)
    assert [frame.getpixel((x, 270)) for x in (100, 480)] == pytest.approx([0, 255], abs=12)


def test_a_hand_over_that_fails_leaves_nothing(fitting, tmp_path, monkeypatch):
    def write_until_full(path, chunks):
        assert not (tmp_path / "new").exists()  # So a kill at this moment leaves no folder either.
        if path.name == "dailies.md":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_whole(path, chunks)

    monkeypatch.setattr("filmlog.council.handover.folder.write_whole", write_until_full)
    for folder in (tmp_path / "new", tmp_path):
        with pytest.raises(fl.FilmlogError, match="No space"):
            fl.hand_over(fitting, folder, animatic=False)
        assert list(tmp_path.iterdir()) == []


def test_a_hand_over_that_was_killed_in_a_folder_of_yours_is_finished(fitting, files, tmp_path):
    for key in ("script", "animatic"):
        shutil.copy(files[key], tmp_path)
    assert sorted(fl.hand_over(fitting, tmp_path).values()) == sorted(tmp_path.iterdir())
    with pytest.raises(fl.FilmlogError, match="already exists"):
        fl.hand_over(fitting, tmp_path, animatic=False)
