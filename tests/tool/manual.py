"""The man page and the bash completion agree with the command's own --help."""

import re
import subprocess
import unittest

from command import MM67, TOP, CommandTest

COMPLETE = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_mm67 "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""


def complete(*words: str) -> "list[str]":
    script = str(TOP / "tools" / "completion" / "mm67")
    args = ["bash", "-c", COMPLETE, "bash", script, MM67, *words]
    return subprocess.check_output(args, text=True).split()


class ManualTest(CommandTest):
    def commands(self) -> "list[str]":
        commands = re.findall(r"^  ([a-z]+)  ", self.mm67("--help").stdout, re.MULTILINE)
        self.assertIn("mul", commands)
        return commands

    def options(self, command: str) -> "set[str]":
        return set(re.findall(r"(?m)^  (?:-., |    )(--[\w-]+)", self.mm67(command, "-h").stdout))

    def test_the_man_page_has_each_option_and_no_other(self) -> None:
        page = (TOP / "tools" / "mm67.1").read_text().replace("\\-", "-")
        sections = dict(re.findall(r"(?ms)^\.SH MM67 (\w+)$(.*?)(?=^\.SH)", page))
        self.assertEqual([name.lower() for name in sections], self.commands())
        for name, text in sections.items():
            with self.subTest(name):
                tags = " ".join(re.findall(r"(?m)^\.TP\n(.*)", text))
                described = {*re.findall(r"--[\w-]+", tags), "--help", "--version"}
                self.assertEqual(described, self.options(name.lower()))

    def test_commands_and_options_complete(self) -> None:
        self.assertEqual(complete("mu"), ["mul"])
        for command in self.commands():
            self.assertEqual(set(complete(command, "--")), self.options(command))

    def test_values_complete(self) -> None:
        self.assertEqual(complete("mul", "--type", "=", "e"), ["e4m3", "e5m2"])
        self.assertEqual(complete("mul", "--activation", "g"), ["gelu", "gelu-tanh"])
        self.assertEqual(complete("mul", "a"), [])


if __name__ == "__main__":
    unittest.main()
