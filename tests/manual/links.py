"""Usage: links.py MAN-FOLDER FILE.md...

Follows the relative links of Markdown files. Prints those that lead nowhere, and how many did not.

Of the source, only the README, docs/, examples/ and tests/ are beside the tests. So a link to a man
page is followed to the installed page, and one to any other file is passed over.
"""
import os
import re
import sys
from pathlib import Path


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


manual = Path(sys.argv[1])
good = 0
for file in map(Path, sys.argv[2:]):
    for link in re.findall(r"\]\((?![a-z]+:)([^)]+)\)", file.read_text()):
        target, _, anchor = link.partition("#")
        path = Path(os.path.normpath(file.parent / target)) if target else file
        if path.suffix == ".scd" and path.parent == Path("man"):
            path = manual / f"man{path.stem[-1]}" / path.stem
        elif path.suffix != ".md" and path.parts[0] not in ("docs", "examples", "tests"):
            continue
        if path.exists() and (not anchor or anchor in anchors(path)):
            good += 1
        else:
            print(f"{file}: {link}")
print(good, "good")
