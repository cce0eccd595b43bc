"""Small real projects, each with the shell command that builds it. They need no network."""

import json

_MAIN = "int part(void);\nint main(void) { return part(); }\n"
_PART = "int part(void) { return 0; }\n"

_BACKEND = """\
import os, subprocess, zipfile

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    subprocess.run("mkdir -p stage/x && cc -c part.c -o stage/x/part.o && rm -rf stage", shell=True, check=True)
    name = "sample-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr("sample.py", "")
        wheel.writestr("sample-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: sample\\nVersion: 1\\n")
        wheel.writestr("sample-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("sample-1.dist-info/RECORD", "")
    return name
"""

_HOOK = """\
#!/bin/sh
scratch=$(mktemp -d "$PWD/hook.XXXXXX")
git diff --cached >"$scratch/changes"
rm -rf "$scratch"
"""

_PACKAGE = {"name": "sample", "version": "1.0.0", "dependencies": {"part": "file:part"}}

# name -> (files, command)
BUILDS = {
    "cmake": (
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(sample C)\nadd_library(part part.c)\n"
            "add_executable(sample main.c)\ntarget_link_libraries(sample part)\n",
            "main.c": _MAIN,
            "part.c": _PART,
        },
        "cmake -S . -B made && cmake --build made && made/sample && cmake --build made --target clean",
    ),
    "autoconf": (
        {
            "configure.ac": "AC_INIT([sample], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
            "AC_CHECK_FUNCS([strdup])\nAC_CONFIG_HEADERS([config.h])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
            "Makefile.am": "bin_PROGRAMS = sample\nsample_SOURCES = main.c part.c\n",
            "main.c": _MAIN,
            "part.c": _PART,
        },
        "autoreconf -i && ./configure && make && ./sample && make distclean",
    ),
    "pip": (
        {
            "sample-1/pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\n'
            'backend-path = ["."]\n',
            "sample-1/backend.py": _BACKEND,
            "sample-1/part.c": _PART,
        },
        "tar czf sample-1.tar.gz sample-1 && python3 -m venv env && env/bin/pip install --no-index sample-1.tar.gz",
    ),
    "npm": (
        {
            "package.json": json.dumps(_PACKAGE | {"scripts": {"test": "node test.js"}}),
            "part/package.json": json.dumps({"name": "part", "version": "1.0.0"}),
            "part/index.js": "",
            "test.js": "require('part')\nconst {execSync} = require('child_process')\n"
            "const scratch = require('fs').mkdtempSync('scratch')\n"
            "execSync(`date >${scratch}/now`)\nexecSync(`rm -rf ${scratch}`)\n",
        },
        "export npm_config_offline=true npm_config_update_notifier=false && npm install && npm ci && npm test",
    ),
    "rebase": (
        {f"hooks/{name}": _HOOK for name in ("pre-commit", "pre-rebase", "post-rewrite", "post-checkout")},
        "export GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a EMAIL=a@example.invalid && chmod +x hooks/* && "
        "git init -qb trunk && cp hooks/* .git/hooks && git add . && git commit -qm one && git switch -qc side && "
        "touch a && git add a && git commit -qm two && git switch -q trunk && touch b && git add b && "
        "git commit -qm three && git switch -q side && git rebase --exec true trunk",
    ),
}


def lay_out(name, directory):
    """Write a project's files, and return its build command."""
    files, command = BUILDS[name]
    for relative, text in files.items():
        (directory / relative).parent.mkdir(parents=True, exist_ok=True)
        (directory / relative).write_text(text)
    return command
