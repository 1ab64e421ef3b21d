"""Tables as LaTeX. It is all ASCII and needs no package, so that it compiles in any paper and with any engine."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from avr_agents.reports.tables import Cell, Table
from avr_agents.reports.text import one_line

DOCUMENT = "tables.tex"

_MOST_LINES, _MOST_COLUMNS = 40, 11
"""A larger table is cut into pieces, since a tabular cannot go on over a page."""
_HEADING_WIDTH, _CELL_WIDTH = 16, 30
"""In characters. Longer text is broken into lines, so that one long name does not make a whole table too small."""
_SYMBOLS = {
    **{character: f"\\{character}" for character in "_%&#{}$"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    # Two would join into a dash or a quotation mark, and the others would be read as part of the \\ before them.
    **{character: f"{{{character}}}" for character in "`'[]*"},
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "−": "$-$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "·": r"$\cdot$",
    "…": r"\ldots{}",
    "’": "{'}",
    "‘": "{`}",
    "“": "{``}",
    "”": "{''}",
    **{
        letter: f"\\{name}{{}}"
        for letter, name in zip("ßæÆœŒøØłŁı", ("ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"), strict=True)
    },
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc"))
_DEFINITIONS = r"""% With booktabs loaded, its rules are used. A character that the font lacks shows as its code.
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}%
\providecommand{\avrchar}[1]{\ifdefined\Umathchar\iffontchar\font"#1 \char"#1 \else{[U+#1]}\fi\else{[U+#1]}\fi}%
"""
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{graphicx}
\setlength{\parindent}{0pt}
\renewcommand{\arraystretch}{1.1}
\newsavebox{\avrtable}
\begin{document}
\raggedright
"""


class Section(NamedTuple):
    """Tables under one heading."""

    name: str
    """Fit for the start of a file's name."""
    title: str
    caption: str
    tables: list[Table]


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is, and never runs."""
    parts = re.split(r"(?<=-)(?=-)", unicodedata.normalize("NFC", one_line(text)))
    return "{}".join("".join(map(_character, part)) for part in parts)


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        base = "\\i" if letter == "i" and unicodedata.combining(marks[0]) == 230 else letter
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return character if character.isascii() else f"\\avrchar{{{ord(character):04X}}}"


def tabular(table: Table) -> str:
    """One table, to be put into a paper with \\input."""
    names = [not place or cell.entry is not None for place, cell in enumerate((table.rows or table.foot)[0])]
    sides = ["l" if is_name else "r" for is_name in names]

    def line(row: list[Cell], width: int = _CELL_WIDTH) -> str:
        return " & ".join(_cell(cell, side, width) for cell, side in zip(row, sides)) + r" \\"

    lines = [rf"\begin{{tabular}}{{{''.join(sides)}}}", r"\toprule", line(table.header, _HEADING_WIDTH)]
    for rows in filter(None, (table.rows, table.foot)):
        lines += [r"\midrule", *map(line, rows)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}%", ""])


def _lines(cell: Cell, width: int = _CELL_WIDTH) -> list[str]:
    text = [rf"\textbf{{{escaped(line)}}}" if cell.strong else escaped(line) for line in _broken(cell.text, width)]
    return text + [rf"{{\scriptsize {escaped(line)}}}" for line in _broken(cell.note, _CELL_WIDTH + 10)]


def _broken(text: str, width: int) -> list[str]:
    """At spaces, so that a model's name stays whole unless it is very long."""
    lines = textwrap.wrap(unicodedata.normalize("NFC", text), width, break_long_words=False, break_on_hyphens=False)
    return [part for line in lines for part in textwrap.wrap(line, 2 * _CELL_WIDTH)]


def _cell(cell: Cell, side: str, width: int) -> str:
    lines = _lines(cell, width)
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}" + r"\\[-2pt]".join(lines) + r"\end{tabular}"


def _pieces(table: Table) -> Iterator[Table]:
    """Each repeats the header, the foot and the columns that name a row."""
    width = len(table.header)
    naming = 2 if table.rows[0][1].entry else 1
    for left in range(naming, width, _MOST_COLUMNS):
        header, *rows = (row[:naming] + row[left : left + _MOST_COLUMNS] for row in [table.header, *table.rows])
        foot = [row[:naming] + row[left : left + _MOST_COLUMNS] for row in table.foot]
        piece: list[list[Cell]] = []
        taken = 0
        for row in rows:
            height = max(len(_lines(cell)) for cell in row)
            if piece and taken + height > _MOST_LINES:
                yield table._replace(header=header, rows=piece, foot=foot)
                piece, taken = [], 0
            piece.append(row)
            taken += height
        yield table._replace(header=header, rows=piece, foot=foot)


def latex_files(sections: Iterable[Section], preface: str) -> dict[str, str]:
    """A document of all the tables, and each of them alone under latex/. The text of each file, by its path.

    Args:
        sections: The tables.
        preface: What a reader must know of all of them.
    """
    files: dict[str, str] = {}
    body = [_PREAMBLE + _DEFINITIONS, escaped(preface)]
    for section in sections:
        body.append(f"\\section*{{{escaped(section.title)}}}\n{escaped(section.caption)}")
        for table in section.tables:
            name = "-".join([section.name, *re.findall(r"[a-z0-9]+", table.title.lower())])[:180]
            while f"latex/{name}.tex" in files:
                name += "-again"
            files[f"latex/{name}.tex"] = _DEFINITIONS + tabular(table)
            body += (
                f"\\subsection*{{{escaped(table.title)}}}\n\\sbox{{\\avrtable}}{{%\n{tabular(piece)}}}\n"
                r"\ifdim\wd\avrtable>\linewidth\resizebox{\linewidth}{!}{\usebox{\avrtable}}\else\usebox{\avrtable}\fi"
                for piece in _pieces(table)
            )
    return {DOCUMENT: "\n\n".join([*body, "\\end{document}\n"]), **files}
