"""Writes the man page and the shell completions from wbtrace's own --help, so that none goes stale.

usage: from_help.py WBTRACE DIRECTORY
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

# An entry is indented by two spaces. Its help starts in column 30, on the next line if the name is long.
HELP_COLUMN = 30


@dataclass
class Option:
    names: list[str]
    value: str
    help: str

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if "|" in self.value else []


@dataclass
class Help:
    name: str
    summary: str
    usage: str
    sections: dict[str, list[Option]] = field(default_factory=dict)
    footer: str = ""

    @property
    def options(self) -> list[Option]:
        return self.sections["Options"]


def parse_entries(lines: list[str]) -> list[Option]:
    entries: list[Option] = []
    for line in lines:
        if not line[:HELP_COLUMN].strip():
            entries[-1].help = f"{entries[-1].help} {line.strip()}".strip()
            continue
        has_help = line[HELP_COLUMN - 1 : HELP_COLUMN] == " " and line[HELP_COLUMN:].strip() not in ("", "...")
        label, text = (line[:HELP_COLUMN], line[HELP_COLUMN:]) if has_help else (line, "")
        names, _, value = label.strip().partition(" ")
        entries.append(Option(names.split(","), value.removesuffix("...").strip(), text.strip()))
    return entries


def output_of(*argv: str) -> str:
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def read_help(program: str, *command: str) -> Help:
    first, *paragraphs = output_of(program, *command, "--help").strip("\n").split("\n\n")
    summary, _, usage = first.rpartition("\nUsage: ")
    page = Help(" ".join(command), summary, usage)
    while paragraphs and re.match(r"(Positionals|Options|Subcommands):\n", paragraphs[0]):
        title, *lines = paragraphs.pop(0).splitlines()
        page.sections[title.removesuffix(":")] = parse_entries(lines)
    page.footer = "\n\n".join(paragraphs).strip("\n")
    return page


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"(?m)^\.", r"\\&.", escaped)


def man_section(page: Help) -> list[str]:
    lines = [f'.SS "{roff(page.usage)}"', roff(page.summary) + "."]
    for option in page.sections.get("Positionals", []) + page.options:
        if "--help" not in option.names:
            names = ", ".join(rf"\fB{roff(name)}\fR" for name in option.names)
            lines += [".TP", names + (rf" \fI{roff(option.value)}\fR" if option.value else ""), roff(option.help)]
    if page.footer:
        lines += [".PP", ".nf", roff(page.footer), ".fi"]
    return lines


def man_page(version: str, top: Help, commands: list[Help]) -> str:
    lines = [
        f'.TH WBTRACE 1 "" "{version}" "User Commands"',
        ".ad l",
        ".nh",
        ".SH NAME",
        r"wbtrace \- Linux writeback latency tracer",
        ".SH SYNOPSIS",
        r"\fBwbtrace\fR \fICOMMAND\fR [\fIOPTIONS\fR]",
        ".br",
        r"\fBwbtrace\fR \fB\-\-help\fR | \fB\-\-version\fR",
        ".SH DESCRIPTION",
        roff(top.summary),
        "Results go to standard output, and all else to standard error.",
        "Sizes and times take units: 256kB, 1MiB, 10ms, 5min.",
        ".SH COMMANDS",
        *(line for page in commands for line in man_section(page)),
        '.SH "EXIT STATUS"',
        "0 on success, 1 on failure and 2 on wrong usage.",
        r"The status of a program given after \-\- is passed on.",
        '.SH "SEE ALSO"',
        r"\fBfsync\fR(2), \fBsync_file_range\fR(2), and the manual in \fIshare/doc/wbtrace\fR.",
    ]
    return "\n".join(lines) + "\n"


def bash_completion(top: Help, commands: list[Help]) -> str:
    def offer(words: list[str]) -> str:
        return f'mapfile -t COMPREPLY < <(compgen -W {shlex.quote(" ".join(words))} -- "$2")'

    def names(page: Help) -> list[str]:
        return [name for option in page.options for name in option.names if name.startswith("--")]

    def values(option: Option) -> str:
        if option.choices:
            return offer(option.choices)
        return "compopt +o default -o dirnames" if option.value == "DIR" else ":"

    lines = [
        "_wbtrace() {",
        "    COMPREPLY=()",
        "    if ((COMP_CWORD == 1)); then",
        "        " + offer([page.name for page in commands] + names(top)),
        "        return",
        "    fi",
        "    # What follows -- belongs to another program.",
        '    [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]] && return',
        '    case "${COMP_WORDS[1]} $3" in',
    ]
    for page in commands:
        for option in page.options:
            if option.value:
                pattern = " | ".join(shlex.quote(f"{page.name} {name}") for name in option.names)
                lines.append(f"    {pattern}) {values(option)} ;;")
        lines.append(f"    '{page.name} '*) [[ $2 == -* ]] && {offer(names(page))} ;;")
    lines += ["    esac", "}", "complete -o default -F _wbtrace wbtrace"]
    return "\n".join(lines) + "\n"


def zsh_completion(commands: list[Help]) -> str:
    def spec(name: str, option: Option) -> str:
        action = {"DIR": "_directories", "TIME": " ", "SIZE": " ", "N": " "}.get(option.value, "_files")
        if option.choices:
            action = f"({' '.join(option.choices)})"
        text = re.sub(r"([][:\\])", r"\\\1", option.help)
        value = ":{}:{}".format(option.value.replace(":", r"\:"), action) if option.value else ""
        return shlex.quote(f"*{name}[{text}]{value}")

    summaries = " ".join(shlex.quote(f"{page.name}:{page.summary}") for page in commands)
    lines = [
        "#compdef wbtrace",
        "if ((CURRENT == 2)); then",
        f"    local -a subcommands=({summaries})",
        "    _describe command subcommands",
        "    return",
        "fi",
        "shift words",
        "((CURRENT--))",
        "case $words[1] in",
    ]
    for page in commands:
        specs = " ".join(spec(name, option) for option in page.options for name in option.names)
        lines.append(f"{page.name}) _arguments -S {specs} '*:file:_files' ;;")
    return "\n".join([*lines, "esac"]) + "\n"


def main() -> None:
    program, directory = sys.argv[1], Path(sys.argv[2])
    top = read_help(program)
    commands = [read_help(program, entry.names[0]) for entry in top.sections["Subcommands"]]
    version = output_of(program, "--version").strip()
    (directory / "wbtrace.1").write_text(man_page(version, top, commands), encoding="utf-8")
    (directory / "wbtrace.bash").write_text(bash_completion(top, commands), encoding="utf-8")
    (directory / "wbtrace.zsh").write_text(zsh_completion(commands), encoding="utf-8")


if __name__ == "__main__":
    main()
