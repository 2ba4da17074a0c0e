"""mm67 run leaves a program its arguments, environment, exit status and signals."""

import os
import pty
import signal
import subprocess
import sys
import unittest

MM67 = os.path.abspath(os.environ.get("MM67", "mm67"))


class RunTest(unittest.TestCase):
    options: "tuple[str, ...]" = ()

    def start(self, *arguments, **how):
        command = [MM67, "run", *self.options, *arguments]
        how |= dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command, text=True, **how)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, *arguments, **how):
        process = self.start(*arguments, **how)
        return (*process.communicate("input", timeout=60), process.returncode)

    def test_arguments_input_and_status_pass(self):
        script = 'cat; printf "[%s]" "$@"; exit 42'
        out, _, status = self.finish("sh", "-c", script, "sh", "--stats", "a b", "$(x)", "")
        self.assertEqual((out, status), ("input[--stats][a b][$(x)][]", 42))

    def test_the_users_preloads_stay_first(self):
        mine = (os.environ.get("LD_PRELOAD") or "") + " libm.so.6"
        out, _, _ = self.finish("printenv", "LD_PRELOAD", env=os.environ | {"LD_PRELOAD": mine})
        self.assertRegex(out, f"^{mine}:/.*/libmm67-blas.so.0:/.*/libmm67-cublas.so\n")

    def test_a_program_that_cannot_run_is_named(self):
        for program, expected in (("no-such-program", 127), ("/", 126)):
            _, errors, status = self.finish(program)
            self.assertEqual(status, expected)
            self.assertIn(f"cannot run {program}", errors)
        self.assertEqual(self.finish()[2], 2)

    def test_death_by_a_signal_is_seen(self):
        self.assertEqual(self.finish("sh", "-c", "kill -TERM $$")[2], -signal.SIGTERM)

    def test_signals_reach_the_program(self):
        # Under nohup it would be ignored, and a shell cannot trap it then.
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))
        for name in ("TERM", "HUP", "USR1"):
            process = self.start("sh", "-c", f"trap 'exit 9' {name}; echo; read x")
            process.stdout.readline()
            process.send_signal(getattr(signal, "SIG" + name))
            self.assertEqual(process.wait(60), 9)

    def test_killing_the_command_kills_the_program(self):
        process = self.start("sh", "-c", "echo; exec sleep 60")
        process.stdout.readline()
        process.kill()
        process.communicate(timeout=30)

    def test_a_terminals_interrupt_arrives_once(self):
        script = """from signal import *
pthread_sigmask(SIG_BLOCK, [SIGINT]); print(flush=True); sigwait([SIGINT])
raise SystemExit(8 if sigtimedwait([SIGINT], 0.2) else 9)"""
        child, terminal = pty.fork()
        if child == 0:
            os.execv(MM67, [MM67, "run", *self.options, sys.executable, "-c", script])
        self.addCleanup(os.close, terminal)
        os.read(terminal, 100)
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 9)

    def test_an_ignored_signal_stays_ignored(self):
        def ignore():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)

        self.assertEqual(self.finish("sh", "-c", "kill -HUP $$; exit 5", preexec_fn=ignore)[2], 5)


class StatsTest(RunTest):
    options = ("--stats",)

    def test_it_says_that_no_call_arrived(self):
        self.assertIn("no call arrived", self.finish("true")[1])


if __name__ == "__main__":
    unittest.main()
