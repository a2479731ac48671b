import subprocess
import sys
from pathlib import Path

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


def test_training_does_not_import_pandas_or_scikit_learn():
    # DGL 2 imports pandas itself.
    script = "import sys, gnnx.dgl_compat; before = {*sys.modules}; import gnnx.train;"
    script += "print({'pandas', 'sklearn'} & sys.modules.keys() - before)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr


def test_a_report_does_not_import_torch():
    script = "import sys, gnnx.report; print({'torch', 'numba'} & sys.modules.keys())"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr


def test_a_dgl_that_imports_ogb_starts_no_version_check():
    Path("dgl.py").write_text("import ogb.version")
    Path("outdated.py").write_text("def check_outdated(*_): print('asked')")
    script = "import gnnx.dgl_compat, outdated, sys; print('ogb' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr
