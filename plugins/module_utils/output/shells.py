"""Completion scripts, made from the argument parser so that they cannot fall behind it."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Option(NamedTuple):
    """`value` is None for a switch, `file` for a path, and else `word`, with any known `words`."""

    flags: Sequence[str]
    help: str
    value: str | None
    words: Sequence[str]


class Command(NamedTuple):
    """`words` complete its positional arguments; without any, those are `files` or nothing."""

    name: str
    help: str
    options: list[Option]
    words: list[str]
    files: bool


def commands(parser: argparse.ArgumentParser, words: Mapping[str, Sequence[str]]) -> list[Command]:
    """Read the parser. `words` has the values of arguments without fixed choices, by metavar."""
    found = []
    subparsers = next(action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    for name, subparser in subparsers.choices.items():
        options: list[Option] = []
        positional: list[str] = []
        files = False
        for action in subparser._actions:
            known = [str(word) for word in action.choices or words.get(str(action.metavar), ())]
            is_file = not known and bool(re.search("FILE|PATH|DIR|COMMAND", str(action.metavar)))
            if action.help == argparse.SUPPRESS:
                continue
            if action.option_strings:
                value = None if action.nargs == 0 else "file" if is_file else "word"
                options.append(Option(action.option_strings, action.help or "", value, known))
            else:
                positional += known
                files = files or is_file
        found.append(Command(name, subparser.description or "", options, positional, files))
    return found


def _joined(words: Sequence[str]) -> str:
    return shlex.quote(" ".join(words))


def bash(known: list[Command]) -> str:
    """Needs no bash-completion package."""
    lines = [
        "_hosttune() {",
        "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} words='' options=''",
        "    COMPREPLY=()",
        "    if ((COMP_CWORD == 1)); then",
        f"        words={_joined([command.name for command in known])} options='--help --version'",
        "    else",
        '        case "${COMP_WORDS[1]} $before" in',
    ]
    for command in known:
        for option in command.options:
            if option.value:
                pattern = " | ".join(shlex.quote(f"{command.name} {flag}") for flag in option.flags)
                lines.append(f"        {pattern}) words={_joined(option.words)} ;;")
        flags = [flag for option in command.options for flag in option.flags]
        lines.append(f"        '{command.name} '*) words={_joined(command.words)} options={_joined(flags)} ;;")
    lines += [
        "        esac",
        "    fi",
        "    [[ $word == -* ]] && words=$options",
        '    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")',
        "    if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi",
        "    return 0",
        "}",
        "complete -o default -F _hosttune hosttune",
    ]
    return "\n".join(lines) + "\n"


def _zsh_specs(command: Command) -> list[str]:
    specs = []
    for option in command.options:
        listed = f"({' '.join(option.words)})" if option.words else " "
        value = {None: "", "file": ":file:_files", "word": f":value:{listed}"}[option.value]
        doc = re.sub(r"([\[\]:\\])", r"\\\1", option.help)
        specs += [f"*{flag}[{doc}]{value}" for flag in option.flags]
    if command.words or command.files:
        specs.append(f"*:argument:({' '.join(command.words)})" if command.words else "*:file:_files")
    return specs


def zsh(known: list[Command]) -> str:
    """Works from $fpath as `_hosttune`, and when it is sourced."""
    described = " ".join(shlex.quote(f"{command.name}:{command.help}") for command in known)
    lines = [
        "#compdef hosttune",
        "_hosttune() {",
        f"    local -a known=({described})",
        "    if ((CURRENT == 2)); then _describe command known; return; fi",
        "    shift words; ((CURRENT--))",
        "    case $words[1] in",
        *(f"    {c.name}) _arguments {' '.join(map(shlex.quote, _zsh_specs(c)))} ;;" for c in known),
        "    esac",
        "}",
        'if [[ $funcstack[1] == _hosttune ]]; then _hosttune "$@"; else compdef _hosttune hosttune; fi',
    ]
    return "\n".join(lines) + "\n"


def fish(known: list[Command]) -> str:
    """One `complete` for each command and option."""
    lines = ["complete -c hosttune -f", "complete -c hosttune -n __fish_use_subcommand -l version"]
    for command in known:
        lines.append(f"complete -c hosttune -n __fish_use_subcommand -a {command.name} -d {shlex.quote(command.help)}")
        start = f"complete -c hosttune -n '__fish_seen_subcommand_from {command.name}'"
        for option in command.options:
            flags = " ".join(f"-l {flag[2:]}" if flag[1] == "-" else f"-s {flag[1:]}" for flag in option.flags)
            value = {None: "", "file": " -rF", "word": f" -xa {_joined(option.words)}"}[option.value]
            lines.append(f"{start} {flags}{value} -d {shlex.quote(option.help)}")
        if command.words or command.files:
            lines.append(f"{start} -a {_joined(command.words)}" if command.words else f"{start} -F")
    return "\n".join(lines) + "\n"
