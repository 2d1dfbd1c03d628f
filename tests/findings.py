"""What the tests of doctor share."""

from harness import build


def slow_storage():
    """The flags that link it in."""
    return ["-Wl,--no-as-needed", build("doctor/slow_storage.c", "-shared", "-fPIC")]


def assert_says(finding, *phrases):
    text = "\n".join(finding[field] for field in ("summary", "evidence", "advice"))
    assert [phrase for phrase in phrases if phrase not in text] == [], text


def only(findings, code):
    (finding,) = [finding for finding in findings if finding["code"] == code]
    return finding


def codes(findings):
    return {finding["code"] for finding in findings}


def with_limit(descriptors, *command):
    return ["sh", "-c", f'ulimit -n {descriptors} && exec "$@"', "sh", *command]
