"""The statements of a user's or a role's policies, and what they rule out whatever the resource or the context."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from operator import itemgetter
from typing import Any

from slipway.aws import sdk
from slipway.aws.api import Api, calling, every

Statement = dict[str, Any]


def of(api: Api, arn: str) -> list[Statement]:
    kind, name = arn.split(":")[5].partition("/")[0], arn.rpartition("/")[2]
    with calling(f"read the policies of {arn}"):
        iam = api.iam
        groups = every(iam.list_groups_for_user, lambda it: it["Groups"], UserName=name) if kind == "user" else []
        holders = [(kind, name), *(("group", group["GroupName"]) for group in groups)]
        return [it for holder in holders for document in _documents(iam, *holder) for it in _in(document)]


def rule_out(statements: Sequence[Statement], action: str) -> bool:
    covering = [statement for statement in statements if _covers(statement, action)]
    return not any(it["Effect"] == "Allow" for it in covering) or any(
        it["Effect"] == "Deny" and "*" in _listed(it.get("Resource")) and not it.get("Condition") for it in covering
    )


def trust_ec2(document: Any) -> bool:
    principals = [it.get("Principal") for it in _in(document) if it["Effect"] == "Allow"]
    # China's regions have ec2.amazonaws.com.cn.
    return any("ec2.amazonaws.com" in str(principal) or "*" in str(principal) for principal in principals)


def _documents(iam: sdk.IAMClient, kind: str, name: str) -> Iterator[object]:
    """Users, groups and roles have the same three calls, each under its own name."""
    holder = {f"{kind.title()}Name": name}
    for inline in every(getattr(iam, f"list_{kind}_policies"), itemgetter("PolicyNames"), **holder):
        yield getattr(iam, f"get_{kind}_policy")(PolicyName=inline, **holder)["PolicyDocument"]
    for attached in every(getattr(iam, f"list_attached_{kind}_policies"), itemgetter("AttachedPolicies"), **holder):
        version = iam.get_policy(PolicyArn=attached["PolicyArn"])["Policy"]["DefaultVersionId"]
        yield iam.get_policy_version(PolicyArn=attached["PolicyArn"], VersionId=version)["PolicyVersion"]["Document"]


def _in(document: Any) -> list[Statement]:
    return _listed(document.get("Statement"))


def _covers(statement: Statement, action: str) -> bool:
    patterns = _listed(statement.get("Action", statement.get("NotAction")))
    return any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns) == ("Action" in statement)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
