"""What a release stored is never remade, so every later release is held to opening it."""

from hashlib import sha256

from tests.log.support import ROOT


def test_the_stored_fixtures_and_the_logs_of_scores_are_frozen():
    lines = (ROOT / "tests/fixtures/frozen-others.sha256").read_text().splitlines()
    patterns = ("tests/fixtures/v1/**/*", "tests/studies/released/*/**/*", "data/**/*.filmlog")
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    found = {
        path.relative_to(ROOT).as_posix(): sha256(path.read_bytes()).hexdigest()
        for path in paths
        if path.is_file() and path.suffix != ".pyc"
    }
    assert found == {name: digest for digest, name in map(str.split, lines)}
