"""Speed and memory, each module a command: `python -m benchmarks.<name>`."""

import os

# One thread on every side. This runs before any benchmark imports NumPy.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
