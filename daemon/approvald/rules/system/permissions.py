"""Modes, owners, access lists and attributes."""

import re
from collections.abc import Iterable

from approvald.model.findings import Tier
from approvald.model.values import has_glob
from approvald.rules import file_effects
from approvald.rules.options import Options
from approvald.rules.registry import handles, rule
from approvald.rules.tool import flag_forms
from approvald.rules.zones import Zone, locate
from approvald.shell.command import Command

WIDEN = rule(
    "permission.widen",
    "lets other users change a file, read a secret or gain privilege",
    safer="give the owner or the group only what it needs, as with `chmod u+x` or `chmod 755`",
    scope="open up the permissions of {}",
    covers_below=True,
    reach="path",
    matches=["chmod 777 app", "chmod -R o+w .", "chmod u+s tool", "chmod 644 ~/.ssh/id_rsa", "setcap cap_setuid+ep a"],
    passes=["chmod +x run.sh", "chmod 644 notes.txt", "chmod 777 /tmp/socket"],
)
CHANGE = rule(
    "permission.change",
    "changes permissions or owners of system files, or of a whole tree",
    safer="name the files that need it, or install into your home directory",
    scope="change permissions and owners under {}",
    covers_below=True,
    reach="path",
    matches=["chown -R ada /usr", "chmod -R 755 ~", "chmod 600 /etc/passwd", "chmod -R 000 .", "chattr -i /etc/hosts"],
    passes=["chmod -R u+w build", "chown -R ada:ada .", "chmod 700 ~/.ssh", "chmod +x ~/bin/tool"],
)
PRIVILEGE = rule(
    "permission.attributes",
    "changes security labels or removes the quarantine from files",
    tier=Tier.ASK,
    scope="run `{}`",
    matches=["chcon -R -t httpd_sys_content_t /srv", "xattr -rd com.apple.quarantine /Applications"],
    passes=["xattr -l notes.txt"],
)

_CLAUSE = r"([ugoa]*)((?:[-+=][rwxXstugo]*)+)"


def _changes(
    command: Command,
    paths: Iterable[str],
    *,
    recursive: bool,
    opens: bool = False,
    drastic: bool = False,
    private: bool = False,
) -> None:
    """`opens`: others may then write or gain privilege. `drastic`: the owner may lose access. `private`: only
    the owner gains any."""
    for word in paths:
        location = locate(command, word)
        zone = location.zone
        if zone is Zone.GUARD:
            file_effects.writes(command, word, file_effects.WriteMode.EDIT)
        elif zone is Zone.TEMP:
            continue
        elif opens or (zone is Zone.CREDENTIAL and not private and not word.endswith(".pub")):
            command.flag(WIDEN, location.path)
        elif (
            drastic
            or zone in (Zone.VITAL, Zone.SYSTEM, Zone.DISK, Zone.DEVICE)
            or (zone is Zone.STARTUP and not location.path.startswith(command.variable("HOME") + "/"))
            or (zone is Zone.CREDENTIAL and location.path.startswith("/etc/"))
            or (recursive and zone in (Zone.ELSEWHERE, Zone.UNKNOWN))
        ):
            command.flag(CHANGE, location.path)


def _is_recursive(options: Options) -> bool:
    return options.has("-R") or options.has_prefix_of("--recursive")


def _bits(mode: str) -> tuple[int, int]:
    """The bits that a mode sets and those that it clears. A clause that names nobody obeys the usual umask."""
    if re.fullmatch(r"[-+=]?[0-7]+", mode):
        bits = int(mode.lstrip("-+="), 8)
        return {"+": (bits, 0), "-": (0, bits)}.get(mode[0], (bits, 0o777 & ~bits))
    given = taken = 0
    for who, actions in re.findall(_CLAUSE, mode):
        reach = 0 if who else 0o6755
        for letter in who:
            reach |= {"u": 0o4700, "g": 0o2070, "o": 0o007, "a": 0o6777}[letter]
        for sign, letters in re.findall(r"([-+=])(\w*)", actions):
            bits = 0
            for letter in letters:
                bits |= reach & {"r": 0o444, "w": 0o222, "x": 0o111, "X": 0o111, "s": 0o6000, "t": 0}.get(letter, 0o777)
            if sign == "-":
                given, taken = given & ~bits, taken | bits
            elif sign == "+":
                given, taken = given | bits, taken & ~bits
            else:
                given, taken = given & ~reach | bits, (taken | reach) & ~bits
    return given, taken


@handles("chmod")
def change_mode(command: Command) -> None:
    minus_modes = [arg for arg in command.args if re.fullmatch(r"-[rwxXst]+(,.*)?", arg)]
    options = Options([arg for arg in command.args if arg not in minus_modes], "--reference")
    mode, *paths = [*(minus_modes[:1] or [""] * options.has("--reference")), *options.operands] or [""]
    given, taken = _bits(mode)
    recursive = _is_recursive(options)
    for path in paths if given & 0o4000 else ():  # a setuid shell is as good in a temp directory as anywhere
        command.flag(WIDEN, command.path(path))
    _changes(
        command,
        paths,
        recursive=recursive,
        opens=bool(given & 0o4002),
        # Without its x bit a directory cannot be entered.
        drastic=bool(taken & 0o500 if recursive else taken & 0o400 and any(map(has_glob, paths))),
        private=bool(given | taken) and not given & 0o077 and not taken & 0o400,
    )


def opens_up(command: Command, mode: str, path: str) -> None:
    """For a tool that gives a new file its mode."""
    if _bits(mode)[0] & 0o4002:
        _changes(command, [path], recursive=False, opens=True)


@handles("chown chgrp")
def change_owner(command: Command) -> None:
    options = Options(command.args, "--reference --from")
    owner, *paths = [*[""] * options.has("--reference"), *options.operands] or [""]
    user = re.split("[:.]", owner)[0]
    _changes(
        command,
        paths,
        recursive=_is_recursive(options),
        drastic=user in ("root", "0", "nobody") and command.variable("USER") != user,
        private=user == command.variable("USER"),
    )


@handles("setfacl")
def change_access_list(command: Command) -> None:
    options = Options(command.args, "-m --modify -x --remove -M -X --set --set-file --restore")
    entries = ",".join(options.values("-m --modify --set"))
    if not options.has("--test"):
        opens = re.search(r"(^|,)(d(efault)?:)?o(ther)?::?(r?w|[2367])", entries) is not None
        _changes(command, options.operands, recursive=_is_recursive(options), opens=opens)


@handles("chattr chflags")
def change_attributes(command: Command) -> None:
    paths = [arg for arg in command.args if not arg.startswith(("-", "+", "="))]
    locks = any(re.fullmatch(r"[-+=]\w*[ia]\w*|(no)?[su]chg", arg) for arg in command.args)
    _changes(command, paths[command.name == "chflags" :], recursive="-R" in command.args, drastic=locks)


@handles("setcap")
def set_capabilities(command: Command) -> None:
    if not {"-v", "-r"} & set(command.args) and command.args[1:]:
        command.flag(WIDEN, command.path(command.args[-1]))


flag_forms(PRIVILEGE, "chcon", "-R|--recursive, ... /*", unless="* /tmp/* $ !-R|--recursive, /tmp/* $ !-R|--recursive")
flag_forms(PRIVILEGE, "xattr", "... /Applications*|/Library*|/System*|/usr*", unless="-[lp]")
