"""Personal taste mixed with what is rising now, in proportions learned on earlier windows."""

from nightreel.tasks.models.blend.lessons import Lesson
from nightreel.tasks.models.blend.model import Blend

__all__ = ["Blend", "Lesson"]
