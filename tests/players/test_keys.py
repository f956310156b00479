"""Keys stay out of the log, and a good reply stays as it came."""

import pytest
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import filmlog as fl
from tests.council.support import start

SECRET = "made-up-4f9a8b7c"


def quoting(text):
    return lambda _: {"error": {"message": f"Not allowed: {text}"}}


def saying(text):
    return lambda _, reply: reply | {"options": [it | {"title": text} for it in reply["options"]]}


def test_an_ordinary_word_is_never_rewritten_and_a_real_key_is(server, monkeypatch):
    monkeypatch.setenv("CACHE_KEY", "production")
    monkeypatch.setenv("OTHER_API_KEY", SECRET)
    server.write = saying(f"She would do anything for this production. {SECRET}")
    status = start("one", base_url=server.base_url, api_key="anything").run()
    assert status.options[0][1] == "She would do anything for this production. [key]"


def test_a_key_in_the_address_is_sent_and_not_logged(server):
    server.fail(quoting(f"/v1/chat/completions?key={SECRET}"))
    (council := start("one", base_url=f"{server.base_url}?key={SECRET}")).run()
    assert (server.requests[0].path, server.requests[0].query) == (
        "/v1/chat/completions",
        f"key={SECRET}",
    )
    assert "key=[key]" in fl.export(council.log)
    assert SECRET not in fl.export(council.log)


def test_a_key_in_your_clients_headers_is_not_logged(server):
    client = AsyncOpenAI(
        base_url=server.base_url, default_headers={"X-Gateway": f"Bearer {SECRET}"}
    )
    server.fail(quoting(SECRET))
    (
        council := start(
            OpenAIChatModel("gpt-4o-mini", provider=OpenAIProvider(openai_client=client))
        )
    ).run()
    assert "Not allowed: [key]" in council.status.reason


def test_a_key_in_sampling_is_sent_and_not_logged(server, tmp_path):
    served = {"base_url": server.base_url, "progress": False}
    sampling = {"extra_body": {"api_key": SECRET, "min_p": 0.1}}
    server.fail(quoting(SECRET))
    status = (council := start("one", sampling=sampling, **served)).run()
    assert (server.requests[0].body["api_key"], server.requests[0].body["min_p"]) == (SECRET, 0.1)
    fl.sweep(council.log, 1, {"sampling": [sampling]}, folder=tmp_path, model="one", **served)
    written = [str(file) + file.read_text("utf-8") for file in tmp_path.rglob("*.jsonl")]
    assert SECRET not in fl.export(council.log) + "".join(written)
    (resumed := fl.Council(council.log, "one", **served)).retry(status.event)
    with pytest.raises(fl.FilmlogError, match="same `sampling` again"):
        resumed.run()
