"""Comparing a command with a rule's text. An allow rule is taken literally; `denied_commands` reads a deny rule."""

import re
from fnmatch import fnmatchcase

from ..text.rules.rule import ANY, Rule
from ..text.rules.spelling import has_operators, words_of
from ..text.shell_lines import find_syntax
from ..text.shell_lines.steps import UNKNOWN, Step

_PASSED_OVER_BY_CLAUDE = ("builtin", "command", "nice", "nohup", "stdbuf", "timeout")


def fits_text(rule: Rule, text: str, pattern: str | None = None) -> bool:
    """For Claude Code's and Autohand's patterns, where `*` stands for any text, spaces included."""
    pattern = (pattern or " ".join(words_of(rule))).replace("[", "[[]")
    if rule.dialect == "autohand":
        return fnmatchcase(text.lower(), pattern.lower())
    pattern = pattern.replace("?", "[?]")
    return fnmatchcase(text, pattern) or fnmatchcase(text, pattern.removesuffix(" *"))


def with_variables(step: Step) -> str:
    return " ".join([*(f"{name}={value}" for name, value in step.env.items() if name.isidentifier()), *step.argv])


def allows(rule: Rule, step: Step) -> bool:
    if rule.dialect == "roost":
        return not sets_variables(step) and _begins_with(step, words_of(rule))
    if has_operators(rule.pattern):
        return False
    if rule.dialect == "claude" and rule.pattern != ANY and ANY in rule.pattern and step.program == "find":
        find = find_syntax.read(step.argv[1:])
        if find.deletes or find.runs:
            return False
    return fits_text(rule, with_variables(step))


def allows_whole_line(rule: Rule, line: str) -> bool:
    """Another product's rule may be one very line, with its pipes."""
    return rule.dialect != "roost" and has_operators(rule.pattern) and rule.pattern == line.strip()


def passes_over(rule: Rule, wrapper: Step) -> bool:
    """Whether the wrapper needs no rule of its own around a command that this rule allows."""
    is_bare_xargs = wrapper.argv[0] == "xargs" and not wrapper.argv[1].startswith("-")
    return rule.dialect == "claude" and (is_bare_xargs or wrapper.argv[0] in _PASSED_OVER_BY_CLAUDE)


def sets_variables(step: Step) -> bool:
    """A variable can make any program run another."""
    return any(name.isidentifier() for name in step.env)


def denies_whole_line(rule: Rule, line: str) -> bool:
    """Another product's rule may span commands, as `curl * | sh` does. It then holds anywhere in a line."""
    if rule.dialect == "roost":
        return False
    if not has_operators(rule.pattern):
        return rule.pattern == ANY or (rule.dialect == "autohand" and fits_text(rule, line.strip()))
    pattern = _spaced(rule.pattern)
    ending = pattern if pattern.endswith(ANY) else f"{pattern} *"
    return fits_text(rule, f" {_spaced(line)} ", f"* {ending}")


def _spaced(text: str) -> str:
    return " ".join(re.sub(r"[|&;<>()]+", r" \g<0> ", text).split())


def _begins_with(step: Step, pattern: list[str]) -> bool:
    words = pattern[:-1] if pattern[-1] == ANY else pattern
    pairs = list(zip(step.argv, words, strict=False))
    return len(pairs) == len(words) and all(UNKNOWN not in given and fnmatchcase(given, word) for given, word in pairs)
