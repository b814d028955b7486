"""Each example checks its own result against an outside reference, and then says so."""

import subprocess
import sys

import pytest

from daemons import ROOT

MPIEXEC = "mpiexec.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader -n 3".split()


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("examples/python/*.py")))
def test_the_example_agrees_with_its_reference(name: str) -> None:
    if name == "shared_weights":
        pytest.importorskip("torch")
        pytest.importorskip("safetensors")
    launcher = MPIEXEC if name == "mpi_scan" else []
    command = [*launcher, sys.executable, str(ROOT / f"examples/python/{name}.py")]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout
    assert output.endswith(" agrees\n")
    assert not launcher or output.startswith("3 ranks")
