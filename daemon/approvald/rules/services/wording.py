"""Reads an unfamiliar tool's call by its words: the program's name, its subcommands and its long options."""

import re

from approval_shim.words import words
from approvald.rules.options import Options
from approvald.rules.services.verbs import AMBIGUOUS, DESTROYING, HARMLESS, parts_of, without_likely_values
from approvald.rules.zones import Zone, locate
from approvald.shell.command import Command

_STRONG = DESTROYING | words("revoke unregister deregister yank expunge shred destructive deleteall")
# These destroy or only tidy, depending on what they are done to.
_REMOVES = words("rm remove del uninstall rmi")
_WEAK = _REMOVES | words("reset clear flush prune forget format empty discard expire unset clean rollback zap")
_AS_ROOT = _WEAK - {"clean"} | words(
    "stop disable restart kill upgrade autoremove downgrade deactivate detach unload revert restore lock resize off"
)
_HOLDS_DATA = words(
    """user users account accounts org organization team member members group role device disk disks drive
    volume volumes
    partition pool dataset subvolume snapshot snapshots backup backups database db table index collection bucket cluster
    node vm machine instance server container containers subsystem subsystems stack site domain zone record records app
    project repo repository env environment workspace key keys secret token credentials cert certificate webhook hook
    queue topic mailbox wallet factory data history kernel os all everything files service release branch branches"""
)
# What is made again at no cost, or is one line in a project's own files.
_TRIVIAL = words(
    """cache caches tmp temp label labels tag tags alias dep deps dependency plugin plugins extension extensions addon
    theme mcp config cookie cookies outputs unused whitespace comments console completion completions filter"""
)
_PREFIXES = words("batch admin bulk force hard permanently mass auto self factory secure")
_PROJECT_PACKAGES = words(
    """npm pnpm yarn bun deno cargo uv poetry pdm pip pip3 pipx pipenv rye pixi hatch conda mamba micromamba gem bundle
    composer dotnet nuget dart flutter pub mix stack cabal opam luarocks conan vcpkg swift gleam elm spago shards asdf
    mise n nvm fnm volta pyenv rbenv rustup sdk jbang bower expo ng devbox ya lerna rush nx tlmgr cpanm raco nimble dub
    forge pod carthage mint renv pkgz dvc gradle gradlew mvn mvnw rake jj trash"""
)
_NOUNS = "|".join(_HOLDS_DATA)
# `deluser`, `rrdelete`, `qdel`, `ipcrm`: a verb run together with its object.
_VERB_AND_NOUN = re.compile(
    rf"(?:del|rm|delete|remove|drop|wipe|erase|destroy|purge|clear|reset)(?:{_NOUNS}|part|fs|pkg|princ|principal)"
)
_RUN_TOGETHER = re.compile(
    _VERB_AND_NOUN.pattern
    + r"|(?!un|soft)[a-z]+(?:delete|destroy|erase|wipe|purge|remove)|[a-z]*[^aeiouyn\W]del|[a-z]{2,}[^aeiouyl\W]rm"
)
_MEDIA_FILE = re.compile(r"(?i)[\w. -]+\.(?:mp[34]|m4[ab]|mkv|flac|ogg|opus|wav|jpe?g|png|tiff?|webp|pdf|epub)")
_PACMAN_REMOVES = re.compile(r"-R[cdnsu]+|-Sy+u+")
_SECRET = r"(?:(?:access|auth|api|id|bearer|master|admin|root)[- ]?)?(?:token|secrets?|password|credentials?)"
_REVEALS = re.compile(
    r"(?:\w+ ){0,2}(?:(?:get|show|print|reveal|export|dump|view|decrypt)[- ]"
    rf"(?:{_SECRET}|(?:api|private|secret)-?key)"
    rf"|{_SECRET}[ :](?:get|show|print|reveal|export|dump|view|read|access))(?: .*)?"
    r"|(?:auth |account )?token"
)
_REVEALING_OPTION = re.compile(rf"--(?:(?:show|print|reveal|dump|with)-?{_SECRET}s?|reveal)")
_ONLY_LOOKS = re.compile(
    r"info|stat|list|show|dump|check|scan|detect|query|examine|print|read|view|ident|health|smart|temp|top|mon|trace"
    r"|blkid|^ls|^find|^get|^(?:df|du|iostat|isosize|udevadm|eject|sync|partprobe|mountpoint|fuser|hddtemp|fstyp)$"
)


class Wording:
    def __init__(self, command: Command, is_known_tool: bool) -> None:
        self._command = command
        self._is_known_tool = is_known_tool
        self._is_installed = "/" not in command.program or command.program.startswith(("/usr/", "/bin/", "/sbin/"))
        self._options = Options(without_likely_values(command.args, (), ()), clusters=False)
        self.path = self._subcommands()

    def _subcommands(self) -> list[str]:
        """The operands up to the first that is, or is followed by, a name or data."""
        path = []
        for operand in self._options.operands[:6]:
            parts = parts_of(operand)
            if not parts:
                break
            path.append(operand)
            if (
                operand in HARMLESS
                or operand in AMBIGUOUS
                or (parts[-1] in HARMLESS and ":" in operand)
                or parts[0] in ("make", "generate", "gen")
            ):
                break
        return path

    def destroys(self) -> bool:
        return self._by_subcommand() or (not self._is_known_tool and (self._by_name() or self._by_option()))

    def _by_subcommand(self) -> bool:
        command, before = self._command, list[str]()
        for index, word in enumerate(self.path):
            parts = parts_of(word)
            if not _TRIVIAL.isdisjoint(parts) or (word in ("pkg", "package") and command.name in _PROJECT_PACKAGES):
                return False
            if verb := self._verb_in(word, parts, index):
                after = parts_of("".join(self.path[index + 1 : index + 2]))
                return _TRIVIAL.isdisjoint(after) and self._is_a_loss(verb, {*before, *parts}, after, index)
            before += parts
        return False

    def _verb_in(self, word: str, parts: list[str], index: int) -> str | None:
        verbs = _STRONG | (_AS_ROOT if self._command.privileged else _WEAK)
        if len(parts) == 1:
            return (
                word.lower() if parts[0] in verbs else "delete" if index < 2 and _RUN_TOGETHER.fullmatch(word) else None
            )
        if ":" in word:
            candidates = parts
        elif parts[0] in HARMLESS:
            return None
        else:
            # `batch-delete-image` and `volume-delete NAME` are subcommands; `fix-delete-button` is a name.
            candidates = [next((part for part in parts if part not in _PREFIXES), "")]
            if index > 1 and _HOLDS_DATA.isdisjoint(parts) and word == self._options.operands[-1]:
                return None
            as_second = _STRONG | _REMOVES if self._command.privileged else _STRONG
            has_object = index == 0 and self._options.operands[1:] and parts[1] in as_second
            if len(parts) == 2 and (parts[0] in _HOLDS_DATA or has_object):
                candidates.append(parts[1])
        return next((part for part in candidates if part in verbs), None)

    def _is_a_loss(self, verb: str, context: set[str], after: list[str], index: int) -> bool:
        command = self._command
        if verb in _STRONG or (command.privileged and (verb in _WEAK or not self._is_known_tool)):
            return True
        if "self" in context:
            return verb in _REMOVES
        if verb in ("clean", "format", "unset"):
            return not words("disk drive partition volume device").isdisjoint({*context, *after})
        if not _HOLDS_DATA.isdisjoint(context):
            return not (self._is_known_tool and {"workspace", "project", "repo"} & context)
        if command.name in _PROJECT_PACKAGES or self._is_known_tool:
            return False
        is_sweeping = self._options.has("--force --all --yes --hard") or not _HOLDS_DATA.isdisjoint(after[:1])
        # A program in the project is more often being tried out than used.
        has_object = bool(command.args[1:]) or command.stdin is not None
        return self._is_installed and (is_sweeping or (index == 0 and verb in _REMOVES and has_object))

    def _by_name(self) -> bool:
        command = self._command
        parts = parts_of(command.name)
        if not self._is_installed or not _TRIVIAL.isdisjoint(parts) or self._options.has("-l --list"):
            return False
        if not HARMLESS.isdisjoint(self.path[:1]) or not (command.args or command.privileged or len(parts) > 1):
            return False
        verbs = (
            _STRONG
            | _REMOVES
            | (_AS_ROOT if command.privileged else _WEAK if not _HOLDS_DATA.isdisjoint(parts) else set())
        )
        return any(part in verbs or _RUN_TOGETHER.fullmatch(part) for part in parts)

    def _by_option(self) -> bool:
        command = self._command
        if not HARMLESS.isdisjoint(self.path[-1:]) and not command.privileged:
            return False
        # Beside a song or a picture, an option such as `--delete-all` is about its tags.
        if any(_MEDIA_FILE.fullmatch(arg) for arg in command.args) and not command.privileged:
            return False
        for name, value in self._options.given:
            if name == "--reboot" and command.privileged:
                return True
            if _PACMAN_REMOVES.fullmatch(name) or (name == "-R" and command.privileged and len(command.args) == 2):
                return True
            parts = parts_of(name[2:]) if name.startswith("--") and value != "false" else []
            verb, *nouns = [part for part in parts if part not in _PREFIXES] or [""]
            if not _TRIVIAL.isdisjoint(nouns):
                continue
            if _VERB_AND_NOUN.fullmatch(verb):
                return True
            is_of_data = not _HOLDS_DATA.isdisjoint(nouns) or "factory" in parts
            if verb in _STRONG and (verb not in ("truncate", "drop", "terminate") or is_of_data):
                return True
            if verb in _WEAK - {"format", "clean", "empty"} and (
                is_of_data or command.privileged or verb == "uninstall"
            ):
                return True
        return False

    def disk_written(self) -> str | None:
        """A raw disk that it is given, unless something in the call says that it only reads."""
        command = self._command
        devices = (arg.rpartition("=")[2] for arg in command.args if "/dev/" in arg)
        disk = next((each for each in devices if each[:5] == "/dev/" and locate(command, each).zone is Zone.DISK), None)
        said = [command.name, *self.path[:2], *(name.lstrip("-") for name, _ in self._options.given)]
        return None if any(map(_ONLY_LOOKS.search, said)) or self._options.has("-l") else disk

    def reveals(self) -> bool:
        if any(_REVEALING_OPTION.fullmatch(name) for name, _ in self._options.given):
            return True
        return self._is_installed and _REVEALS.fullmatch(" ".join(self._options.operands[:4])) is not None
