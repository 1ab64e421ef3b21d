"""Fills the HTML templates of the report and of the play page, which share styles and scripts."""

from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

import avr_gym
from avr_agents.reports.text import counted
from avr_gym import UserError
from avr_gym.runtime.files import atomic

_COMPACT: dict[str, Any] = {"separators": (",", ":")}


def _asset(path: str) -> Markup:
    """A style sheet or script of ours, such as reports/base.css, to stand in the page as it is."""
    package, _, name = path.partition("/")
    return Markup(resources.files(f"avr_agents.{package}").joinpath("web", name).read_text(encoding="utf-8"))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda path: str(_asset(path))),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"asset": _asset, "version": avr_gym.__version__}
    templates.filters["counted"] = counted
    templates.policies["json.dumps_kwargs"] = _COMPACT
    return templates


def fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def embedded_size(data: Any) -> int:
    """The bytes that `data` takes in a page, where each character that HTML could act on takes six."""
    return len(jinja2.utils.htmlsafe_json_dumps(data, **_COMPACT))


def page_path(out: Path) -> Path:
    """A slip such as `--out run.json` must not put a page in the place of something else."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--out names a page, so it must end in .html, and {out} does not")
    return out.expanduser()


def save(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as scratch:
        scratch.write_bytes(content if isinstance(content, bytes) else content.encode())
