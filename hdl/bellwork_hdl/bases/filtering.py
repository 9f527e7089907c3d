"""One low-pass filter on both sides of a plant's equation. Being linear, it leaves that true.

Under `filter` the core predicts the filtered target. Under `noise_filter` it learns likewise, but
predicts the target itself: the filter passes 2**-shift of a new sample's error, so

    prediction = target - 2**shift (filtered target - filtered prediction)

in which the target cancels. A sample that is not learned may have no target. It clears the filter
and bypasses it, so that a model can run free on its own predictions. Each sample's noise cancels
that of its neighbours, so a filter that was cleared needs a time of `settling` again.
"""

from collections.abc import Sequence
from dataclasses import replace

from amaranth.hdl import Mux, Signal, Value

from ..fixed import Format
from ..pipeline import Delay, Pipeline, Timed, each, gated, shifted, subtract, unless
from ..pipeline.filters import LOW_PASS_SHIFT, low_pass
from ..registers import Access, Register
from .basis import Sample

SETTLING = Format(9, 0, signed=False)
NOISE_FILTER_REGISTERS = (
    Register("noise_filter", Access.SETTING, LOW_PASS_SHIFT, "as `filter`, on the learning alone"),
    Register("settling", Access.SETTING, SETTLING, "samples not learned after that was cleared"),
)


def filtered(pipe: Pipeline, sample: Sample) -> Sample:
    """With a `noise_filter`, it gains the field `error_shift`, for `unfiltered`."""
    [shift], [restart] = sample.settings["filter"], sample.fields["restart"]
    bypass = None
    if noise_filter := sample.settings.get("noise_filter"):
        [noise], [step] = noise_filter, sample.settings["step"]
        operands = noise, step, sample.learn, restart
        bypass = pipe.logic(_bypasses, *operands, cost=2 * Delay.LUT, name="bypass")
        restart = pipe.logic(Value.__or__, restart, bypass, cost=Delay.LUT, name="restart")
        shift = pipe.registered(
            pipe.logic(_either, noise, noise, shift, cost=Delay.LUT, name="shift")
        )
        error_shift = gated(pipe, noise, bypass.rewired(~bypass.value))
        sample = replace(
            sample,
            learn=unless(pipe, sample.learn, _is_settling(pipe, sample, bypass)),
            fields={**sample.fields, "error_shift": [error_shift]},
        )

    def smooth(x: Timed) -> Timed:
        smoothed = low_pass(pipe, x, shift, restart, sample.real)
        if bypass is None:
            return smoothed
        return pipe.logic(Mux, bypass, x, smoothed, cost=Delay.LUT, name="x", fraction=x.fraction)

    return replace(sample, x=each(pipe, smooth, sample.x), target=each(pipe, smooth, sample.target))


def unfiltered(
    pipe: Pipeline, targets: Sequence[Timed], sample: Sample, predictions: Sequence[Timed]
) -> list[Timed]:
    """The predictions of `targets`, from those of the `sample` that `filtered` made of them."""
    [shift], results = sample.fields["error_shift"], []
    for given, smooth, prediction in zip(targets, sample.target, predictions, strict=True):
        target = pipe.logic(
            _either,
            shift,
            given,
            smooth,
            cost=2 * Delay.LUT,
            name="target",
            fraction=given.fraction,
        )
        error = shifted(pipe, subtract(pipe, smooth, prediction), shift, Value.shift_left)
        results.append(subtract(pipe, target, error, "prediction"))
    return results


def _is_settling(pipe: Pipeline, sample: Sample, bypass: Timed) -> Timed:
    [settling], left = sample.settings["settling"], Signal(SETTLING.shape)
    real, bypass = pipe.align([sample.real, pipe.registered(bypass)])
    with pipe.m.If(pipe.valid(real.time) & real.value):
        pipe.m.d.sync += left.eq(Mux(bypass.value, settling.value, left - left.any()))
    return Timed(bypass.value | left.any(), time=real.time, delay=2 * Delay.LUT, name="settling")


def _bypasses(noise_filter: Value, step: Value, learn: Value, restart: Value) -> Value:
    return noise_filter.any() & ~(learn & step.any() & ~restart)


def _either(noise_filter: Value, with_it: Value, without: Value) -> Value:
    return Mux(noise_filter.any(), with_it, without)
