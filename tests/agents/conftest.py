import warnings

import pytest

from tests.agents.support import Model


@pytest.fixture
def model():
    with Model() as served:
        yield served


@pytest.fixture(autouse=True)
def forks_are_expected():
    warnings.filterwarnings("ignore", "A fork runs the program again")


@pytest.fixture(autouse=True, scope="module")
def nothing_is_sent_elsewhere():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        patch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        patch.setenv("LANGSMITH_TRACING", "false")
        patch.setenv("PYDANTIC_AI_NO_BANNER", "1")
        patch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
        yield
