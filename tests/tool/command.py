"""Runs the mm67 command, which $MM67 names, in a scratch directory."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

MM67 = os.path.abspath(os.environ.get("MM67", "mm67"))
TOP = Path(__file__).resolve().parents[2]


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name).resolve()

    def mm67(
        self, *args: str, code: "int | None" = 0, **how: Any
    ) -> "subprocess.CompletedProcess[str]":
        how.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(
            [MM67, *args],
            cwd=self.dir,
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
            check=False,
            **how,
        )
        if code is not None:
            self.assertEqual(done.returncode, code, f"mm67 {' '.join(args)}: {done.stderr}")
        return done
