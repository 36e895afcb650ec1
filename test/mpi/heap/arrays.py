"""Usage: arrays.py INSPECT_LIBRARY. Checks NumPy's arrays under the heap."""

import ctypes
import os
import sys

import numpy as np

is_shared = ctypes.CDLL(sys.argv[1]).is_shared
is_shared.argtypes, is_shared.restype = [ctypes.c_void_p], ctypes.c_bool

for length in (2048, 10**6):
    ones = np.ones(length)
    total = 2 * ones + ones * ones
    zeros = np.zeros(length)
    assert all(is_shared(array.ctypes.data) for array in (ones, total, zeros))
    assert (total == 3).all() and not zeros.any()
assert not is_shared(np.ones(10).ctypes.data)

if (pid := os.fork()) == 0:
    total += 1
    os._exit(int((total != 4).any()))
assert os.waitpid(pid, 0)[1] == 0 and (total == 3).all()
