"""The seal is what `docs/format.md` says, and shows any edit, removal or reordering."""

import json
from decimal import Decimal
from hashlib import sha256
from itertools import combinations

import pytest
from hypothesis import given, strategies as st

import filmlog as fl
from tests.log.support import ROOT, V1_LOG, line, note, v1_lines

# The definition in docs/format.md, rule by rule, with no JSON writer and nothing of filmlog's.

ESCAPES = {chr(code): f"\\u{code:04x}" for code in range(0x20)} | {
    char: "\\" + letter for char, letter in zip('"\\\b\t\n\f\r', '"\\btnfr', strict=True)
}


def canonical(value):
    match value:
        case dict():
            pairs = (f"{canonical(key)}:{canonical(value[key])}" for key in sorted(value))
            return "{" + ",".join(pairs) + "}"
        case list():
            return "[" + ",".join(map(canonical, value)) + "]"
        case str():
            return '"' + "".join(ESCAPES.get(char, char) for char in value) + '"'
        case None | True | False:
            return {None: "null", True: "true", False: "false"}[value]
        case int():
            return str(value)
    return canonical_double(value)


def canonical_double(value):
    if value == int(value) and abs(value) < 2**53:
        return str(int(value))
    shortest = Decimal(repr(value)).normalize()
    if 1e-4 <= abs(value) < 1e16:
        return f"{shortest:f}" + ".0" * (value == int(value))
    digits, exponent = f"{shortest:e}".split("e")
    return f"{digits}e{int(exponent):+03d}"


def defined_ids(lines):
    id = ""
    for text in lines:
        event = {key: value for key, value in json.loads(text).items() if key != "id"}
        id = "evt_" + sha256((id + canonical(event)).encode()).hexdigest()[:24]
        yield id


def test_every_seal_can_be_recomputed_from_the_definition_alone(film):
    assert list(defined_ids(v1_lines())) == [event.id for event in film]


def test_the_worked_example_in_the_docs_is_right():
    page = (ROOT / "docs" / "format.md").read_text(encoding="utf-8")
    (example,) = (text for text in page.splitlines() if text.startswith('{"id":"evt_'))
    event = json.loads(example)
    assert list(defined_ids([example])) == [event.pop("id")]
    assert canonical(event) in page
    assert fl.verify(fl.loads(example)).sealed == 1


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.integers()),
    st.dictionaries(st.text(), st.text()),
)
def test_the_definition_holds_for_any_number_and_any_text(numbers, words):
    log = fl.create()
    event = note(log, payload={"text": "", "numbers": [*numbers, 2.0**53], "words": words})
    assert list(defined_ids(log.lines())) == [event.id]
    assert fl.verify(fl.loads(fl.export(log))).sealed == 1


@pytest.fixture
def notes():
    """Sealed lines that don't point at each other, so that only the seal can object to a change."""
    log = fl.create()
    for i in range(5):
        note(log, f"note {i}")
    return log.lines()


def assert_broken_at(n, lines):
    with pytest.raises(fl.FilmlogError, match=rf"seal of event {n} .*log\[:{n - 1}\] is intact"):
        fl.verify(fl.loads(b"\n".join(lines)))


@pytest.mark.parametrize(
    ("old", "new"), [(b"note ", b"Note "), (b',"cost":null', b""), (b'"at"', b'"x":1,"at"')]
)
def test_an_edit_to_any_event_is_found(notes, old, new):
    for i, text in enumerate(notes):
        assert_broken_at(i + 1, [*notes[:i], text.replace(old, new), *notes[i + 1 :]])


def test_a_removal_or_an_insertion_before_the_last_event_is_found(notes):
    for i in range(len(notes) - 1):
        assert_broken_at(i + 1, notes[:i] + notes[i + 1 :])
        assert_broken_at(i + 2, [*notes[:i], line().encode().strip(), *notes[i:]])


def test_any_reordering_is_found(notes):
    for i, j in combinations(range(len(notes)), 2):
        swapped = notes.copy()
        swapped[i], swapped[j] = notes[j], notes[i]
        assert_broken_at(i + 1, swapped)


def test_a_cut_tail_shows_only_against_a_known_head(film):
    cut = fl.loads(b"".join(v1_lines()[:-1]))
    assert fl.verify(cut).sealed == len(cut)
    assert fl.verify(film, head=cut[-1].id).head == film[-1].id
    with pytest.raises(fl.FilmlogError, match="its tail was cut"):
        fl.verify(cut, head=film[-1].id)
    with pytest.raises(fl.FilmlogError, match="Give more of it"):
        fl.verify(cut, head="evt_")


def test_ids_of_another_shape_count_as_unsealed(sample):
    assert (fl.verify(sample).sealed, fl.verify(fl.fork(sample, 10)).sealed) == (0, 1)


def test_the_seal_survives_a_tool_that_sorts_keys_escapes_text_and_rewrites_numbers(film):
    text = V1_LOG.read_text(encoding="utf-8").replace('"seconds":2.0', '"seconds":2')
    events = [json.loads(event) for event in text.split("\n") if event]
    assert fl.verify(fl.loads(json.dumps(events, indent=4, sort_keys=True))) == fl.verify(film)
