"""Offline checks of `me`, tunnel users, registries and service accounts' roles."""

import re
from collections.abc import Iterator

from slipway.config.addresses import ME
from slipway.config.model import Config
from slipway.config.problems import Checks, Problem, error, warning
from slipway.config.registries import Registry
from slipway.config.traits import Capability
from slipway.features.access import groups
from slipway.kubernetes import pod_security
from slipway.kubernetes.accounts import TOKEN_SUFFIX
from slipway.names import OWN_PREFIX

_OCIR = re.compile(r"([a-z0-9-]+\.ocir\.io|ocir\.[a-z0-9.-]+\.oraclecloud\.com)(/.*)?")


def _me(config: Config) -> Iterator[Problem]:
    access = config.access
    for path in access.lists_with_me if config.protect else ():
        message = "`me` admits whoever last ran `pulumi up` and shuts out the one before, which `protect` forbids."
        yield error("access", path, message, "List the ranges that you work from, such as 203.0.113.7/32.")
    if access.tunnel_users and access.allowed_cidrs == [ME]:
        message = "with only `me`, tunnel users reach the bastion from your own address alone."
        yield warning("access", "access.allowedCidrs", message, "Add the ranges that they connect from.")


def _tunnel_users(config: Config) -> Iterator[Problem]:
    operators = {key.split()[1] for key in config.access.ssh_public_keys}
    for name, keys in config.access.tunnel_users.items():
        path = f"access.tunnelUsers.{name}"
        if name in ("root", "slipway", config.ssh.user, *(it.user for it in config.hosts_with("bastion").values())):
            yield error("reserved", path, "the bastion needs this login for itself.", "Choose another name.")
        if not keys:
            yield error("required", path, "a tunnel user needs a public key.", "Add one, or remove the user.")
        if operators.intersection(key.split()[1] for key in keys):
            message = "this key is in access.sshPublicKeys too, so its holder has a shell on every host."
            yield error("duplicate", path, message, "Give the tunnel user a key of its own.")


def _bastion(config: Config) -> Iterator[Problem]:
    if (
        config.access.tunnel_users
        and config.platform.has(Capability.EXISTING_HOSTS)
        and not config.hosts_with("bastion")
    ):
        fix = "Give a host the role bastion, or remove them."
        yield error("unsupported", "access.tunnelUsers", "these are logins on the bastion, and there is none.", fix)


def _roles(config: Config) -> Iterator[Problem]:
    for name, account in config.service_accounts.items():
        if not account.role and (account.cluster_wide or not account.has_cloud_permissions):
            message = "this is required with clusterWide, and for an account with no cloud permissions."
            yield error("required", f"serviceAccounts.{name}.role", message, "Name a ClusterRole: view, edit or admin.")


def _own_role(config: Config) -> Iterator[Problem]:
    for name, account in config.service_accounts.items():
        if account.aws_role and (account.aws_policies or account.aws_permissions):
            message = "Slipway does not edit a role of yours, so it cannot add awsPolicies or awsPermissions to it."
            fix = "Put those permissions on the role and remove them here, or remove awsRole."
            yield error("value", f"serviceAccounts.{name}.awsRole", message, fix)


def _labels(config: Config) -> Iterator[Problem]:
    for name, account in config.service_accounts.items():
        for key in (it for it in account.labels if it.startswith(OWN_PREFIX)):
            message = f"Slipway finds its own accounts by labels that start with {OWN_PREFIX}."
            yield error("labels", f"serviceAccounts.{name}.labels.{key}", message, "Rename it.")


def _levels(config: Config) -> Iterator[Problem]:
    for namespace, members in pod_security.by_namespace(config.service_accounts).items():
        chosen = {name: it.pod_security for name, it in members.items() if it.pod_security}
        if not chosen:
            continue
        first, level = next(iter(chosen.items()))
        if level != "privileged" and pod_security.is_system(namespace):
            message = f"{level} would refuse the cluster's own pods in {namespace}."
            fix = "Remove it, or give the account a namespace of its own."
            yield error("value", f"serviceAccounts.{first}.podSecurity", message, fix)
        # No account gets privileged pods through another's setting.
        for name in members if level == "privileged" else chosen:
            if chosen.get(name) != level:
                message = f"{first} makes {namespace} {level}, and a namespace has one level for all its accounts."
                fix = f"Write {level} here too, or give this account another namespace."
                yield error("value", f"serviceAccounts.{name}.podSecurity", message, fix)


def _logins(config: Config) -> Iterator[Problem]:
    for name, registry in config.registries.items():
        yield from _login(f"registries.{name}", registry)
        if name.endswith(TOKEN_SUFFIX):
            message = f"Secrets whose names end in {TOKEN_SUFFIX} hold accounts' tokens."
            yield error("reserved", f"registries.{name}", message, "Choose another name.")


def _login(path: str, registry: Registry) -> Iterator[Problem]:
    if not (registry.server or registry.ocir):
        yield error("required", f"{path}.server", "a registry needs a server.", "Add it, or for OCI's registry, ocir.")
    elif registry.server and registry.ocir:
        yield error("value", f"{path}.server", "ocir names the server already.", "Remove one of the two.")
    elif registry.ocir and "/" in registry.username:
        message = "ocir puts the namespace and the domain before this name."
        yield error("value", f"{path}.username", message, "Write the user's name alone.")
    elif _OCIR.fullmatch(registry.server or "") and "/" not in registry.username:
        message = "OCI's registry wants the tenancy's Object Storage namespace before the user's name."
        yield error("value", f"{path}.username", message, "Write NAMESPACE/USER or NAMESPACE/DOMAIN/USER.")


def _pullers(config: Config) -> Iterator[Problem]:
    for name, registry in config.registries.items():
        path = f"registries.{name}.serviceAccounts"
        if not (registry.service_accounts or registry.namespaces):
            fix = "List accounts, such as apps/default, or list namespaces."
            yield error("required", path, "nothing would get this registry's Secret.", fix)
        for account in registry.service_accounts:
            if "/" not in account and account not in config.service_accounts:
                fix = f"Add it there, or write NAMESPACE/{account} for an account that the cluster has."
                yield error("value", path, f"{account} is not under serviceAccounts.", fix)


CHECKS: Checks = {
    _me: set(),
    _tunnel_users: set(),
    _bastion: {"platform", "hosts.<name>.roles"},
    _roles: {f"serviceAccounts.<name>.{it}" for it in ("awsRole", "awsPolicies", "awsPermissions", "ociPermissions")},
    _own_role: set(),
    _labels: set(),
    _levels: {"serviceAccounts.<name>.namespace", "serviceAccounts.<name>.podSecurity"},
    _logins: {"registries.<name>.ocir"},
    _pullers: {"serviceAccounts", "registries.<name>.namespaces"},
    **groups.CHECKS,
}
