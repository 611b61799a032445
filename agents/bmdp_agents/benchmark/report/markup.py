"""Tables as Markdown, LaTeX and CSV. Labels are users' text, and stay text in each."""

import re
from collections.abc import Sequence
from csv import QUOTE_NONNUMERIC
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # which would continue the \\ of the line before
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "×": r"$\times$",
}


class Label(str):
    """A user's text in a cell of a table."""


def markdown(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    header, *body = ([_in_markdown(cell) for cell in line] for line in (header, *body))
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def _in_markdown(cell: str) -> str:
    if not isinstance(cell, Label):
        return cell
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(cell.split()))


def latex(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """A `tabular` with the rules of the booktabs package."""
    first, *rest = (" & ".join(map(_in_latex, line)) + r" \\" for line in (header, *body))
    lines = [rf"\begin{{tabular}}{{{'l' * len(header)}}}", r"\toprule", first, r"\midrule", *rest]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _in_latex(cell: str) -> str:
    return re.sub(r"-(?=-)", "-{}", " ".join(cell.split()).translate(str.maketrans(_LATEX)))


def csv(table: "pd.DataFrame") -> str:
    """With a quote mark before any text that a spreadsheet would run as a formula."""

    def defuse(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]|[\t\r]", cell) else cell

    words = {name: table[name].map(defuse) for name in table if table[name].dtype.kind == "O"}
    safe = table.assign(**words).rename(columns=defuse)
    return safe.to_csv(index=False, lineterminator="\n", quoting=QUOTE_NONNUMERIC)
