"""A plugin that takes NumPy's 80-bit type away, as on Windows and Apple silicon.

Run: python -m pytest -p tests.without_80_bits
"""

import numpy as np

np.longdouble = np.float64
