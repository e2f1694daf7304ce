"""Sybil evaluators that run a page's code blocks in order, in one bash process and one Python namespace.

Loops, variables and redirections are evaluated by bash, but programs run in the test process. That avoids
an interpreter start-up per command and keeps the fixtures' monkeypatches and network guard in effect.
"""

import ast
import contextlib
import os
import re
import shlex
from unittest.mock import patch

import click
from sybil import Document, Lexeme
from sybil.evaluators.python import PythonEvaluator
from sybil.parsers.markdown import CodeBlockParser

from gaslight_eval.cli import main

_URL_ORIGIN = re.compile(r"https?://[\w.:@\[\]-]+")
# On a `def` line, a literal in a comment illustrates the argument and is not a result.
_COMMENTED_LINE = re.compile(r"(?m)^(?!def )(?P<code>.*\S) +# +(?P<comment>.+)$")


def validate_cli_args(args):
    """Parses the `args` of `gaslight-eval` without running the command."""
    command, context = main, None
    while isinstance(command, click.Group) and args and not args[0].startswith("-"):
        context = click.Context(command, context)
        _, command, args = command.resolve_command(context, args)
    # Path arguments need not exist: they may be the output of a skipped command.
    with contextlib.suppress(click.exceptions.Exit), patch.object(click.Path, "convert", lambda _, v, *__: v):
        command.make_context(command.name, args, context)


def convert_result_comment(match):
    """Rewrites `expression  # literal` as an assertion. Any other statement becomes a SyntaxError."""
    try:
        expected = ast.literal_eval(match["comment"])
    except SyntaxError, ValueError:
        return match[0]
    return f"assert (_actual := {match['code']}) == {expected!r}, f'got {{_actual!r}}'"


class SnippetRunner:
    """`shell` is a process running shell.bash. `programs` maps a name to a function from args to stdout."""

    def __init__(self, shell, programs, server_origin):
        self.shell, self.programs, self.server_origin = shell, programs, server_origin
        self.namespace = {}

    def run_block(self, language, source, skips=()):
        self.run_markdown(f"```{language}\n{source}\n```", skips=skips)

    def run_markdown(self, text, path="<setup>", skips=()):
        """`skips` lists commands, and first lines of Python blocks, not to run. Each must occur in `text`."""
        self.skips, self.unused_skips = skips, set(skips)
        document = Document(_URL_ORIGIN.sub(self.server_origin, text), path)
        document.namespace = self.namespace
        evaluators = {"sh": self._run_shell, "console": self._run_shell, "python": self._run_python}
        for language, evaluator in evaluators.items():
            for region in CodeBlockParser(language, evaluator)(document):
                document.add(region)
        for example in document:
            try:
                example.evaluate()
            except Exception as error:
                error.add_note(f"in the block at {path}:{example.line}:\n{example.parsed}")
                raise
        assert not self.unused_skips, f"skipped commands are not in {path}: {self.unused_skips}"

    def _run_python(self, example):
        if (first_line := example.parsed.partition("\n")[0]) in self.skips:
            self.unused_skips.discard(first_line)
            ast.parse(example.parsed)
        else:
            example.parsed = Lexeme(_COMMENTED_LINE.sub(convert_result_comment, example.parsed), 0, 0)
            PythonEvaluator()(example)

    def _run_shell(self, example):
        # Commands share one pipe, so background jobs run in the foreground.
        self._send_to_shell(re.sub(r" &(?=\s)", "", example.parsed))
        while line := self.shell.stdout.readline():
            environ = dict(pair.split("=", 1) for pair in line.split("\x1f")[:-1])
            environ.pop("PATH", None)
            argv = self.shell.stdout.readline().split("\x1f")[:-1]
            os.chdir(environ["PWD"])
            if argv == [":end"]:
                # Exported variables stay visible to later Python blocks.
                os.environ.update(environ)
                return self._send_to_shell("")
            with patch.dict(os.environ, environ):
                self._send_to_shell(self._run_program(argv) or "")
        return f"bash exited with status {self.shell.wait()}; see stderr"

    def _send_to_shell(self, text):
        print(text, end="\0", file=self.shell.stdin, flush=True)

    def _run_program(self, argv):
        name, *args = argv
        if (command := shlex.join(argv)) in self.skips:
            self.unused_skips.discard(command)
            return validate_cli_args(args) if name == "gaslight-eval" else None
        assert name in self.programs, f"unknown program in `{command}`: add a fake, or list it in SKIPS"
        return self.programs[name](*args)
