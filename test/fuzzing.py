"""Seeded mutations of valid inputs, and running a parser on them through fuzz/server.c."""

import os
import random
import subprocess
from dataclasses import dataclass

from launch import ROOT
from planning import PLANNERS
from sanitized import SANITIZERS, get_wrap_flags, run_gcc

FUZZ = ROOT / "test" / "fuzz"
PLAN_TOOL = [*sorted((ROOT / "ompi/tools/cartneigh-plan").glob("*.c")), *PLANNERS]
# Multiplies the number of inputs. A larger factor only appends inputs.
INPUT_COUNT_FACTOR = int(os.environ.get("CARTNEIGH_FUZZ_EFFORT", "1"))

NUMBERS = [
    *(str(2**bits + step) for bits in (0, 3, 8, 16, 31, 32, 63, 64) for step in (-1, 0, 1)),
    *["-1", "-0", "+1", "-65536", "-2147483648", "-2147483649", "-9223372036854775808"],
    *["007", "0x10", "1e9", "1.5", "nan", "1k", "2G", "2047m", "2147483647g", "-2g", "9999999999G"],
]
SPECIAL_STRINGS = [*" \t\r\n,;=#x+-\"'\\\0\x01\x7f\xff", "\r\n", "\xef\xbb\xbf", "%s%n", "a" * 999]


class Mutator(random.Random):
    """Generates mutated inputs as Latin-1 strings, with one character per byte."""

    def mutate_text(self, text):
        start = self.randint(0, len(text))
        end = min(len(text), start + self.choice((0, 1, 1, 5, 50)))
        digits = [i for i, character in enumerate(text) if "0" <= character <= "9"]
        if digits and self.random() < 0.5:
            start = self.choice(digits)
            return text[:start] + self.choice((*NUMBERS, *"0123456789" * 3)) + text[start + 1 :]
        part = text[start:end]
        replacements = (
            "",
            part * self.choice((2, 9, 300)),
            part.encode("latin-1").swapcase().decode("latin-1"),
            chr(self.randrange(256)),
        )
        return (
            text[:start]
            + self.choice((*replacements, *self.sample(SPECIAL_STRINGS, 3)))
            + text[end:]
        )

    def generate_texts(self, examples, count):
        for _ in range(count * INPUT_COUNT_FACTOR):
            text = self.choice(examples)
            for _ in range(self.choice((1, 1, 2, 4))):
                text = self.mutate_text(text)
            yield text

    def generate_commands(self, examples, count):
        """Each of examples is a list of options, and each option is [name] or [name, value]."""
        for _ in range(count * INPUT_COUNT_FACTOR):
            options = [list(option) for option in self.choice(examples)]
            for _ in range(self.choice((1, 1, 2, 4))):
                option, random_value = self.choice(options), self.random()
                if random_value < 0.4:
                    options.append(list(self.choice(self.choice(examples))))
                elif random_value < 0.45 and len(option) > 1:
                    option.pop()
                else:
                    option[-1] = self.mutate_text(option[-1]).replace("\0", "")
            yield [word for option in options for word in option]


@dataclass
class Outcome:
    input: str
    arguments: list
    status: int
    output: str
    errors: str


def build(mpi, name, sources, wrapped=()):
    program = mpi.work_directory / f"fuzz-{name}"
    if not program.exists():
        compiled = mpi.compile_objects([*sources, FUZZ / "server.c"])
        run_gcc("-o", program, *compiled, *SANITIZERS, *get_wrap_flags("main", *wrapped), "-lm")
    return program


def is_error_message(text):
    return len(text) > 12 and "Sanitizer" not in text and "runtime error" not in text


def run(program, inputs, error_status=2):
    """Asserts that each (stdin, arguments) of inputs exits 0, or error_status with a message."""
    inputs = list(inputs)
    path = program.with_suffix(".inputs")
    lines = ("".join(f"{len(w)}:{w}" for w in (text, *words)) + "\n" for text, words in inputs)
    path.write_bytes("".join(lines).encode("latin-1"))
    environment = {"ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=1"}
    output = subprocess.check_output([program, path], cwd=path.parent, env=os.environ | environment)
    outcomes = []
    for test_input, line in zip(inputs, output.decode().splitlines(), strict=True):
        status, *streams = line.split(":")
        outcome = Outcome(
            *test_input, int(status), *(bytes.fromhex(s).decode("latin-1") for s in streams)
        )
        assert outcome.status == 0 or (
            outcome.status == error_status and is_error_message(outcome.errors)
        ), outcome
        outcomes.append(outcome)
    return outcomes


def assert_valid_and_invalid(is_valid):
    """Inputs that are nearly all valid, or nearly all invalid, would cover little of a parser."""
    assert 0.05 < sum(is_valid) / len(is_valid) < 0.95
