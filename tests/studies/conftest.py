import pytest
from distributed import Client


@pytest.fixture(scope="package")
def cluster():
    """A Dask client whose worker is another process. It is slow to start, so the tests share it."""
    local = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with Client(**local, dashboard_address="127.0.0.1:0", set_as_default=False) as client:
        yield client
