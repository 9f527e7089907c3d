"""The report of a fit."""

from collections.abc import Sequence

import numpy as np

from ..fitting import Fit
from ..models import Rows
from ..models.rows import part, row_count
from . import sections
from .maps import MOST_POINTS, fit_and_residuals
from .page import Page

_HEADLINES = {"rows": "rows", "rmse": "RMSE", "basis": "basis", "size": "size", "smooth": "λ"}


def describe_fit(page: Page, fit: Fit, rows: Rows, command: Sequence[str]) -> None:
    model, facts = fit.model, fit.facts()
    headlines = _HEADLINES | {"passes": "passes", "saturated": "saturated"}
    page.facts({label: facts[key] for key, label in headlines.items()})
    fit_and_residuals(page, model, rows)

    watched = "held-out rows; the best weights were kept" if fit.held_out else "some of the rows"
    sections.learning_curve(
        page,
        fit.training.samples,
        dict(zip(model.predicts, fit.training.errors.T, strict=True)),
        "samples learned",
        f"The error while the device learned, on {watched}.",
    )
    if fit.exact:
        rows = part(rows, ~model.samples(rows, learn=True)[1])
        rows = part(rows, slice(None, None, 1 + row_count(rows) // MOST_POINTS))
        with model.on("model") as device:
            learned, _ = model.predictor(device)(rows)
        targets = np.column_stack([rows[name] for name in model.predicts])
        caption = "Float is the same penalised least-squares problem, solved directly on the host."
        sections.against_float(page, model, targets, learned, fit.exact(rows), caption)
    sections.saturation(page, model, fit.saturation)
    sections.settings(page, model, fit.device, command)
