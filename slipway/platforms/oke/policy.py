"""The admin host's instance principal: who it is, and the one thing that it may do."""


def matching_rule(instance_id: str) -> str:
    return f"ALL {{instance.id = '{instance_id}'}}"


def statements(group: str, compartment_id: str, cluster_id: str) -> list[str]:
    """`manage` is the least verb that OKE treats as cluster-admin, which the first RBAC bindings need."""
    subject = f"id {group}" if group.startswith("ocid1.") else group
    if "/" in group:
        subject = "/".join(f"'{part}'" for part in group.split("/"))
    where = place(compartment_id)
    return [f"Allow dynamic-group {subject} to manage clusters in {where} where target.cluster.id = '{cluster_id}'"]


def pod_network_statements(compartment_id: str, network_compartment_id: str) -> list[str]:
    """What VCN-native pods need when their subnet is outside the cluster's compartment. Slipway only prints these."""
    clusters = f"all {{request.principal.type = 'cluster', request.principal.compartment.id = '{compartment_id}'}}"
    grants = (
        ("manage instances", compartment_id),
        ("use private-ips", network_compartment_id),
        ("use network-security-groups", compartment_id),
    )
    return [f"Allow any-user to {grant} in {place(where)} where {clusters}" for grant, where in grants]


def place(compartment_id: str) -> str:
    return "tenancy" if compartment_id.startswith("ocid1.tenancy.") else f"compartment id {compartment_id}"


def principal_name(cluster: str, instance_id: str) -> str:
    """Unique in the tenancy, and new for a new host: an edited rule can take an hour to apply, a new group does not."""
    return f"slipway-{cluster}-admin-{instance_id[-10:]}"


def instructions(group: str, instance_id: str, compartment_id: str, cluster_id: str) -> str:
    return f"""Ask an administrator to give the dynamic group {group} this matching rule:
  {matching_rule(instance_id)}
and to add this statement to a policy:
  {statements(group, compartment_id, cluster_id)[0]}"""
