def pytest_report_header(config):
    if target := config.getoption("--robustcheck-estimator"):
        return f"under test: {target}, and nothing else"
    return "under test: the reference estimators; for your own, pass --estimator MODULE:NAME"


def pytest_collection_modifyitems(config, items):
    if config.getoption("--robustcheck-estimator"):  # near misses are wrong estimators of ours
        items[:] = [item for item in items if not is_near_miss(item)]


def is_near_miss(item):
    return hasattr(getattr(item, "function", None), "is_near_miss")
