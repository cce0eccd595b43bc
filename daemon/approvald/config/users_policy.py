"""From the user's config to the policy that it sets."""

from approvald.analysis.globs import Globs
from approvald.config.rule_settings import quiet_rules_in, restrictions_in
from approvald.config.schema import Config
from approvald.policy.grants import Grants
from approvald.policy.policy import Policy
from approvald.policy.restrictions import Restrictions


def build_policy(config: Config, more_deny: tuple[str, ...] = ()) -> Policy:
    approvals = config.approvals
    restrictions = Restrictions("the user's config", restrictions_in(config.rules))
    return Policy(
        deny=Globs(dict.fromkeys(approvals.deny + more_deny)),
        ask=Globs(approvals.ask),
        grants=Grants(config.command_allowlist),
        trusted_installers=approvals.trusted_installers,
        yolo=approvals.mode == "off",
        restrictions=(restrictions,) if restrictions else (),
        quiet_rules=quiet_rules_in(config.rules),
    )
