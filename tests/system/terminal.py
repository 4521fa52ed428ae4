"""Usage: terminal.py RAILYARD [CASE...]. Types into a real pseudo-terminal, at a testbed that has node0001."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import sys
import termios
import time
from typing import Callable

RAILYARD = sys.argv[1]
EXEC = f"{RAILYARD} exec node0001"
PATIENCE_S = 60
CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"
STREAMS = "sh -c 'for n in 0 1 2; do test -t $n && s=${s}T || s=${s}p; done; echo streams=$s'"


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)


class Terminal:
    """A terminal of 30 by 100 with a user's shell on it. Unlike bash, dash never mends the terminal's modes."""

    def __init__(self) -> None:
        child, self.master = pty.fork()
        if child == 0:
            os.execvpe("dash", ["dash", "-i"], {**os.environ, "PS1": "here> ", "TERM": "xterm", "HISTFILE": ""})
        self.unread = b""
        self.resize(30, 100)
        self.expect("here> ")
        self.modes = termios.tcgetattr(self.master)

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def expect(self, pattern: str) -> bytes:
        """Returns all up to the end of the match."""
        while not (match := re.search(pattern.encode(), self.unread)):
            assert select.select([self.master], [], [], PATIENCE_S)[0], f"no {pattern!r} in {self.unread[-2000:]!r}"
            self.unread += os.read(self.master, 1 << 16)
        seen, self.unread = self.unread[: match.end()], self.unread[match.end() :]
        return seen

    def is_restored(self) -> bool:
        return termios.tcgetattr(self.master) == self.modes

    def finish(self, status: int = 0) -> bytes:
        seen = self.expect("here> ")
        assert self.is_restored(), "the terminal's modes have changed"
        self.type("echo status=$?\n")
        said = self.expect(r"status=\d+\r\nhere> ")
        assert f"status={status}\r".encode() in said, seen + said
        return seen

    def run(self, line: str, pattern: str, status: int = 0) -> None:
        self.type(line + "\n")
        seen = self.finish(status).partition(b"\n")[2]
        assert re.search(pattern.encode(), seen), f"{line}: no {pattern!r} in {seen[-2000:]!r}"

    def start_sleeper(self, before: str = "", after: str = "") -> None:
        # Python's own handler misses a SIGINT that comes just before input() reads.
        program = "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL); print(6 * 7); input()"
        self.type(f'{before}{EXEC} -- python3 -Sc "{program}"{after}\n')
        self.expect("42\r\n")


def case_shell(terminal: Terminal) -> None:
    terminal.type(f"{EXEC} -- env PS1='node> ' bash --norc\n")
    terminal.expect("[^']node> ")
    terminal.type("tty; stty size\n")
    terminal.expect(r"/dev/pts/\d+\r\n30 100\r\n")
    terminal.type("sh -c 'echo $((6 * 7)); exec sleep 600'\n")
    terminal.expect("42\r\n")
    terminal.type(CTRL_Z)
    terminal.expect("Stopped")
    terminal.type("kill -9 %1; sh -c 'echo $((6 * 7)); exec sleep 600'\n")
    terminal.expect("42\r\n")
    terminal.type(CTRL_C + "echo status=$?\n")
    terminal.expect("status=130")
    terminal.type("""sh -c 'trap "stty size; exit" WINCH; echo $((6 * 7)); while sleep 0.1; do :; done'\n""")
    terminal.expect("42\r\n")
    terminal.resize(41, 133)
    terminal.expect("41 133\r\n")
    terminal.type("exit 7\n")
    terminal.finish(7)


def case_top(terminal: Terminal) -> None:
    terminal.type(f"{EXEC} -- top\n")
    terminal.expect("COMMAND")
    terminal.type(CTRL_Z)
    terminal.expect("here> ")
    assert terminal.is_restored()
    terminal.type("fg\n")
    terminal.expect("COMMAND")
    terminal.type("q")
    terminal.finish()


def case_choice(terminal: Terminal) -> None:
    terminal.run(f"{EXEC} -- {STREAMS}", "^streams=TTT\r\n")
    terminal.run(f"{EXEC} --no-tty -- {STREAMS}", "^streams=ppp\r\n")
    terminal.run(f"{EXEC} -- {STREAMS} | cat", "^streams=ppp\r\n")
    terminal.run(f"echo | {EXEC} -- {STREAMS}", "^streams=ppp\r\n")
    terminal.run(f"{EXEC} -- {STREAMS} 2>/dev/null", "^streams=ppp\r\n")
    terminal.run(f"{EXEC} -- {STREAMS} & wait $!", "streams=ppp\r\n")
    terminal.run(f"{EXEC} --tty -- {STREAMS} </dev/null | cat", "^streams=TTT\r")
    terminal.run(f"printf unfinished | {EXEC} --tty -- wc -c", "10\r")
    terminal.run(f"{EXEC} -- /no-such-program", "command not found\r\n", 127)
    terminal.run(f"{RAILYARD} exec node0999 -- true", "node0999", 2)


def case_rsh(terminal: Terminal) -> None:
    terminal.run(f"{RAILYARD} rsh node0001 tty", "not a tty", 1)
    terminal.run(f"{RAILYARD} rsh -t node0001 tty", "/dev/pts/")
    terminal.type(f"PS1='node> ' SHELL=dash {RAILYARD} rsh node0001\n")
    terminal.expect("[^']node> ")
    terminal.type(CTRL_D)
    terminal.finish()


def case_output_is_whole_and_exact(terminal: Terminal) -> None:
    terminal.type(f"{EXEC} -- seq 100000\n")
    terminal.expect("100000\r\n")
    assert terminal.finish() == "".join(f"{n}\r\n" for n in range(1, 100001)).encode() + b"here> "
    terminal.run(f"""{EXEC} -- sh -c 'stty -opost; printf "a\\nb\\r\\n"'""", "^a\nb\r\nhere")


def case_other_jobs_still_print_whole_lines(terminal: Terminal) -> None:
    terminal.start_sleeper(before="(until test -e go; do sleep 0.1; done; expr 6 + 7) & ")
    with open("go", "w", encoding="ascii"):
        terminal.expect("13\r\n")
    terminal.type("\n")
    terminal.finish()


def case_ctrl_z_bg_and_fg(terminal: Terminal) -> None:
    terminal.start_sleeper()
    terminal.type(CTRL_Z)
    terminal.finish(128 + signal.SIGTSTP)
    terminal.run("bg; sleep 0.3; jobs", "Running")
    terminal.type("fg\n")
    wait_until(lambda: not terminal.is_restored())
    terminal.type("\n")
    terminal.finish()


def case_ctrl_c_reaches_the_script_too(terminal: Terminal) -> None:
    terminal.start_sleeper(before="""sh -c 'trap "exit 9" INT; """, after="; sleep 600'")
    terminal.type(CTRL_C)
    terminal.finish(9)


def case_two_at_once(terminal: Terminal) -> None:
    both = f"{EXEC} -- sleep 0.3 </dev/tty & sleep 0.1; {EXEC} -- sleep 0.6; wait"
    terminal.run(f"sh -c '{both}'", "^here> ")


def case_what_it_leaves_running_lives_on(terminal: Terminal) -> None:
    terminal.run(f"{EXEC} -- sh -c '(sleep 0.3; echo unseen; touch lived) &'", "here> ")
    wait_until(lambda: os.path.exists("lived"))


def case_signals_restore_the_terminal(terminal: Terminal) -> None:
    for number in signal.SIGTERM, signal.SIGKILL:
        terminal.start_sleeper()
        assert not terminal.is_restored()
        os.killpg(os.tcgetpgrp(terminal.master), number)
        wait_until(terminal.is_restored)
        terminal.finish(128 + number)


def case_the_end_of_the_testbed_restores_the_terminal(terminal: Terminal) -> None:
    terminal.start_sleeper()
    assert os.system(f"{RAILYARD} down 2>/dev/null") == 0
    terminal.finish(1)


def main() -> None:
    for name in sys.argv[2:] or [name[5:] for name in globals() if name.startswith("case_")]:
        terminal = Terminal()
        globals()[f"case_{name}"](terminal)
        os.close(terminal.master)
        print("ok", name, flush=True)


main()
