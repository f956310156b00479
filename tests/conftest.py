import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import filmlog as fl
from tests.servers import Server

# A shell's background job ignores Ctrl-C, and so would its children. Several tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def sample():
    """An invented log that holds all 27 types."""
    return fl.load(Path(__file__).parent / "samples" / "every-event.jsonl")


@pytest.fixture
def server(monkeypatch):
    """Hosted models are pointed at it too, so that no test can reach a real provider."""
    with Server() as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("FILMLOG_API_KEY", raising=False)
        yield server
