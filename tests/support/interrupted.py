"""Runs a night that names each point it passes, and sends itself a signal at one of them.

python -m tests.support.interrupted SOURCE HOME TOP_N POINT SIGNAL
"""

import os
import shutil
import signal
import sys
from collections import Counter
from functools import wraps
from pathlib import Path

from nightreel.flows import nightly
from nightreel.flows.progress import Progress
from nightreel.warehouse import database

source, home, top_n, chosen, signal_name = sys.argv[1:]
passed = Counter()


def reach(what):
    passed[what] += 1
    point = f"{what} #{passed[what]}"
    print(point, flush=True)
    if point == chosen:
        os.kill(os.getpid(), signal.Signals[signal_name])


def watch(owner, name, describe):
    original = getattr(owner, name)

    @wraps(original)
    def watched(*arguments, **options):
        reach(f"before {describe(*arguments)}")
        result = original(*arguments, **options)
        reach(f"after {describe(*arguments)}")
        return result

    setattr(owner, name, watched)


def renaming(_, target):
    folder = Path(target).parent
    if "folds" in folder.parts:
        return "storing a fit"
    return f"rename {folder.name if folder.name in ('history', 'publications') else target.name}"


watch(Path, "replace", renaming)
watch(shutil, "rmtree", lambda *_: "clean-up")
watch(Progress, "stage", lambda _, name: f"stage {name}")
watch(database, "sql_text", lambda name: f"sql {name}")
nightly(source, home, models="item_cf", top_n=int(top_n))
