"""Against a real Ollama. Opt in with FILMLOG_OLLAMA_URL and FILMLOG_OLLAMA_MODEL."""

import os

import pytest

import filmlog as fl
from tests.council.support import of_type, start

URL, MODEL = os.environ.get("FILMLOG_OLLAMA_URL"), os.environ.get("FILMLOG_OLLAMA_MODEL")
pytestmark = pytest.mark.skipif(not (URL and MODEL), reason="No Ollama is named.")


def test_a_real_model_proposes_readable_treatments():
    council = start(f"ollama:{MODEL}", base_url=URL, sampling={"thinking": False}, checked=True)
    status = council.run()
    assert [key for key, _ in status.options] == ["A", "B", "C"]
    assert status.spent.unpriced == status.spent.calls
    council.answer(status.event, "A")
    council.step()
    assert fl.checks(council.log).select("artifact", "passed").rows() == [("treatment", True)]


def test_ollama_obeys_the_token_limit():
    council = start(MODEL, base_url=URL, sampling={"max_tokens": 8}, attempts=1)
    assert "cut short at the token limit" in council.run().reason
    assert of_type(council.log, "activity.failed")[0].cost.output_tokens == 8


def test_a_model_that_is_not_pulled_says_how_to_pull_it():
    assert "ollama pull" in start("not-pulled", base_url=URL).run().reason
