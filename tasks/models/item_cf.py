"""Item-based collaborative filtering."""

from typing import Annotated

import numpy as np
from pydantic import Field

from nightreel.tasks.models.contract import Model, Search
from nightreel.tasks.models.neighbors import SparseProduct
from nightreel.tasks.models.similarity import similar_items
from nightreel.tasks.models.sparse import binary
from nightreel.tasks.models.training_set import COOCCURRENCE, Shape, Statistic, TrainingSet


class ItemCF(Model):
    """Each item of a user's history gives its cosine similarity to each of its nearest items."""

    neighbors: Annotated[int, Field(ge=1, le=2000), Search(5, 300, log=True)] = 10
    """How many nearest items each item keeps."""

    def statistics(self) -> tuple[Statistic, ...]:
        return (COOCCURRENCE,)

    def memory_bytes(self, shape: Shape) -> int:
        return 48 * shape.items * self.neighbors + 12 * shape.ratings

    def fit(self, train: TrainingSet) -> SparseProduct:
        every_item = np.ones(train.shape.items, np.bool_)
        similar = similar_items(train, every_item, self.neighbors, shrinkage=0)
        return SparseProduct(binary(train.by_user), similar.as_rows())
