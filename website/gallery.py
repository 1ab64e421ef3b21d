"""A page for each registered family, with a puzzle of every level. Nothing here is written for one family."""

import html
import json
import re
from pathlib import Path

from avr_cli.contact_sheet import level_examples
from avr_cli.describing import Table, summary, tables_of
from avr_gym import FAMILIES, Episode, Family
from avr_gym.imaging.png import to_png
from avr_gym.registry import task_type


def manual_pages(family: Family, docs: Path) -> list[Path]:
    """The pages that are named after a family, its main page first."""
    name = family.name.replace("_", "-")
    pages = [page for page in docs.glob("*.md") if f"{page.stem.replace('_', '-')}-".startswith(f"{name}-")]
    return sorted(pages, key=lambda page: page.stem)


def title_of(page: Path) -> str:
    return page.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


def write_gallery(docs: Path) -> None:
    """Write `gallery/` into a copy of the manual."""
    folder = docs / "gallery"
    folder.mkdir()
    cards = []
    for name, family in FAMILIES.items():
        env_id = next(iter(family.tasks))
        examples = {level: episodes[0] for level, episodes in level_examples(env_id, 1, {}).items()}
        parts = [f"# {family.title}", _id_list(family)]
        if pages := manual_pages(family, docs):
            parts.append(f"In the manual: {', '.join(f'[{title_of(page)}](../{page.name})' for page in pages)}.")
        parts += ["## Levels", f"The first train puzzle of each level of `{env_id}`, as an agent sees it."]
        for difficulty, episode in examples.items():
            (folder / f"{name}-{difficulty}.png").write_bytes(to_png(episode.picture))
            parts += _level(difficulty, episode, f"{name}-{difficulty}.png")
        parts += _reference(family)
        (folder / f"{name}.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
        picture = f"![A puzzle]({name}-{min(1, len(examples) - 1)}.png){{ .puzzle }}"
        cards.append(f"-   **[{family.title}]({name}.md)**\n\n    [{picture}]({name}.md)")
    index = ["# Gallery", "Every family, drawn from its code.", '<div class="grid cards" markdown>', *cards, "</div>"]
    (folder / "index.md").write_text("\n\n".join(index) + "\n", encoding="utf-8")


def fenced(text: str, language: str) -> str:
    """A code block that the text cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _id_list(family: Family) -> str:
    return "\n".join(f"- `{env_id}`: {_plain(summary(task_type(env_id)))}" for env_id in family.tasks)


def _level(difficulty: int, episode: Episode, picture: str) -> list[str]:
    task, puzzle = episode.task, episode.puzzle
    parts = [f"### Difficulty {difficulty}", f"![A puzzle of difficulty {difficulty}]({picture}){{ .puzzle }}"]
    if statement := task.statement(puzzle):
        parts.append(fenced(statement, "{ .text .wrapped }"))
    parts += [f"The answer to `{episode.puzzle_id}`:", fenced(json.dumps(task.solution(puzzle)), "{ .json .wrapped }")]
    return [*parts, "\n".join(f"- {_plain(sentence)}" for sentence in task.explain(puzzle))]


def _reference(family: Family) -> list[str]:
    """The tables of each id. One that an earlier id has too is not repeated."""
    parts, shown = [], []
    for env_id in family.tasks:
        tables = tables_of(env_id)
        parts.append(f"## {env_id}")
        if same := [table.title.lower() for table in tables if table in shown]:
            parts.append(f"As above: {', '.join(same)}.")
        parts += [_markdown(table) for table in tables if table not in shown]
        shown += tables
    return parts


def _markdown(table: Table) -> str:
    rows = [[", ".join(f"`{name}`" for name in row[0].split(", ")), *map(_plain, row[1:])] for row in table.rows]
    lines = [f"| {' | '.join(cells)} |" for cells in (table.header, ["---"] * len(table.header), *rows)]
    return "\n\n".join([f"### {table.title}", table.remark, "\n".join(lines)])


def _plain(text: str) -> str:
    """Text in which nothing counts as markup but `code`."""
    pieces = re.split("(`[^`]+`)", " ".join(text.split()))
    pieces[::2] = [re.sub(r"([\\*_\[\]{}|`#])", r"\\\1", html.escape(piece, quote=False)) for piece in pieces[::2]]
    return "".join(pieces)
