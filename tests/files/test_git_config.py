"""Which changes to a repository's config a sandbox may make."""

import pytest

from approval_shim.files.git_config import ConfigRefusedError, GitConfigs

BEFORE = '[core]\nhooksPath = .husky\n[remote "origin"]\nurl = /srv/a.git\n'


def propose(tmp_path, text, may_name_servers=True):
    (tmp_path / "config").write_text(BEFORE)
    (tmp_path / "config.lock").write_text(text)
    return GitConfigs([], may_name_servers).proposed(f"{tmp_path}/config")


@pytest.mark.parametrize(
    "added",
    [
        '[branch "a.b/c"]\nremote = origin\nmerge = refs/heads/c',
        '[branch "a"]\nremote = .',
        '[remote "up"]\nurl = https://example.invalid/a.git\nfetch = +refs/heads/*:refs/remotes/up/*',
        '[remote "up"]\nurl = ssh://git@example.invalid:22/~ann/a.git',
        "[User]\nName = Ann ; a comment",
    ],
)
def test_harmless_settings_pass(tmp_path, added):
    assert propose(tmp_path, BEFORE + added) == (BEFORE + added).encode()


@pytest.mark.parametrize(
    "text",
    [
        BEFORE + "[core]\nfsmonitor = ./x",
        BEFORE + "[user] name = Ann\n[include] path = ../x",
        BEFORE + "[alias]\nst = !x",
        BEFORE + '[branch "a"]\nremote = planted',
        BEFORE + '[remote "planted"]\nurl =\n[branch "a"]\nremote = planted',
        BEFORE + '[remote "up"]\nurl = ./planted',
        BEFORE + '[remote "up"]\nurl = ext::x',
        BEFORE + '[remote "up"]\nurl = ssh://-oProxyCommand=x/a',
        BEFORE + "uploadpack = ./x",
        BEFORE + "fetch = +refs/heads/*:refs/heads/*",
        BEFORE + "[unclosed",
        BEFORE.replace(".husky", "planted"),
        "",
    ],
)
def test_any_other_change_is_refused(tmp_path, text):
    with pytest.raises(ConfigRefusedError):
        propose(tmp_path, text)


def test_a_sandbox_without_the_network_can_name_no_server(tmp_path):
    with pytest.raises(ConfigRefusedError, match=r"remote\.up\.url"):
        propose(tmp_path, BEFORE + '[remote "up"]\nurl = https://example.invalid/a.git', may_name_servers=False)
