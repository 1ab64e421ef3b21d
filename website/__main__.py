"""`python -m website [FOLDER]` copies the manual, adds the generated pages, and builds FOLDER/site with zensical.

The default folder is build/. A broken link fails the build.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from avr_gym import FAMILIES
from website.gallery import fenced, manual_pages, write_gallery

HERE = Path(__file__).parent
ROOT = HERE.parent
CODE_OR_LINK = re.compile(
    r"^```(?s:.*?)^```$|`[^`\n]+`|\]\((?![a-z]+:|#)(?P<path>[^)#\s]+)(?P<anchor>#[^)\s]*)?\)", re.M
)
LANGUAGES = {".py": "python", ".yaml": "yaml", ".toml": "toml", ".md": "markdown"}
NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n\n"


def place_of(path: Path) -> Path:
    """Where the site has a file of the repository. What is no part of the manual becomes a page under source/."""
    if path == ROOT / "README.md":
        return Path("index.md")
    if path.is_relative_to(ROOT / "docs") and path.suffix != ".py" and not path.is_dir():
        return path.relative_to(ROOT / "docs")
    return Path("source", *(part.lstrip(".") for part in f"{path.relative_to(ROOT)}.md".split("/")))


def link_to(target: Path, page: Path, docs: Path) -> str:
    """The link from one file of the repository to another, on the site. Writes the target's page if it is missing."""
    if not target.exists():
        sys.exit(f"{page.relative_to(ROOT)} links to {target}, which does not exist")
    place = place_of(target)
    if place.parts[0] == "source" and not (docs / place).exists():
        if target.is_dir():
            inside = sorted(path for path in target.iterdir() if not path.name.startswith((".", "__pycache__")))
            body = "\n".join(f"- [`{path.name}`]({link_to(path, target, docs)})" for path in inside)
        else:
            body = fenced(target.read_text(encoding="utf-8"), LANGUAGES.get(target.suffix, "text"))
        write(docs / place, f"{NOT_SEARCHED}# `{target.relative_to(ROOT)}`\n\n{body}\n")
    return os.path.relpath(place, place_of(page).parent)


def copy_page(page: Path, docs: Path) -> None:
    def moved(found: re.Match[str]) -> str:
        if not found["path"]:
            return found[0]
        return f"]({link_to((page.parent / found['path']).resolve(), page, docs)}{found['anchor'] or ''})"

    write(docs / place_of(page), CODE_OR_LINK.sub(moved, page.read_text(encoding="utf-8")))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def navigation(listed: list[dict], docs: Path) -> list[dict]:
    """The sections of site.yml, with each family's pages, and a last section for the pages that are in no other."""
    sections = {title: pages for section in listed for title, pages in section.items()}
    placed = {page for pages in sections.values() for page in ([pages] if isinstance(pages, str) else pages)}
    for name, family in FAMILIES.items():
        pages = [page.name for page in manual_pages(family, docs) if page.name not in placed]
        sections["Families"].append({family.title: [{"Levels and settings": f"gallery/{name}.md"}, *pages]})
        placed.update(pages)
    everything = (str(page.relative_to(ROOT / "docs")) for page in sorted((ROOT / "docs").rglob("*.md")))
    sections["More"] = [page for page in everything if page not in placed]
    return [{title: pages} for title, pages in sections.items() if pages]


def build(folder: Path) -> int:
    docs = folder / "docs"
    if docs == ROOT / "docs" or (docs.exists() and not (docs / "site.css").exists()):
        sys.exit(f"{docs} would be overwritten; choose another folder")
    shutil.rmtree(docs, ignore_errors=True)
    shutil.copytree(ROOT / "docs", docs, ignore=shutil.ignore_patterns("*.md", "*.py", "__pycache__"))
    shutil.copy(HERE / "site.css", docs)
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        copy_page(page, docs)
    write_gallery(docs)

    config = yaml.safe_load((HERE / "site.yml").read_text(encoding="utf-8"))
    config["nav"] = navigation(config["nav"], docs)
    write(folder / "mkdocs.yml", yaml.safe_dump(config, sort_keys=False))
    packages = os.pathsep.join(str(ROOT / path) for path in (".", "agents", "training"))
    command = [sys.executable, "-m", "zensical", "build", "--strict", "--clean"]
    failed = subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": packages}).returncode
    if not failed:
        print(f"To read it with search: python -m http.server --bind 127.0.0.1 --directory {folder / 'site'}")
    return failed


if __name__ == "__main__":
    sys.exit(build(Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / "build"))
