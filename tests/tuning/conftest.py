import pytest
from joblib.externals.loky import get_reusable_executor


@pytest.fixture(scope="package", autouse=True)
def workers():
    """The parallel searches share their worker processes, which are slow to start."""
    yield
    get_reusable_executor().shutdown()
