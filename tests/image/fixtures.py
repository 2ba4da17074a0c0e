"""What the tests of mm67 info and mm67 inspect share. They run from the top of the build."""

import json
import os
import sys
import unittest
from pathlib import Path
from typing import Any, NoReturn

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tool"))
from command import MM67, CommandTest

__all__ = ["FIXTURES", "MM67", "ImageTest", "configured", "mock_driver", "run_tests", "skip"]

BUILD = Path.cwd()
FIXTURES = BUILD / "tests" / "image" / "built"


def configured(name: str) -> str:
    """The value of a macro in config.h."""
    for line in (BUILD / "config.h").read_text().splitlines():
        if line.startswith(f"#define {name} "):
            return line.split(maxsplit=2)[2].strip('"')
    raise KeyError(name)


def mock_driver(gpus: str, **variables: str) -> dict[str, str]:
    """An environment in which tests/module/mock_driver.c is the driver."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("CUDA_")}
    paths = [str(BUILD / "tests" / "module" / "mock"), *filter(None, [env.get("LD_LIBRARY_PATH")])]
    return {**env, "LD_LIBRARY_PATH": ":".join(paths), "MOCK_GPUS": gpus, **variables}


class ImageTest(CommandTest):
    def json_lines(self, *args: str, **how: Any) -> list[Any]:
        return [json.loads(line) for line in self.mm67(*args, "--json", **how).stdout.splitlines()]

    def inspect(self, path: Path, *args: str, **how: Any) -> Any:
        (report,) = self.json_lines("inspect", str(path), *args, **how)
        return report


def skip(reason: str) -> NoReturn:
    print(f"SKIP: {reason}")
    sys.exit(77)


def run_tests(needs_fixtures: bool) -> None:
    if needs_fixtures and "0" in (configured("MM67_HAVE_CUDA"), configured("MM67_HAVE_LIBELF")):
        skip("this test needs a build with CUDA and libelf")
    unittest.main(verbosity=2)
