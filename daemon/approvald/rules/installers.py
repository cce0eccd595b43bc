"""The addresses from which well-known tools tell people to pipe an installer into a shell."""

import re

# Each is https. One that ends in `/` stands for the host's front page, and `*` for a branch or a version.
_ADDRESSES = """
    sh.rustup.rs/ get.pnpm.io/install.sh bun.sh/install bun.com/install deno.land/install.sh
    deno.land/x/install/install.sh astral.sh/uv/install.sh astral.sh/uv/*/install.sh astral.sh/ruff/install.sh
    install.python-poetry.org/ pyenv.run/ pixi.sh/install.sh get.volta.sh/ fnm.vercel.app/install mise.run/
    get.sdkman.io/ get-ghcup.haskell.org/ install.julialang.org/ dot.net/v1/dotnet-install.sh foundry.paradigm.xyz/
    get.docker.com/ get.k3s.io/ ollama.com/install.sh tailscale.com/install.sh fly.io/install.sh get.pulumi.com/
    sdk.cloud.google.com/ aka.ms/InstallAzureCLIDeb rclone.org/install.sh starship.rs/install.sh just.systems/install.sh
    taskfile.dev/install.sh nixos.org/nix/install install.determinate.systems/nix deb.nodesource.com/setup_*
    rpm.nodesource.com/setup_* claude.ai/install.sh opencode.ai/install cursor.com/install golangci-lint.run/install.sh
    raw.githubusercontent.com/nvm-sh/nvm/*/install.sh raw.githubusercontent.com/Homebrew/install/*/install.sh
    raw.githubusercontent.com/ohmyzsh/ohmyzsh/*/tools/install.sh
    raw.githubusercontent.com/helm/helm/*/scripts/get-helm-3
    raw.githubusercontent.com/golangci/golangci-lint/*/install.sh
""".split()
# GitHub serves any fork's commit under the original's name, so a hash is no version.
_VERSION = r"(?:HEAD|main|master|v?\d+\.[\d.]*\d|(?:\d+|lts|current)\.x)"
_INSTALLER = re.compile(
    "https://(?:{})/?".format("|".join(re.escape(each.rstrip("/")).replace(r"\*", _VERSION) for each in _ADDRESSES))
)


def is_well_known(url: str) -> bool:
    return _INSTALLER.fullmatch(url) is not None
