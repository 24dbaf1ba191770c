"""Classic load balancers, which a cluster's cloud controller makes. They forward TCP, and check no health."""

from typing import Any

from localcloud.aws import interfaces, security
from localcloud.aws.calls import Call, Handlers, refusal

VERSION = "2012-06-01"  # They share a host name with the newer balancers.
# The hosted zone that an alias to a classic or an application load balancer must name.
ALIAS_ZONES = {
    "eu-central-1": "Z215JYRZR1TBD5",
    "eu-west-1": "Z32O12XQLNTSW2",
    "us-east-1": "Z35SXDOTRQ7X7K",
    "us-east-2": "Z3AADJGX6KTTL2",
    "us-west-2": "Z1H1FL5HABSF5",
}


def dns_name(call: Call, name: str, scheme: str) -> str:
    prefix = "internal-" if scheme == "internal" else ""
    return f"{prefix}{name}-{1000000000 + next(call.account.serial)}.{call.region_name}.elb.amazonaws.com"


def _create(call: Call) -> Any:
    region, name = call.region, call.params["LoadBalancerName"]
    subnets = [region.ec2.get_subnet(id) for id in call.params.get("Subnets", [])]
    if len({subnet.availability_zone for subnet in subnets}) < len(subnets):
        raise refusal("InvalidConfigurationRequest", "A load balancer takes at most one subnet in each zone.")
    if subnets and call.params.get("Scheme") != "internal" and not region.has_internet_gateway(subnets[0].vpc_id):
        raise refusal("InvalidSubnet", f"VPC {subnets[0].vpc_id} has no internet gateway.")
    call.proceed()
    balancer = region.classic.load_balancers[name]
    balancer.dns_name, balancer.nodes = dns_name(call, name, balancer.scheme), {}
    balancer.canonical_hosted_zone_name_id = ALIAS_ZONES[call.region_name]
    # AWS gives every new one a TCP check, and the real cloud controller relies on finding it. moto gives none.
    target = f"TCP:{balancer.listeners[0].instance_port}"
    region.classic.configure_health_check(
        name, target=target, interval=30, timeout=5, healthy_threshold=10, unhealthy_threshold=2
    )
    for subnet in subnets:
        node = interfaces.add_node(region, subnet, "interface", f"ELB {name}", balancer.scheme)
        node._group_set = [security.find_group(region, id) for id in balancer.security_groups]
        balancer.nodes[subnet.availability_zone] = node
    return {"DNSName": balancer.dns_name}


def _delete(call: Call) -> Any:
    if balancer := call.region.classic.load_balancers.get(call.params["LoadBalancerName"]):
        interfaces.retire(call, balancer)
    return call.proceed()


HANDLERS: Handlers = {"elb:CreateLoadBalancer": _create, "elb:DeleteLoadBalancer": _delete}
