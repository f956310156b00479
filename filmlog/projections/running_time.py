"""How long a film is meant to run, and how long its parts do."""

import re

from filmlog.errors import FilmlogError, is_number
from filmlog.log.payloads import Part
from filmlog.projections.state import State

_SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: n for n, word in enumerate(_SMALL.split(), 1)}
_NUMBERS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_LONGEST = 1e9  # Seconds.
_UNITS = {"s": 1, "m": 60, "h": 3600}

_WORD = "|".join(_NUMBERS)
_BELOW_100 = rf"(?:{_WORD})(?:[ -](?:{_WORD}))?"
_HUNDREDS = rf"(?:(?:{_WORD})[ -])?hundred(?:[ -](?:and[ -])?{_BELOW_100})?"
_NUMBER = rf"\d{{1,6}}(?:[.,]\d{{1,2}})?|{_HUNDREDS}|{_BELOW_100}"
_AMOUNT = rf"({_NUMBER})([ -]and[ -]a[ -]half)?[ -]?(seconds?|secs?|minutes?|mins?|hours?|s)\b"
# One amount, or several in a row, as in "2 minutes 30 seconds".
_LENGTH = re.compile(rf"(?<![\w.,'’]){_AMOUNT}(?:,?[ -](?:and )?{_AMOUNT})*")

# Other ways to give a length, and how to reword each so that `_LENGTH` matches it.
_REWORDINGS = {
    r"[\u2010-\u2014]": "-",  # Typeset hyphens and dashes.
    r"\s+": " ",
    r"(?<!and[ -]a[ -])\bhalf[ -](?:a[ -])?minute\b": "30 seconds",
    r"\ba minute and a half\b": "90 seconds",
    r"\b(?:a minute|(?<=\ba )minute)[ -]long\b": "1 minute long",
    r"\b(?<=\ba )(\d{1,2}):([0-5]\d)\b(?! ?[ap]\.?m\b)": r"\1 minutes \2 seconds",
    # A decade or an age is no length: "1980s", "the 90s", "in her 30s", "80s-style".
    r"\b\d0s[ -](?:style|era|themed|inspired)\b": "",
    r"\b(?:\d{4}|(?:the|his|her|their|early|mid|late)[ -]\d0)s\b": "",
}
_A_FILM = re.compile(
    r"[ -](?:long\b|(?:[\w-]+ ){0,2}"
    r"(?:film|clip|video|movie|short|spot|ad|advert|commercial|trailer|teaser|documentary)\b)"
)
# A brief that opens by naming a film and its length, as in "a 30-second ad for soap".
_PLAINLY = re.compile(
    rf"(?:(?:make|shoot|plan|write) )?(?:an? )?({_NUMBER})[ -](second|minute)(?:[ -]long)? "
    r"(?:(?:short|silent|animated|tv|music) )?"
    r"(?:film|clip|video|movie|short|spot|ad|advert|commercial|trailer|teaser|documentary"
    r"|comedy|drama|western|thriller|musical|romance|animation)"
    r"(?:$|[,.:;]| (?:about|of|for|on|in|where|that|with|set|showing)\b)"
)


def stated_seconds(brief: str) -> float | None:
    """The running time, if the brief opens with it. A length anywhere else may not be the film's.

    >>> stated_seconds("A 30-second ad for her ten-minute walk"), stated_seconds("A 48-hour strike")
    (30.0, None)
    """
    text = re.sub(r"[\u2010-\u2014]", "-", " ".join(brief.casefold().split()))
    found = _PLAINLY.match(text)
    return (_seconds(found[1], "", found[2]) or None) if found else None


def seconds_given(answer: str) -> float:
    """An answer that is a length and nothing else, such as "45", "1:30" or "2 minutes"."""
    text = answer.casefold().strip(" .")
    text = re.sub(r"^(\d+)(?::|m ?)(\d\d?)s?$", r"\1 minutes \2 seconds", text)
    text = re.sub(r"^[\d.]+$", r"\g<0> seconds", text)
    amounts = re.findall(_AMOUNT, text) if _LENGTH.fullmatch(text) else []
    if not (seconds := sum(_seconds(*amount) for amount in amounts)):
        raise FilmlogError(f"{answer!r} is no running time. Give one as '45' or '2 minutes'.")
    return checked_seconds(seconds)


def seconds_in(brief: str) -> float | None:
    """The running time of a film that recorded none. It can misread, but it must never change.

    Of several lengths, one that describes the film wins, as in "a 30-second ad" or "an ad, 30
    seconds". "A 90s ad" may name a decade, so it wins only if no other does. Then the first wins.

    >>> seconds_in("Her ten-minute walk to work, as a 30-second ad")
    30.0
    """
    text = brief.casefold()
    for pattern, plainer in _REWORDINGS.items():
        text = re.sub(pattern, plainer, text)
    lengths = list(_LENGTH.finditer(text))
    if not lengths:
        return None
    chosen = max(lengths, key=_likelihood)
    return sum(_seconds(*amount) for amount in re.findall(_AMOUNT, chosen[0])) or None


def _likelihood(length: re.Match[str]) -> int:
    """How surely a length is the film's own, from 0 to 3."""
    before, after = length.string[: length.start()], length.string[length.end() :]
    if _A_FILM.match(after):
        return 1 if re.fullmatch(r"\d0s", length[0]) else 3
    stands_alone = re.search(r"[,.;(] ?$", before) and re.match(r" ?([,.;)]|$)", after)
    return 2 if stands_alone else 0


def _seconds(number: str, and_a_half: str, unit: str) -> float:
    if number[0].isdigit():
        amount = float(number.replace(",", "."))
    else:
        amount = 0.0
        for word in re.split("[ -]", number):
            amount = (amount or 1) * 100 if word == "hundred" else amount + _NUMBERS.get(word, 0)
    if and_a_half:
        amount += 0.5
    return amount * _UNITS[unit[0]]


def running_time(state: State) -> float | None:
    """The seconds that the film was opened with, or that were guessed for it since."""
    if not state.brief:
        return None
    opening = state.brief.payload
    if "seconds" not in opening:
        return seconds_in(opening.brief or "")
    seconds = state.guessed_seconds or opening.seconds
    return seconds if seconds and 0 < seconds < _LONGEST else None


def checked_seconds(seconds: object) -> float:
    """Return a running time that the user gave, or raise an error if it isn't one."""
    if not is_number(seconds) or not 0 < seconds < _LONGEST:
        raise FilmlogError(
            f"A running time is a number of seconds, as 30. It can't be {seconds!r}."
        )
    return float(seconds)


def seconds_of(part: Part) -> float:
    """How long a part runs. It is 0 if the part doesn't say."""
    try:
        seconds = float(part.get("seconds"))
    except (TypeError, ValueError, OverflowError):
        return 0
    return min(seconds, _LONGEST) if seconds > 0 else 0
