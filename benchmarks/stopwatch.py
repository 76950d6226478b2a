"""Runs the command in its arguments, then prints its seconds and peak memory on a last line.

A process inherits its parent's peak memory as its own, so the parent must be one as small as this.
"""

import resource
import subprocess
import sys
import time


def peak_bytes(who: int) -> int:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    print(f"\n{time.perf_counter() - start} {peak_bytes(resource.RUSAGE_CHILDREN)}")
    sys.exit(status)
