import sys

import pytest

import filmlog as fl
from filmlog.log import disk


def test_creating_a_log_that_exists_says_how_to_go_on_with_it(tmp_path):
    fl.create(tmp_path / "film.jsonl")
    with pytest.raises(fl.FilmlogError, match=r"fl\.load\(.*append=True\)"):
        fl.create(tmp_path / "film.jsonl")


def test_on_macos_a_sync_goes_past_the_drives_cache(monkeypatch):
    fcntl, asked = pytest.importorskip("fcntl"), []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        patch.setattr(fcntl, "fcntl", lambda *arguments: asked.append(arguments))
        disk.sync(7)
    assert asked == [(7, 51)]
