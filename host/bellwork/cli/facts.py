"""The keys that several commands' JSON has."""

from dataclasses import asdict
from typing import Any

import bellwork


def of_model(model: bellwork.Model) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "kind": model.kind,
        "rule": model.design.rule.name,
        "ranges": model.ranges,
        "guards": model.guards and vars(model.guards),
    }
    match model:
        case bellwork.StaticMap():
            origin = {"solved_on_host": model.solved_on_host} if model.solved_on_host else {}
            facts |= {"basis": model.design.basis.kind(), "size": model.size} | origin
            facts["warps"] = {name: warp._asdict() for name, warp in model.warps.items()}
        case bellwork.StateSpaceModel():
            facts |= {"states": model.predicts, "inputs": model.driven_by, "dt": model.dt}
            facts |= {name: getattr(model, name) for name in ("A", "B", "c", "signs", "curves")}
        case bellwork.InputOutputModel():
            facts |= {"inputs": model.driven_by, "outputs": model.predicts, "dt": model.dt}
            facts |= {"lags": model.lags, "curves": model.curves}
    return facts


def of_pace(model: bellwork.Model) -> dict[str, float | None]:
    return {"step": None, "forget": None, **model.pace}


def of_saturation(saturation: bellwork.models.Saturation) -> dict[str, int]:
    return {"saturated": saturation.total, **asdict(saturation)}


def of_left_out(left_out: bellwork.models.LeftOut, unnamed: int = 0) -> dict[str, Any]:
    return {"left_out": left_out.count + unnamed, "left_out_rows": vars(left_out)}


def of_map(result: bellwork.Fit | bellwork.Solved) -> dict[str, Any]:
    smooths = result.smooth_by_output
    return {
        "device": result.device,
        "rows": result.rows,
        **of_left_out(result.left_out),
        "rmse": result.rmse,
        "rmse_by_output": dict(zip(result.model.predicts, result.rmse_by_output, strict=True)),
        "smooth_by_output": smooths and dict(zip(result.model.predicts, smooths, strict=True)),
        "gaps": result.gaps,
        **of_model(result.model),
        **of_saturation(result.saturation),
    }
