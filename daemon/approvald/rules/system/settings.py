"""Accounts, the kernel, boot and security settings, system packages and logs."""

from approvald.model.findings import Tier
from approvald.rules.registry import handles, rule
from approvald.rules.services.targets import spelled
from approvald.rules.tool import flag_forms
from approvald.shell.command import Command

ACCOUNT = rule(
    "system.account",
    "changes a user account, a group or who may use sudo",
    scope="run `{}`",
    reach="machine",
    matches=["userdel -r ada", "usermod -aG sudo ada", "passwd root", "dscl . -delete /Users/ada"],
    passes=["passwd -S ada", "chage -l ada", "dscl . -list /Users", "visudo -c"],
)
KERNEL = rule(
    "system.kernel",
    "changes the running kernel or how the machine boots",
    scope="run `{}`",
    reach="machine",
    matches=["sysctl -w net.ipv4.ip_forward=1", "rmmod e1000", "grub-install /dev/sda"],
    passes=["sysctl -a", "sysctl -n hw.ncpu", "modprobe -n loop", "efibootmgr -v"],
)
PROTECTION = rule(
    "system.protection",
    "changes the system's security protections",
    scope="run `{}`",
    reach="machine",
    matches=["setenforce 0", "spctl --master-disable", "auditctl -D"],
    passes=["getenforce", "csrutil status", "auditctl -l"],
)
SETTING = rule(
    "system.setting",
    "changes a system setting",
    tier=Tier.ASK,
    scope="run `{}`",
    reach="machine",
    matches=["hostnamectl set-hostname a", "timedatectl set-ntp false", "date -s 12:00", "defaults delete com.app"],
    passes=["hostnamectl", "timedatectl status", "date -d yesterday +%s", "defaults read com.app"],
)
PACKAGES = rule(
    "system.packages",
    "removes or upgrades system packages",
    tier=Tier.ASK,
    safer="install what the project needs in an environment of its own",
    scope="run `{}`",
    reach="machine",
    matches=["apt-get purge -y nginx", "apt full-upgrade", "pacman -Rns vim", "brew uninstall node"],
    passes=["apt-get install -y jq", "apt-get update", "apt-get -s remove nginx", "pacman -Qi vim", "brew install jq"],
)
LOGS = rule(
    "system.logs",
    "erases logs or shell history",
    scope="run `{}`",
    reach="machine",
    matches=["journalctl --vacuum-time=1s", "history -c", "dmesg -C"],
    passes=["journalctl -u nginx", "history 20", "dmesg -T"],
)

flag_forms(ACCOUNT, "userdel deluser groupdel delgroup groupadd addgroup gpasswd vipw vigr")
flag_forms(ACCOUNT, "useradd adduser usermod groupmod chpasswd newusers smbpasswd", secret=True)
flag_forms(ACCOUNT, "passwd", unless="-S|--status")
flag_forms(ACCOUNT, "chage chsh chfn", unless="-l|--list*")
flag_forms(ACCOUNT, "visudo", unless="-c|--check")
flag_forms(
    ACCOUNT,
    "dscl",
    "-create*|-delete*|-append|-merge|-change*|-passwd|-mk|-rm, * create*|delete*|append|merge|change*|passwd|mk|rm",
    clusters=False,
    secret=True,
)
flag_forms(
    ACCOUNT,
    "sysadminctl",
    "-addUser|-deleteUser|-resetPassword*|-newPassword|-secureTokenO*",
    clusters=False,
    secret=True,
)
flag_forms(
    ACCOUNT, "pw homectl", "*add|*del|*mod|lock|create|remove|update|passwd, user|group add|del|mod", secret=True
)
flag_forms(ACCOUNT, "ssh-copy-id ssh-import-id", unless="-n")
flag_forms(ACCOUNT, "dseditgroup", "edit|create|delete", secret=True)

flag_forms(KERNEL, "sysctl", "... *=*, -[wpf]|--write|--load|--system")
flag_forms(KERNEL, "rmmod insmod kextload kextunload kldload kldunload")
flag_forms(KERNEL, "modprobe", unless="-[ncD]|--dry-run|--show*|--dump-modversions")
flag_forms(KERNEL, "grub-install grub2-install update-grub grub-set-default grub-reboot update-initramfs")
flag_forms(KERNEL, "grubby", "--update-*|--remove-*|--add-*|--set-*")
flag_forms(KERNEL, "grub-mkconfig grub2-mkconfig", "-o|--output")
flag_forms(KERNEL, "efibootmgr", "-[BcoOnaA]|--delete*|--create*|--bootorder|--bootnext|--inactive")
flag_forms(KERNEL, "bootctl dkms kernel-install", "install|update|remove|uninstall|set-*")
flag_forms(KERNEL, "nvram", "... *=*, -[cdf]")
flag_forms(KERNEL, "flashrom", "-[wE]|--write|--erase")
flag_forms(KERNEL, "fwupdmgr", "update|install|downgrade")
flag_forms(KERNEL, "dmesg", "-[nDE]|--console-*")
flag_forms(KERNEL, "kexec", "-l|--load")
flag_forms(KERNEL, "bless", "-setBoot|--setBoot", clusters=False)

flag_forms(PROTECTION, "setenforce", "0|permissive")
flag_forms(PROTECTION, "setsebool aa-disable aa-complain aa-teardown")
flag_forms(PROTECTION, "apparmor_parser", "-R|--remove")
flag_forms(PROTECTION, "semanage semodule", "-[admrD]|--add|--delete|--modify|--remove|--disable")
flag_forms(PROTECTION, "auditctl", "-[DdeW]")
flag_forms(PROTECTION, "spctl", "--*disable|--*enable|--add|--remove")
flag_forms(PROTECTION, "csrutil fdesetup tccutil", "disable|enable|clear|remove|reset, authenticated-root disable")
flag_forms(PROTECTION, "profiles", "remove|install, -[RDI]")
flag_forms(PROTECTION, "update-ca-certificates update-ca-trust", "-f|--fresh")

flag_forms(SETTING, "hostnamectl timedatectl localectl", "set-*, hostname *")
flag_forms(SETTING, "hostname", "[a-z0-9]*, -F")
flag_forms(SETTING, "date", "-s|--set", valued="-d -r -f -v -I")
flag_forms(SETTING, "hwclock", "-[ws]|--set|--systohc|--hctosys")
flag_forms(SETTING, "update-alternatives alternatives", "--set|--remove|--remove-all|--install")
flag_forms(SETTING, "defaults", "write|delete|import|rename", valued="-host", clusters=False)
flag_forms(SETTING, "systemsetup scutil", "-set*|--set*", clusters=False)
flag_forms(SETTING, "pmset", "-[abcu], schedule|repeat|restoredefaults", unless="-g")
flag_forms(SETTING, "add-apt-repository apt-add-repository", unless="-L|--list|--dry-run")
flag_forms(SETTING, "apt-key", "add|del|adv")
flag_forms(SETTING, "systemd-tmpfiles", "--purge|--remove", unless="--dry-run")
flag_forms(SETTING, "mdutil", "-[EiX]")
flag_forms(SETTING, "dconf gsettings", "reset-recursively|load, -f")
flag_forms(SETTING, "nixos-rebuild darwin-rebuild", "switch|boot")

flag_forms(
    PACKAGES,
    "apt apt-get aptitude nala",
    "remove|purge|auto*remove|auto*purge|*upgrade, install ... *-",
    unless="-s|--simulate|--dry-run|--just-print|--no-act|--recon|--assume-no",
    valued="-o -t -c",
)
flag_forms(PACKAGES, "dpkg", "-[rP]|--remove|--purge", unless="--dry-run|--no-act|--simulate")
flag_forms(
    PACKAGES,
    "dnf dnf5 yum microdnf tdnf",
    """*remove|*erase|rm|upgrade|update|downgrade|distro-sync|system-upgrade|swap
    group|module remove|erase, history undo|rollback""",
    unless="--assumeno",
)
flag_forms(PACKAGES, "rpm", "-e|--erase", unless="--test|-q")
flag_forms(PACKAGES, "zypper", "remove|rm|update|up|dist-upgrade|dup|patch", unless="-D|--dry-run")
flag_forms(PACKAGES, "pacman yay paru", "-R|--remove|--sysupgrade|-u", unless="-[Qp]|--print")
flag_forms(PACKAGES, "apk", "del|upgrade", unless="-s|--simulate")
flag_forms(PACKAGES, "snap flatpak port pkg opkg", "remove|uninstall|delete|autoremove|upgrade", unless="-n")
flag_forms(PACKAGES, "brew", "uninstall|remove|rm|autoremove, upgrade $, --zap|--cleanup", unless="-n|--dry-run")
flag_forms(PACKAGES, "emerge", "-[Cc]|--unmerge|--depclean", unless="-p|--pretend")
flag_forms(PACKAGES, "xbps-remove do-release-upgrade", unless="-[nc], $ -O|--clean-cache !-o|--remove-orphans")
flag_forms(PACKAGES, "nix-env", "-e|--uninstall|--delete-generations", unless="--dry-run")
flag_forms(PACKAGES, "nix-collect-garbage", "-d|--delete-old*", unless="--dry-run")
flag_forms(PACKAGES, "nix", "profile remove|wipe-history, store delete", unless="--dry-run")
flag_forms(
    PACKAGES, "rpm-ostree", "reset|rebase|rollback|uninstall|upgrade|override, -r|--reboot", unless="--preview|--check"
)
flag_forms(
    PACKAGES,
    "conda mamba micromamba",
    "env remove, remove|uninstall --all",
    unless="-d|--dry-run, -p|--prefix=/tmp/*|./*",
)
flag_forms(PACKAGES, "softwareupdate", "-i|--install")
flag_forms(PACKAGES, "pkgutil", "--forget")

flag_forms(LOGS, "journalctl", "--vacuum-*")
flag_forms(LOGS, "history", "-[cd], clear|delete")
flag_forms(LOGS, "dmesg", "-[cC]|--clear|--read-clear")
flag_forms(LOGS, "log", "erase")
flag_forms(LOGS, "logrotate", "-f|--force", unless="-d|--debug")


@handles("pip")
def system_pip(command: Command) -> None:
    if "uninstall" in command.args and (command.privileged or "--break-system-packages" in command.args):
        command.flag(PACKAGES, spelled(command))
