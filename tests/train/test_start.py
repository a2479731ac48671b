import subprocess
import sys

_SCRIPT = """
import gc
from gnnx.cli.start import importing

before = gc.get_freeze_count()
with importing(runs_torch=False):
    assert not gc.isenabled()
    import numpy
assert gc.isenabled() and gc.get_freeze_count() > before
with importing():  # as from a program that has loaded the libraries itself
    assert gc.isenabled()
"""


def test_the_collector_rests_only_during_the_first_imports():
    done = subprocess.run([sys.executable, "-c", _SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
