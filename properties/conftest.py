def pytest_report_header(config):
    if target := config.getoption("--robustcheck-estimator"):
        return f"under test: {target}, and nothing else"
    return "under test: the reference estimators; for your own, pass --estimator MODULE:NAME"
