"""Tables for prompts and notebooks."""

import html
from collections.abc import Iterable, Sequence

from truefit._statistics import Statistics


class Report(str):
    """Text that a prompt or a notebook shows as it would be printed."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str.__str__(self).rstrip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"


def _cells(row: Iterable[object]) -> list[str]:
    return [f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row]


def html_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """A table in which every cell stays text."""

    def line(tag: str, row: Iterable[object]) -> str:
        cells = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in _cells(row))
        return f"<tr>{cells}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def model_html(model: Statistics, title: str, terms: Iterable[str], notes: Iterable[str]) -> str:
    """A title, the coefficients, the quality of the fit, and notes."""
    figures = model._core.coefficients, model.std_errors, model.t_statistics, model.p_values
    estimates = html_table(
        ["term", "coefficient", "std. error", "t", "p", "95% low", "95% high"],
        zip(terms, *figures, *model.coefficient_interval(), strict=True),
    )
    quality = {
        "rows": model.n,
        "skipped": model.skipped,
        "residual SD": model.residual_sd,
        "R²" if model.centred else "uncentred R²": model.r_squared,
        "AIC": model.aic,
        "BIC": model.bic,
    }
    remarks = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
    return (
        f"<div><p><code>{html.escape(title)}</code></p>{estimates}"
        f"{html_table(list(quality), [quality.values()])}{remarks}</div>"
    )
