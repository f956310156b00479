"""Keys stay out of the log, and a good reply stays as it came."""

import json
from urllib.parse import quote

import pytest
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import filmlog as fl
from filmlog.calls.players.keys import public_url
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


@pytest.mark.parametrize("path", [SECRET, "key/open-sesame", "sk-open-sesame"])
def test_a_key_in_the_path_of_the_address_is_sent_and_not_logged(server, path):
    secret, url = path.rpartition("/")[2], server.base_url.replace("/v1", f"/{path}/v1")
    server.fail(quoting(url), "no_model")
    for _ in range(2):
        (council := start("one", base_url=url)).run()
        assert secret not in fl.export(council.log) + repr(council)
    assert server.requests[0].path == f"/{path}/v1/chat/completions"


def test_an_address_keeps_its_plain_names_and_is_told_apart_from_another():
    plain = "https://a.example/openai/deployments/gpt-4o-2024-08-06/v1beta/"
    one, other = (public_url(f"https://a.example/{id}/v1") for id in (SECRET, SECRET[:-1]))
    assert (public_url(plain), public_url(one)) == (plain, one)
    assert one != other


@pytest.mark.parametrize(
    "spell",
    [
        lambda key: key.replace("/", r"\/").replace("+", r"\u002B"),
        lambda key: json.dumps(key.replace("/", r"\/")),
        lambda key: quote(key, safe=""),
    ],
)
def test_a_key_that_is_quoted_back_escaped_is_not_logged(server, spell):
    key = "made/up+4f9a8b7c=="
    server.fail(quoting(spell(key)))
    (council := start("one", base_url=server.base_url, api_key=key)).run()
    assert "4f9a8b7c" not in fl.export(council.log)
    assert "[key]" in council.status.reason
