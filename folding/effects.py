"""What a tool call does: which files it reads and writes, and what it runs.

`TOOLS` is the one table of tools, ours and other agents'. A tool that it lacks has no known effect,
and its result is then ranked by age and size alone.
"""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from .text.patterns import lazy

# A "check" is a command that tests, lints or builds. A tool that "instructs" gives the model
# instructions or more tools, which it goes on needing.
Verb = Literal["read", "search", "write", "check", "run", "plan", "instruct", "other"]

_NAMES: dict[Verb, str] = {
    "read": "read read_file view view_image read_many_files notebookread",
    "search": "grep glob ls find list list_files search_files list_dir list_directory recall "
    "search_file_content grep_search grep_files codebase_search",
    "write": "edit edit_file multiedit write write_file replace apply_patch patch notebookedit "
    "create str_replace insert search_replace",
    "run": "bash run_command shell shell_command exec_command local_shell run_shell_command "
    "run_terminal_cmd powershell exec",
    "plan": "todowrite write_todos update_plan taskcreate taskupdate tasklist",
    "instruct": "skill activate_skill toolsearch tool_search exitplanmode",
}
TOOLS: dict[str, Verb] = {name: verb for verb, names in _NAMES.items() for name in names.split()}
NEVER_BEGAN = "Not run:"  # how the result of a call starts that was stopped before it began
_QUOTES = "'\""
_GRAVEST_FIRST = ("check", "write", "run", "read", "search")
_EDITORS = ("str_replace_editor", "str_replace_based_edit_tool")  # `command` names the real tool
_PATH_KEYS = ("path", "file_path", "filePath", "absolute_path", "notebook_path", "target_file")
_OLD_KEYS = ("old", "old_string", "oldString", "oldText", "old_str")
_NEW_KEYS = ("new", "new_string", "newString", "newText", "new_str", "content", "file_text", "diff")
_SUBJECT_KEYS = ("pattern", "query", "url", "description", "subject", "title", "name", "skill")

_PATCH = lazy(r"(?ms)\*\*\* Begin Patch\r?$.*")
_PATCHED = lazy(r"(?m)^\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.+)")
# In JavaScript, a string that is a command or a patch.
_SCRIPTED = lazy(
    r"""(?s)(?:\b(?:cmd|command)["']?\s*:\s*|(?=.\*\*\* Begin Patch))(["'`])((?:\\.|(?!\1).)*+)\1"""
)
_ESCAPE = lazy(r"(?s)((?:\\u[0-9a-fA-F]{4})+|\\[nrt])|\\(.)")
_HERE_TEXT = lazy(r"(?s)<<-? ?['\"]?(\w+)['\"]?([^\n]*)\n(.*?)\n\s*\1\b")
_WORD = lazy(r"""(?:"[^"]*"|'[^']*'|\d?>&\d|[^\s;|&()<>"'])+|>>?|[;|&\n()]""")
_FILE = lazy(r"(?!-)[^\s*=|<>$]*[\w\]]\.[A-Za-z]\w{0,7}")
_WRAPPER = lazy(
    r"^(?:\w+=\S* |time |timeout \S+ |sudo |env |npx |bunx |(?:uv|poetry|pdm|hatch) run "
    r"|(?:bundle|pnpm|npm) exec |python[\d.]* -m )+"
)
_CHECK = lazy(
    r"(?:pytest|unittest|tox|nox|mypy|pyright|ruff|flake8|pylint|jest|vitest|mocha|tsc|tsgo|eslint"
    r"|biome|rspec|rubocop|phpunit|ctest|golangci-lint|playwright test|node --test)(?: |$)"
    r"|(?:npm|pnpm|yarn|bun|deno|cargo|go|make|just|mise|mix|dotnet|swift|gradlew?|mvn|rake|flutter)"
    r"(?: -\S+(?: \S+)?)*(?: run)? (?:test|check|lint|build|vet|clippy|typecheck|compile|verify)\b"
)
_READERS = lazy(r"(?:cat|nl|head|tail|sed|awk|less|bat|type|Get-Content)\b")
_SEARCHERS = lazy(
    r"(?:rg|grep|find|fd|ls|tree|wc|Select-String|Get-ChildItem"
    r"|git (?:-C \S+ )?(?:grep|status|diff|log|show|blame|ls-files))\b"
)
_HARMLESS = lazy(r"(?:cd|echo|printf|pwd|sort|uniq|cut|tr|jq|true|xargs|Select-Object)\b")


class Effects(NamedTuple):
    verb: Verb
    subject: str  # the path, the command or the pattern
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    written: str = ""  # the text or the patch that it puts into `writes`
    command: str = ""  # all of it, where a check's `subject` leaves out its pipes
    replaced: str = ""  # the text that `written` takes the place of, if the call says

    @property
    def files(self) -> tuple[str, ...]:
        return self.reads + self.writes

    @property
    def shown(self) -> str:
        """What a row says of the call, after the tool's name."""
        return self.command or self.subject

    def outdates(self, earlier: "Effects") -> bool:
        """Whether this change may have touched what an earlier call read or wrote in its file."""
        if not (earlier.written and self.replaced):
            return True
        # Either text may be only a part of a line of the other.
        pairs = (self.replaced, earlier.written), (earlier.written, self.replaced)
        rows = ((row.strip(), other) for text, other in pairs for row in text.split("\n"))
        return any(row and row in other for row, other in rows)


@lru_cache(maxsize=4096)
def effects_of(name: str, arguments: str) -> Effects:
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError):
        given = None
    given = given if isinstance(given, dict) else {"input": arguments}
    if name == "exec" and (script := _first(given, ("input", "code"))):
        return _of_script(script)
    verb = TOOLS.get((str(given.get("command")) if name in _EDITORS else name).lower(), "other")
    path = _first(given, _PATH_KEYS)
    files = (_plain(path),) if path else ()
    if verb == "run":
        return _of_command(_command_in(given))
    if verb == "write":
        if not path:
            return _of_patch("\n".join(text for text in given.values() if isinstance(text, str)))
        edits = given["edits"] if isinstance(given.get("edits"), list) else [given]
        old, new = (
            "\n…\n".join(_first(edit, keys) for edit in edits if isinstance(edit, dict))
            for keys in (_OLD_KEYS, _NEW_KEYS)
        )
        return Effects(verb, _plain(path), (), files, new, replaced=old)
    if verb == "read" and files:
        return Effects(verb, files[0], files)
    subject = _first(given, (*_SUBJECT_KEYS, *_PATH_KEYS, *given))
    return Effects(verb, subject, files if verb == "search" and _FILE.fullmatch(path) else ())


def _command_in(given: dict[str, Any]) -> str:
    if isinstance(several := given.get("commands"), list):
        return "\n".join(map(str, several))
    command = given.get("command") or given.get("cmd") or _first(given, ("input", "code"))
    if not isinstance(command, list):
        return str(command)
    is_script = command[1:2] in (["-c"], ["-lc"])  # ["bash", "-lc", "the script"]
    return " ".join(map(str, command[-1:] if is_script else command))


def strings_in(arguments: str) -> list[str]:
    """Every text among a call's arguments, however deep."""
    found: list[str] = []
    try:
        waiting = [json.loads(arguments)]
    except (ValueError, RecursionError):
        return [arguments]
    while waiting:
        if isinstance(value := waiting.pop(), str):
            found.append(value)
        elif isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)
    return found


def same_file(one: str, other: str) -> bool:
    """An agent may name a file from the project's folder in one call, and in full in the next."""
    return f"/{one}".endswith(f"/{other.lstrip('/')}") or f"/{other}".endswith(
        f"/{one.lstrip('/')}"
    )


def _first(given: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((text for key in keys if isinstance(text := given.get(key), str) and text), "")


def _plain(path: str) -> str:
    return posixpath.normpath(path.strip().replace("\\", "/"))


def _of_patch(text: str) -> Effects:
    files = tuple(dict.fromkeys(map(_plain, _PATCHED.findall(text))))
    patch = _PATCH.search(text)
    return Effects("write", ", ".join(files), (), files, patch[0] if patch else "")


def _of_script(script: str) -> Effects:
    """Codex's one tool takes JavaScript that calls the others."""
    texts = (_ESCAPE.sub(_unescaped, each[2]) for each in _SCRIPTED.finditer(script))
    if not (found := list(map(_of_command, texts))):
        return _of_patch(script) if _PATCH.search(script) else Effects("run", script)
    return _together(found, "; ".join(each.shown for each in found))


def _unescaped(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[1]}"')) if escape[1] else escape[2]


def _of_command(command: str) -> Effects:
    if _PATCH.search(command):
        return _of_patch(command)
    texts = [found[3] for found in _HERE_TEXT.finditer(command)]
    found = [_of_words(words) for words in _simple_commands(_HERE_TEXT.sub(r"\2", command))]
    effects = _together([each for each in found if each], command)
    return effects._replace(written="\n".join(texts)) if effects.verb == "write" else effects


def _simple_commands(command: str) -> Iterator[list[str]]:
    words: list[str] = []
    for word in [*_WORD.findall(command[:5_000]), ";"]:
        if word not in ";|&\n()":
            words.append(word)
        elif words:
            yield words
            words = []


def _of_words(typed: list[str]) -> Effects | None:
    """None for a command that only dresses up another's output."""
    end = next((at for at, word in enumerate(typed) if word in (">", ">>")), len(typed))
    targets = _files_among(typed[end + 1 : end + 2])
    words = [word for word in typed[:end] if not re.fullmatch(r"\d?>&\d|2", word)]
    program, _, rest = _WRAPPER.sub("", " ".join(words)).partition(" ")
    line = f"{posixpath.basename(program.strip(_QUOTES))} {rest}".strip()
    files = tuple(map(_plain, _files_among(words[1:])))
    if _CHECK.match(line):
        return Effects("check", line)
    if re.match(r"tee |(?:sed|perl) (?:-\w+ )*-\w*i", line):
        targets += files
    if targets and not targets[0].startswith("/tmp/"):
        return Effects("write", line, (), tuple(map(_plain, targets)))
    if _READERS.match(line):
        return Effects("read", line, files) if files else None
    if _SEARCHERS.match(line):
        return Effects("search", line, files)
    return None if _HARMLESS.match(line) else Effects("run", " ".join(words))


def _files_among(words: list[str]) -> list[str]:
    return list(filter(_FILE.fullmatch, (word.strip(_QUOTES) for word in words)))


def _together(found: list[Effects], whole: str) -> Effects:
    """Several as one, which is known by the one that matters most."""
    verb = min((each.verb for each in found), key=_GRAVEST_FIRST.index) if found else "run"
    # What ran beside a check printed some of its output, so it is named too.
    ran = " && ".join(each.subject for each in found if each.verb in ("check", "run"))
    return Effects(
        verb,
        ran if verb == "check" else whole,
        tuple(dict.fromkeys(path for each in found for path in each.reads)),
        tuple(dict.fromkeys(path for each in found for path in each.writes)),
        "\n".join(each.written for each in found if each.written),
        whole,
    )


# How agents report a call that went wrong, where the protocol has no field for it.
_DECLINED = lazy(
    r"The user (?:doesn't want to|declined|rejected|has specified a rule)|User cancell?ed"
    r"|(?:exec command|patch) rejected by user|Permission (?:for|to) .{0,200}denied"
)
_STOPPED = lazy(
    r"\[Request interrupted|(?:Tool execution|Command|Operation) (?:was )?abort|aborted"
)
_REFUSED = lazy(
    r"<tool_use_error>|Error\b|Could not |Found (?:\d+ occurrences|multiple matches)|No changes "
    r"|File not found|ENOENT|EISDIR|Failed to |oldString |You must read |Validation failed"
    r"|apply_patch verification failed|Invalid patch|Script failed"
)
_STATUS = lazy(
    r"(?m)^(?:Exit code:?|(?:Process|Command) exited with code|\[exit status) (-?\d+)"
    r"|\\?\"exit_code\\?\": ?(-?\d+)"
)


def exit_status(result: str) -> int | None:
    found = _STATUS.search(result[:200]) or _STATUS.search(result[-200:])
    return int(found[1] or found[2]) if found else None


@lru_cache(maxsize=2048)
def outcome_of(result: str) -> Literal["", "failed", "declined", "stopped"]:
    """As far as the words of a result tell."""
    start = result[:400].lstrip()
    if _DECLINED.match(start.removeprefix("Error: ")):
        return "declined"
    if _STOPPED.match(start):
        return "stopped"
    if (status := exit_status(result)) is not None:
        return "failed" if status else ""
    return "failed" if _REFUSED.match(start) else ""
