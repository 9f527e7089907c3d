"""The reports of `fit` and `solve`."""

from collections.abc import Sequence

from ..models import Rows
from ..models.rows import matrix, part, row_count
from ..workflows.fit import Fit
from ..workflows.solve import Solved
from . import sections
from .maps import MOST_POINTS, fit_and_residuals
from .page import Page


def describe_solved(page: Page, solved: Solved, rows: Rows, command: Sequence[str]) -> None:
    fit_and_residuals(page, solved.model, rows)
    sections.settings(page, solved.model, solved.device, command)


def describe_fit(page: Page, fit: Fit, rows: Rows, command: Sequence[str]) -> None:
    model = fit.model
    page.facts(
        {
            "rows": fit.rows,
            "RMSE": fit.rmse,
            **({} if fit.held_out_rmse is None else {"held-out RMSE": fit.held_out_rmse}),
            "basis": model.design.basis.kind(),
            "size": model.size,
            "λ": fit.smooth,
            "rule": model.design.rule.name,
            "passes": fit.passes,
            "saturated": fit.saturation.total,
        }
    )
    fit_and_residuals(page, model, rows, deviations=fit.deviations)

    watched = "held-out rows; the best weights were kept" if fit.held_out else "some of the rows"
    sections.learning_curve(
        page,
        fit.learning_curve.samples,
        dict(zip(model.predicts, fit.learning_curve.errors.T, strict=True)),
        "samples learned",
        f"The error while the device learned, on {watched}.",
    )
    if fit.exact:
        rows = part(rows, ~model.samples(rows, learn=True)[1])
        rows = part(rows, slice(None, None, 1 + row_count(rows) // MOST_POINTS))
        with model.on("model") as device:
            learned, _ = model.predictor(device)(rows)
        targets = matrix(rows, model.predicts)
        caption = "Float is the same penalised least-squares problem, solved directly on the host."
        sections.against_float(page, model, targets, learned, fit.exact(rows), caption)
    sections.saturation(page, model, fit.saturation)
    sections.settings(page, model, fit.device, command)
