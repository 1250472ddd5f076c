"""A word's senses, and their shares over time and between groups. docs/senses.md has the method.

`views`, or an encoder, give each use vectors, and `clusters` divides the uses, blind to dates.
`shares` then puts the senses to the one estimator of change. `find` joins these steps.
"""

from fastdbe.sense.find import senses
from fastdbe.sense.result import Senses

__all__ = ["Senses", "senses"]
