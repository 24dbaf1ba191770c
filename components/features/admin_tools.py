"""The admin host's kubectl, which must stay within one minor of the API server."""

import pulumi

from slipway import user_data
from slipway.components.ready_host import UsableHost
from slipway.components.steps import on_host
from slipway.config.model import Config
from slipway.scripts import Script


def follow_version(name: str, admin: UsableHost, config: Config, opts: pulumi.ResourceOptions) -> pulumi.Resource:
    """Runs again for each version, since a host's user data is read only once. It does nothing if kubectl fits."""
    tools = user_data.admin_setup(f"v{config.kubernetes.version}")
    script = Script.installer(tools.script, config.timeouts.boot)
    after_admin = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=[admin]))
    return on_host(f"{name}-admin-tools", admin.ssh, script, tools.data, [], after_admin)
