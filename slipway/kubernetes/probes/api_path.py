"""The way from a host to the Kubernetes API: its name, its port, and the servers behind it."""

from contextlib import suppress

from slipway import ssh
from slipway.gates.wait import HOPELESS, Never, NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.kubernetes.kubeconfig import read_endpoint
from slipway.kubernetes.kubectl import KubectlError
from slipway.scripts import Script, lines

# Both can heal: a resolver remembers a miss, and a load balancer takes time to pass traffic to a new target.
_NAME_PATIENCE = 180
_PORT_PATIENCE = 180


class NoAnswer(NotYet):
    """The API's name resolves, and nothing good comes from there. Its load balancer may know why."""


def explain(admin: SshHost, failure: KubectlError) -> NotYet | Never:
    """Walks from the admin host to the API, when kubectl's own words do not name the broken link."""
    said = failure.stderr.splitlines()[-1]
    if "certificate has expired" in failure.stderr:
        fix = "Check the clocks. If they are right, on kubeadm run `slipway certificates renew -s STACK`."
        return NotYet(f"{admin} finds the API's certificate out of date: {said}", fix, HOPELESS, "identity")
    if "x509:" in failure.stderr:
        saw = f"what answers {admin} under the API's name is not this cluster: {said}"
        return NotYet(saw, "Point the name, and the load balancer's targets, at this cluster alone.", HOPELESS, "name")
    if any(words in failure.stderr for words in ("Unauthorized", "must be logged in", "getting credentials")):
        fix = "Check its kubeconfig and, on a managed cluster, the cloud policy that names it."
        return NotYet(f"the API does not know who {admin} is: {said}", fix, link="identity")
    if "Error from server" not in failure.stderr:
        with suppress(KubectlError, ValueError, KeyError):  # Without a kubeconfig there is no name to walk to.
            endpoint = read_endpoint(admin)
            if not isinstance(walked := walk(admin, endpoint.address, endpoint.port), Ready):
                return walked
    return NotYet(failure.cause, failure.fix)


def walk(host: SshHost, name: str, port: int) -> Observation:
    result = ssh.run(host, Script("reach-api"), lines(name, port), attempts=ssh.PERSISTENT)
    reached, addresses, evidence, *_ = [*result.stdout.split("\n"), "", ""]
    where = f"{name}:{port}" if addresses == name else f"{name}:{port} ({addresses})"
    if reached == "ready":
        return Ready(f"{host} reaches the API at {where}")
    if reached == "name":
        fix = "Check that the record exists, and that this resolver can see the cluster's private zone."
        return NotYet(
            f"{host} cannot resolve {name} at its resolver, {evidence or 'none'}", fix, _NAME_PATIENCE, "name"
        )
    if reached == "service":
        fix = "Read the logs of kube-apiserver and etcd, under /var/log/pods on the control planes."
        return NotYet(f"the API at {where} answers {host}, but is not ready: {evidence}", fix)
    if evidence == "refused":
        fix = "Check that the API or its load balancer listens there, and that no host's firewall rejects the port."
        return NoAnswer(f"{where} refuses connections from {host}", fix, _PORT_PATIENCE, "port")
    if evidence == "closed":
        fix = f"No control plane behind it is healthy: check that they run, and admit the load balancer on port {port}."
        return NoAnswer(
            f"the load balancer at {where} takes a connection from {host} and drops it", fix, link="target health"
        )
    if evidence == "silent":
        fix = f"Check that the name leads to the API's load balancer, and that firewall rules let port {port} through."
        return NoAnswer(f"{where} does not answer {host}", fix, _PORT_PATIENCE, "port")
    return NotYet(f"{host} cannot test the way to the API: {result.complaint}", "Check that curl is installed there.")
