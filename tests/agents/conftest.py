import pytest

from tests.agents.support import Model


@pytest.fixture
def model():
    with Model() as it:
        yield it
