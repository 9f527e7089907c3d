"""What the models of static maps share."""

from dataclasses import replace

import numpy as np

from .basis import BasisModel, Batch


class StaticModel(BasisModel):
    def condition(self, batch: Batch) -> Batch:
        if "smoothing_step" not in batch.settings:
            return batch
        derived = batch.fields["order"].any(axis=1)
        return replace(batch, step=np.where(derived, batch.settings["smoothing_step"], batch.step))
