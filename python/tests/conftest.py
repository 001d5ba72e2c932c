import pytest


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """The closing line that every `make check-*` has."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, skipped = (
            sum(len(reporter.stats.get(kind, ())) for kind in kinds)
            for kinds in (["passed"], ["failed", "error"], ["skipped", "xfailed"])
        )
        print(f"{passed} passed, {failed} failed, {skipped} skipped")
