"""The baseline whose two biases each ignore the other."""

from nightreel.tasks.models.baseline import Baseline
from nightreel.tasks.models.mean import GLOBAL_MEAN
from nightreel.tasks.models.training_set import Statistic


class BaselineIndependent(Baseline):
    """Adds user and item biases, each found alone, to the mean.

    mu + b_u + b_i, each bias a shrunk mean distance from mu.
    """

    def user_biases(self) -> Statistic:
        return Statistic("independent_user_biases", (("reg", self.user_reg),), (GLOBAL_MEAN,))
