import pytest

SUMMARIES = []


@pytest.fixture
def record_summary():
    return lambda name, summary: SUMMARIES.append(
        f"{name}: {summary.passed} cases right, {len(summary.expected_failures)} with a known "
        f"deviation, {summary.skipped} declined or unjudged"
    )


def pytest_terminal_summary(terminalreporter):
    for line in SUMMARIES:
        terminalreporter.line(line)
