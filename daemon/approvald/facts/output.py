"""Tells what a tool would make again from what somebody wrote. Being ignored by git proves neither."""

import glob
import os
import re
from collections.abc import Iterable

from approval_shim import path_names
from approval_shim.words import words
from approvald.model.disk import Disk
from approvald.rules.secrets.sources import is_settings_file
from approvald.rules.zones import is_secret_name

ARTIFACTS = tuple(
    ".pyc .pyo .py[co] .py[cod] .o .lo .class .gcda .gcno .tsbuildinfo .DS_Store Thumbs.db /.coverage".split()
)
# These prove nothing inside a directory of the user's, but need no saving when a command picks them out by name.
LEFTOVERS = ARTIFACTS + tuple(".pid .tmp .temp .swp .swo .so .a .la .aux .prof .whl".split())
LIKELY_LEFTOVERS = (".d", ".map", ".test")
# Tools write into these, but so do people.
_SHARED_NAME = re.compile(
    r"[._]?(?:build|dist|out|target|obj)(?:[-_.].*|\d+)?|coverage|cache|test[-_]output|venv.+|web_modules"
)
_NEVER_SHARED = words(".build dist-newstyle obj_dir")
# Output only if git ignores it, or a tool has left its mark there.
_LIKELY_NAME = re.compile(
    r"(?:.*[-_.])?(?:build|builddir|bld|dist|cache|coverage)(?:[-_.].*|\d+)?|generated|[Dd]ebug|[Rr]elease|x64"
)
# The same, for names that mean nothing without one of these files in or beside the directory.
_MADE_BY_A_TOOL = {
    "target": "../pom.xml ../Cargo.toml ../build.sbt ../project.clj ../dbt_project.yml",
    "build": "../pubspec.yaml ../build.gradle ../build.gradle.kts",
    "_build": "../dune-project ../mix.exs ../rebar.config",
    "obj": "project.assets.json",
    "vendor": "autoload.php modules.txt ../.cargo/config.toml",
    "deps": "../mix.exs",
    "cover": "../mix.exs",
    "doc": "../mix.exs created.rid js/full_list.js",
    "public": "../hugo.toml ../hugo.yaml ../.hugo_build.lock ../gatsby-config.js ../gatsby-config.ts",
    "site": "../mkdocs.yml ../mkdocs.yaml",
    "book": "../book.toml",
    "html": "doxygen.css .buildinfo",
    "latex": "doxygen.sty",
    "pkg": "../Rakefile ../Cargo.toml",
    "artifacts": "../hardhat.config.js ../hardhat.config.ts",
    "bin": "../obj/project.assets.json",
    "ebin": "../rebar.config",
    "Library": "../ProjectSettings/ProjectVersion.txt",
}
# People patch and clone inside these, so they get a look although a tool made them.
INSTALLED = words("node_modules .venv bower_components")
# These hold sources as often as output, so each file in them has to show that it was compiled.
_COMPILER_TARGETS = words("lib libs lib-esm lib-cjs es esm cjs umd bin types typings")
# One of these in a directory shows that a tool made it.
_SIGNATURES = words(
    "CACHEDIR.TAG pyvenv.cfg CMakeCache.txt CMakeFiles config.status build.ninja meson-info .buildinfo .nojekyll"
)
_IN_A_VIRTUALENV = words("pyvenv.cfg bin include lib lib64 share etc man .gitignore .lock CACHEDIR.TAG")
# Builds turn out JavaScript, HTML, CSS, JSON and plain text, but seldom these.
_DOCUMENTS = words("ipynb doc docx xls xlsx pptx odt ods psd")
_DATA = words("csv tsv sqlite sqlite3 db pt pth ckpt safetensors npy npz h5 parquet pkl jsonl")
_HANDWRITTEN = (
    _DOCUMENTS
    | _DATA
    | words(
        "py c cc cpp h hpp go rs java kt scala swift cs rb php lua pl r jl ex hs ts tsx jsx vue svelte scss sh sql "
        "proto tf md rst org tex env Dockerfile"
    )
)
_SOURCES = (_HANDWRITTEN | path_names.FILE_EXTENSIONS) - _DATA - words("zip gz tar")
_FILLED_WITH_DATA = re.compile("coverage|test[-_]output")
_COMPILED = tuple(".d.ts .d.mts .d.cts .js.map .mjs.map .cjs.map .ts.map .css.map .so .a .dll .pdb".split())
_COMPILED_TO_JAVASCRIPT = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".vue", ".svelte", ".coffee")
_TOOLS_SUBFOLDER = re.compile(
    r"[._].*|(?:lib|bdist|temp|scripts|gen|tmp)(?:[-.].*|s|64)?|generated.*|(?:test-)?classes|reports|html|latex"
    r"|doctrees|types|esm|cjs|[Dd]ebug|[Rr]elease|intermediates"
)
_DEEPEST_SOURCE_FOLDER = 4
_DEEPEST_IN_A_TOOLS_OWN = 2
_LONGEST_RECORD = 10**7
_SOURCE_FOLDERS = ("", "src/", "lib/", "public/", "static/", "assets/", "docs/", "include/")


def ending_of(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[2]


def may_be_source(path: str) -> bool:
    return ending_of(path) in _SOURCES or is_settings_file(path)


def is_binary(path: str) -> bool:
    return Disk().read(path, 4) == "\x7fELF"


def is_compilers_output(path: str) -> bool:
    start = Disk().read(path, 256) or ""
    return start.startswith(("\x7fELF", "!<arch>\n")) or (path.endswith(".d") and ".o:" in start)


def is_virtualenv(directory: str) -> bool:
    """`python -m venv .` makes one of a directory that holds other things too."""
    return os.path.lexists(directory + "/pyvenv.cfg") and _IN_A_VIRTUALENV.issuperset(os.listdir(directory))


def enclosing(path: str, project: str | None, is_directory: bool) -> str | None:
    """The outermost output directory that is or holds the path. Most names mean output only inside a project."""
    names = path.split("/")
    first = project.count("/") + 1 if project and path.startswith(project + "/") else 0
    for at in range(first, len(names) - (not is_directory)):
        if path_names.is_generated(names[at]) or (first and path_names.is_output(names[at])):
            return "/".join(names[: at + 1])
    return None


def compiler_target(path: str, top: str) -> str | None:
    """The `lib`, `bin` or the like that the path is, or lies directly in."""
    candidates = (each for each in (path, os.path.dirname(path)) if each != top)
    return next((each for each in candidates if os.path.basename(each) in _COMPILER_TARGETS), None)


def is_signed(directory: str) -> bool:
    return any(os.path.lexists(f"{directory}/{signature}") for signature in _SIGNATURES)


def may_be_output(directory: str) -> bool:
    """For a directory with none of the usual names."""
    return _LIKELY_NAME.fullmatch(os.path.basename(directory)) is not None or _is_made_by_a_tool(directory)


def _is_made_by_a_tool(directory: str) -> bool:
    signs = _MADE_BY_A_TOOL.get(os.path.basename(directory), "").split()
    return any(os.path.lexists(f"{directory}/{sign}") for sign in signs)


def is_built_apart(directory: str) -> bool:
    """A build among the sources leaves the same marks as one in a directory of its own."""
    sources = (".git", "CMakeLists.txt", "configure", "meson.build")
    is_marked = any(
        os.path.lexists(f"{directory}/{mark}") for mark in ("CMakeCache.txt", "meson-info", "config.status")
    )
    return is_marked and not any(os.path.lexists(f"{directory}/{name}") for name in sources)


def is_tools_own(directory: str) -> bool:
    """Whether hardly anybody but a tool writes in this output directory."""
    name = os.path.basename(directory)
    is_named_so = name in _NEVER_SHARED or (path_names.is_output(name) and not _SHARED_NAME.fullmatch(name))
    return is_named_so or is_signed(directory) or _is_made_by_a_tool(directory)


def is_stray_source(output: str, relative: str) -> bool:
    """Maven, Gradle and their kin leave no mark in their output, and put what source they generate further down."""
    is_near_the_top = relative.count("/") < _DEEPEST_IN_A_TOOLS_OWN and ending_of(relative) not in _DATA
    return is_near_the_top and os.path.basename(output) in ("target", "build") and not is_signed(output)


def installed_in(directory: str) -> set[str]:
    """The files that `pip install --target` put there."""
    records = (Disk().read(path, _LONGEST_RECORD) for path in glob.glob(glob.escape(directory) + "/*.dist-info/RECORD"))
    return {f"{directory}/{line.partition(',')[0]}" for record in records for line in (record or "").split("\n")}


def is_tools_subfolder(name: str) -> bool:
    return _TOOLS_SUBFOLDER.fullmatch(name) is not None or path_names.is_generated(name)


def may_hide_work(output: str, directory: str, is_tools_own: bool) -> bool:
    """Whether to look into this directory, at or below the output directory."""
    names = directory[len(output) :].split("/")[1:]
    if path_names.is_generated(os.path.basename(output)):
        return not names or (not names[1:] and (names[0] == "src" or names[0].startswith("@")))
    deepest = _DEEPEST_IN_A_TOOLS_OWN if is_tools_own else _DEEPEST_SOURCE_FOLDER
    return len(names) <= deepest and not any(map(is_tools_subfolder, names))


def looks_like_work(output: str, relative: str, is_guessed: bool, among_sources: bool = False) -> bool:
    """Of a file in an output directory. Unless `is_guessed`, only what hardly any build turns out counts.

    `among_sources`: git tracks other files there.
    """
    *folders, name = relative.split("/")
    if any(map(path_names.is_generated, folders)) or (folders and path_names.is_generated(os.path.basename(output))):
        return False
    if is_settings_file(name) and is_secret_name(name):
        return True
    ending = ending_of(name)
    if not is_guessed or path_names.is_generated(os.path.basename(output)):
        return ending in _DOCUMENTS and not folders
    if ending in _DATA and _FILLED_WITH_DATA.fullmatch(os.path.basename(output)):
        return False
    return ".d." not in name and (ending in _HANDWRITTEN or (among_sources and ending in path_names.FILE_EXTENSIONS))


def originals_beside(output: str, relative: str) -> Iterable[str]:
    """Where a build would usually have copied this file from."""
    names, beside = relative.split("/"), os.path.dirname(output)
    tails = ("/".join(names[start:]) for start in range(len(names)))
    return (f"{beside}/{folder}{tail}" for tail in tails for folder in _SOURCE_FOLDERS)


def is_copy(path: str, originals: Iterable[str]) -> bool:
    """Of one of them, as it is or as it was before its last edit."""
    name, status = os.path.basename(path), os.lstat(path)
    namesakes = (os.lstat(each) for each in originals if each.endswith("/" + name) and os.path.lexists(each))
    return any(each.st_size == status.st_size or each.st_mtime_ns > status.st_mtime_ns for each in namesakes)


def is_compiled(path: str, sources: list[str]) -> bool:
    """`sources` are the tracked files with the same name up to its first dot."""
    stem, ending = os.path.splitext(path)
    if ending in (".js", ".mjs", ".cjs"):
        has_byproduct = os.path.lexists(path + ".map") or os.path.lexists(stem + ".d.ts")
        return has_byproduct or any(source.endswith(_COMPILED_TO_JAVASCRIPT) for source in sources)
    return path.endswith(_COMPILED) or is_copy(path, sources) or is_binary(path)
