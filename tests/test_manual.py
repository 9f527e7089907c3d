"""Every program and every link in the README and under docs/."""

import re
from collections import Counter

import pytest
from manual_runner import FENCE, ROOT, Step, flags_of, is_long, run_page, steps_of

from bellwork.cli import build_parser

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
PROGRAMS = {name: steps for name, text in PAGES.items() if (steps := steps_of(text))}


def test_the_manual_has_at_most_12_pages():
    assert len(PAGES) <= 12, list(PAGES)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(name, marks=pytest.mark.slow if is_long(steps) else ())
        for name, steps in PROGRAMS.items()
    ],
)
def test_the_programs_of_a_page_run_in_order(page, tmp_path):
    run_page(PROGRAMS[page], tmp_path, page)


def test_the_parser_takes_every_command():
    """Those of the slow pages too."""
    parser, refused = build_parser(), []
    for page, steps in PROGRAMS.items():
        for step in (step for step in steps if step.language == "sh"):
            try:
                parser.parse_args(step.arguments)
            except SystemExit as stop:
                refused += [f"{page}: {step.text}"] if stop.code else []
    assert refused == []


def test_commands_in_running_text_have_the_flags_that_are_shown():
    """These are seldom whole, and so cannot be run."""
    shown = [
        (page, command, set(re.findall(r"(?<!\S)--?[a-z][\w-]*", rest)))
        for page, text in PAGES.items()
        for command, rest in re.findall(r"`bellwork\s+([a-z]+)([^`]*)`", FENCE.sub("", text))
    ]
    assert shown
    assert [each for each in shown if not each[2] <= flags_of(each[1])] == []


def anchors_of(text):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ +(.+?) *$", FENCE.sub("", text))
    titles = (re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading).lower() for heading in headings)
    slugs = Counter(re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def broken_links(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target.read_text("utf-8"))):
            yield link


def test_links_lead_to_files_and_headings():
    assert [f"{page}: {link}" for page in PAGES for link in broken_links(ROOT / page)] == []


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`: c\n## Twice\n## Twice\n```sh\n# comment\n```\n"
        "[](#a-b-c) [](page.md#twice-1) [](https://example.org) "
        "[](#comment) [](page.md#twice-2) [](gone.md)\n"
    )
    assert list(broken_links(page)) == ["#comment", "page.md#twice-2", "gone.md"]


def test_programs_are_found_in_every_form():
    page = (
        "```\n$ bellwork serve x &\n/dev/pts/5\nlog -f | bellwork track - \\\n  -o y  # why\n```\n"
        "- In a list:\n  ```python\n  a = 1\n  ```\n"
        "```toml\n[basis]\n```\n"
    )
    steps = steps_of(page)
    assert steps == [
        Step("sh", "bellwork serve x &", 2),
        Step("sh", "log -f | bellwork track - -o y  # why", 4),
        Step("python", "a = 1\n", 9),
        Step("toml", "[basis]\n", 12),
    ]
    assert [step.arguments for step in steps[:2]] == [["serve", "x"], ["track", "-", "-o", "y"]]


@pytest.mark.parametrize(
    ("block", "error"),
    [
        ("sh\nbellwork inspect nowhere.csv", AssertionError),
        ("sh\nbellwork build gaussian-1d --board nowhere -o x", SystemExit),
        ("sh\nbellwork build nowhere.json --board icebreaker -o x", AssertionError),
        ("python\nimport bellwork\nbellwork.build('x', 'y', 'z', nothing=1)", TypeError),
        ("python\nimport bellwork\nbellwork.build('x', 'y', 'z').nothing", AttributeError),
        ("toml\n[basis]\nkind = 'nothing'", ValueError),
    ],
)
def test_a_wrong_program_fails_its_page(block, error, tmp_path):
    with pytest.raises(error, match=r"wrong\.md, line 2"):
        run_page(steps_of(f"```{block}\n```\n"), tmp_path, "wrong.md")
