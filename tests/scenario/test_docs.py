"""The manual's links lead somewhere, and every page can be reached from the README."""
import re

from product import SOURCE

README = (SOURCE / "README.md").resolve()
PAGES = [README, *sorted((README.parent / "docs").glob("*.md"))]
SOURCE_FOLDERS = ["bench", "cmake", "examples", "include", "lockprof", "packaging", "sampler",
                  "shim", "tests", "tools"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor, which may be empty, of each relative link."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def test_every_link_resolves():
    assert [f"{page.name}: {target.name}#{anchor}" for page in PAGES
            for target, anchor in links(page)
            if not target.exists() or anchor and anchor not in anchors(target)] == []


def test_every_page_that_a_source_names_exists():
    named = {(name.decode(), path.name) for folder in SOURCE_FOLDERS
             for path in (SOURCE / folder).rglob("*")
             if path.is_file() and "__pycache__" not in path.parts
             for name in re.findall(rb"docs/[\w-]+\.md", path.read_bytes())}
    assert named and [x for x in named if not (SOURCE / x[0]).exists()] == []


def test_every_page_is_reached_from_the_readme():
    reached = [README]
    for page in reached:
        reached += {target for target, _ in links(page) if target in PAGES} - set(reached)
    assert set(reached) == set(PAGES)
