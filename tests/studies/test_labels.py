import shutil
from pathlib import Path

import pytest

import filmlog as fl
from filmlog.labelling import labels_on
from filmlog.log import history


@pytest.fixture
def film(tmp_path):
    return fl.example().saved_as(tmp_path / "the-fitting.jsonl")


def test_a_label_on_an_event_that_forks_share_counts_once(film, tmp_path):
    delivery = fl.example("the-delivery").saved_as(tmp_path / "the-delivery.jsonl")
    fl.label(film, film[3].id, "dull", rater="Asha")
    fl.label(delivery, film[3].id[:12], "fine", rater="Asha")
    fl.label(film, film[3].id, "good", rater="Ravi")
    fl.label(film, film[50].id, "good", rater="Ravi")
    rows = [(4, "fine", "Asha"), (4, "good", "Ravi"), (51, "good", "Ravi")]
    assert fl.labels(tmp_path).select("n", "label", "rater").rows() == rows
    assert (fl.labels(delivery).height, len(fl.load(film.path))) == (2, 199)


def test_several_events_are_labelled_at_once_with_a_reason(film):
    flags = fl.events(film).filter(type="flag.raised")
    assert len(fl.label(film, flags["id"], True, reason="It is so.")) == flags.height
    rows = fl.labels(film.path)
    assert rows.select("event", "summary").rows() == flags.select("id", "summary").rows()
    assert set(rows.select("label", "reason").rows()) == {(True, "It is so.")}


def test_a_list_with_one_bad_id_labels_nothing(film):
    with pytest.raises(fl.FilmlogError, match="no event"):
        fl.label(film, [film[3].id, "nonsense"], "good")
    assert fl.labels(film).is_empty()


def test_a_label_is_removed_for_one_rater_and_can_be_given_again(film):
    id = film[8].id
    for label, rater in [(0, "Asha"), (0, "Ravi"), (None, "Asha")]:
        fl.label(film[:20], id, label, rater)
    assert [it.rater for it in labels_on(film, [id])[id]] == [*fl.labels(film)["rater"]] == ["Ravi"]
    fl.label(film, id, 2, "Asha")
    assert fl.labels(film)["label"].to_list() == [2, 0]


def test_a_new_label_does_not_read_the_earlier_ones_again(film, monkeypatch):
    parsed, parse = [], history.parse
    monkeypatch.setattr(history, "parse", lambda line: parsed.append(line) or parse(line))
    for event in film[:30]:
        fl.label(film, event.id, "good")
    assert (fl.labels(film).height, len(parsed)) == (30, 30)


def test_a_log_of_scores_that_was_deleted_or_replaced_is_not_remembered(film, tmp_path):
    fl.label(film, film[1].id, "first")
    earlier = (scores := tmp_path / "scores.filmlog").read_bytes()
    scores.unlink()
    fl.label(film, film[2].id, "second")
    assert fl.labels(film)["label"].to_list() == ["second"]
    scores.write_bytes(earlier)
    assert fl.labels(film)["label"].to_list() == ["first"]


def test_unsealed_events_that_share_an_id_keep_their_own_labels(tmp_path, sample):
    text = sample.save(tmp_path / "a.jsonl").read_text()
    (tmp_path / "b.jsonl").write_text(text.replace("2026-03-02", "2026-03-03"))
    note = fl.label(fl.load(tmp_path / "a.jsonl"), "evt_000003", "good")
    assert fl.labels(tmp_path / "b.jsonl").is_empty()
    # Recorded labels know their events by this hash, so it must never change.
    assert note.payload["identity"] == "6ffdcaa7b488f8bf4149b40d"


def test_a_study_with_no_folder_refuses_a_label_until_it_is_moved(tmp_path):
    study = (fl.example(), 195, {"round_cap": [1]})
    run = fl.load(path := Path(fl.sweep(*study, progress=False)["path"].item()))
    with pytest.raises(fl.FilmlogError, match="given no `folder`"):
        fl.label(run, run[8].id, "good")
    folder = shutil.move(path.parent, tmp_path / "kept")
    rows = fl.sweep(*study, folder=folder, progress=False)
    fl.label(fl.load(rows["path"].item()), run[8].id, "good")
    assert (rows["run"].item(), fl.labels(folder)["label"].item()) == (path.stem, "good")
