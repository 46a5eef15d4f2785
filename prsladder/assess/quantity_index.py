"""All quantities in one flat vector, so that a replicate's arithmetic is a few array operations."""

from collections.abc import Sequence

import numpy as np

from prsladder.assess.measure import Quantity, Values
from prsladder.survival.compiled import Floats


class QuantityIndex:
    """Where each quantity lies in the vector. The first axis of a quantity is the horizon."""

    def __init__(self, quantities: Sequence[Quantity], apparent: Values) -> None:
        self.shapes = {quantity.name: apparent[quantity.name].shape for quantity in quantities}
        sizes = [int(np.prod(shape)) for shape in self.shapes.values()]
        self.spans = {
            name: slice(end - size, end)
            for name, size, end in zip(self.shapes, sizes, np.cumsum(sizes), strict=True)
        }
        self.tabled = np.repeat(np.array([quantity.tabled for quantity in quantities], bool), sizes)

    def view(self, vector: Floats, name: str) -> Floats:
        return vector[self.spans[name]].reshape(self.shapes[name])

    def vector(self, by_horizon: Sequence[Values], whole: Values) -> Floats:
        """Of values at each horizon, and of `whole` quantities. Any that are not given are missing."""
        vector = np.full(len(self.tabled), np.nan)
        for row, values in enumerate(by_horizon):
            for name, value in values.items():
                self.view(vector, name)[row] = value
        for name, value in whole.items():
            self.view(vector, name)[:] = value
        return vector
