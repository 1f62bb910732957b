"""Does what solver.c does, with the kernel of the last library that it is given."""
import ctypes
import os
import sys

mode = os.RTLD_DEEPBIND if "DEEPBIND" in os.environ else os.RTLD_LOCAL
kernel = [ctypes.CDLL(path, mode) for path in sys.argv[1:]][-1].sum_of_squares
kernel.restype = ctypes.c_double
values = (ctypes.c_double * 3)(1, 2, 3)
print("%g" % sum(kernel(values, 3) for _ in range(3)))
