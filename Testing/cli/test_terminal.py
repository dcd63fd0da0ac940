import os
import subprocess
import sys


def test_a_reader_that_has_gone_is_no_error(demo_inputs):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "SegConsensusLib", "inspect", demo_inputs / "rater1.seg.nrrd"]
    process = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (process.returncode, process.stderr) == (0, "")
