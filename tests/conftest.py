from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_finish():
    # The arrays are small, and the tests already run one to a core.
    threadpool_limits(1)
