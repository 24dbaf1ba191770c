"""Keeps Helm from deleting data: a release's claims and volumes, and whatever would take them with it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from slipway.config.short_names import CERT_MANAGER, SYSTEM
from slipway.errors import SettingError
from slipway.features.addons import helm, records
from slipway.features.addons.helm import Installed
from slipway.features.addons.records import Item
from slipway.features.addons.spec import KEPT_LABEL, Kept
from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import get, kubectl
from slipway.kubernetes.objects import Claim, Kinds, Other, Workload

_CLAIM, _VOLUME, _SET = "PersistentVolumeClaim", "PersistentVolume", "StatefulSet.apps"
# A namespace goes with every claim in it, and a CRD with every object of its kind, and so with the claims of those.
_ALWAYS = (_VOLUME, "Namespace", "CustomResourceDefinition.apiextensions.k8s.io")
_CLOUD_LABEL, _CRD = "slipway-cloud-addon", "customresourcedefinition.apiextensions.k8s.io/certificates.cert-manager.io"
_CERT_KINDS = Kinds[Other]("clusterissuers.cert-manager.io,issuers.cert-manager.io,certificates.cert-manager.io")


class Ref(NamedTuple):
    kind: str  # With its group, as kubectl takes it.
    namespace: str
    name: str

    @staticmethod
    def of(item: Mapping[str, Any], namespace: str = "") -> "Ref":
        """For an object or an owner reference. `namespace` serves where it names none."""
        kind, metadata = (
            f"{item['kind']}.{item['apiVersion'].rpartition('/')[0]}".rstrip("."),
            item.get("metadata", item),
        )
        return Ref(kind, "" if kind in _ALWAYS else metadata.get("namespace") or namespace, metadata["name"])


class Keeper:
    """Marks come first and live in the cluster, so a run that is cut short loses neither an object nor its listing."""

    def __init__(self, admin: SshHost) -> None:
        self._admin = admin

    def before_upgrade(self, release: Installed) -> None:
        """Helm deletes what the deployed revision has and the new one lacks, unless the live object says to keep it."""
        deployed = [it for it in release.revisions if it["status"] == "deployed"]
        revisions = {int(it["version"]) for it in (*deployed[-1:], release.last)}
        self._mark(release.name, self._held(release.name, release.namespace, revisions))

    def before_uninstall(self, release: Installed) -> None:
        if held := self._held(release.name, release.namespace, [int(release.last["version"])]):
            self._mark(release.name, held)
            records.strike(self._admin, release, lambda item: Ref.of(item, release.namespace) in held)

    def offer(self, name: str, namespace: str) -> None:
        """Lets a release adopt the kept objects that its chart names too, as after a rename. It ignores the others."""
        refs = {ref for item in self._left_behind() for ref in (Ref.of(item), *_owners(item))}
        marks = (f"meta.helm.sh/release-name={name}", f"meta.helm.sh/release-namespace={namespace}")
        self._on_each("annotate", self._existing(refs, marked=True), "--overwrite", *marks)

    def settle(self) -> list[Kept]:
        """Lists the claims and volumes that no add-on uses."""
        marked = self._left_behind()
        # These StatefulSets were kept only because their claims would have gone with them.
        for owner in self._existing({it for item in marked for it in _owners(item) if it.kind == _SET}, marked=True):
            retain = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"}}
            self._patch(owner, {"spec": retain})
            for claim in (item for item in marked if owner in _owners(item)):
                self._patch(Ref.of(claim), {"metadata": {"ownerReferences": None}})
            self._on_each("delete", [owner], "--ignore-not-found", "--wait=false")
        return [
            Kept(
                addon=item["metadata"]["labels"][KEPT_LABEL],
                kind="claim" if item["kind"] == _CLAIM else "volume",
                name="/".join(filter(None, Ref.of(item)[1:])),
                owners=[f"{it.kind} {it.name}" for it in _owners(item) if it.kind != _SET],
            )
            for item in marked
            if item["kind"] in (_CLAIM, _VOLUME) and "deletionTimestamp" not in item["metadata"]
        ]

    def _held(self, name: str, namespace: str, revisions: Iterable[int]) -> set[Ref]:
        """The objects that hold the release's data, or whose deletion would delete it."""
        objects = [item for revision in revisions for item in records.objects(self._admin, name, namespace, revision)]
        own = {Ref.of(item, namespace) for item in objects}
        held = {ref for ref in own if ref.kind in _ALWAYS}
        kinds = Kinds[Claim | Workload]("persistentvolumeclaims,statefulsets.apps")
        found = get(self._admin, kinds, "--all-namespaces") if own else []
        sets = {Ref.of(item): item for item in found if item["kind"] != "PersistentVolumeClaim"}
        # An unbound claim holds nothing, and kept it would block a corrected one.
        for claim in (
            item for item in found if item["kind"] == "PersistentVolumeClaim" and item["spec"].get("volumeName")
        ):
            direct = _owners(claim)
            owners = own.intersection([*direct, *(it for ref in direct if ref in sets for it in _owners(sets[ref]))])
            made_by = (ref for ref, item in sets.items() if _is_made_by(claim, item))
            if owners or Ref.of(claim) in own or any(own.intersection([it, *_owners(sets[it])]) for it in made_by):
                held |= {Ref.of(claim), *owners}
        return held

    def _mark(self, name: str, held: set[Ref]) -> None:
        existing = list(self._existing(held))
        self._on_each("label", existing, "--overwrite", f"{KEPT_LABEL}={name}")
        self._on_each("annotate", existing, "--overwrite", "helm.sh/resource-policy=keep")

    def _left_behind(self) -> list[Other]:
        """First takes the label off whatever an add-on still uses."""
        if not self._marked():
            return []
        ours = (it for it in helm.installed(self._admin).values() if it.ours)
        in_use = {ref for it in ours for ref in self._held(it.name, it.namespace, [int(it.last["version"])])}
        self._on_each("label", self._existing(in_use, marked=True), f"{KEPT_LABEL}-")
        return self._marked()

    def _on_each(self, verb: str, refs: Iterable[Ref], *arguments: str) -> None:
        for namespace, group in groupby(sorted(refs, key=attrgetter("namespace")), attrgetter("namespace")):
            names = [f"{ref.kind}/{ref.name}" for ref in group]
            kubectl(self._admin, verb, *names, f"--namespace={namespace or 'default'}", *arguments)

    def _marked(self) -> list[Other]:
        return get(
            self._admin, Kinds[Other](",".join([_CLAIM, *_ALWAYS])), "--all-namespaces", f"--selector={KEPT_LABEL}"
        )

    def _existing(self, refs: set[Ref], *, marked: bool = False) -> Iterator[Ref]:
        for kind in sorted({ref.kind for ref in refs}):
            columns = '--output=jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name}{"\\n"}{end}'
            selector = [f"--selector={KEPT_LABEL}"] if marked else []
            for line in kubectl(self._admin, "get", kind, "--all-namespaces", *selector, columns).split():
                if (ref := Ref(kind, *line.split("/"))) in refs:
                    yield ref

    def _patch(self, ref: Ref, change: Item) -> None:
        self._on_each("patch", [ref], "--type=merge", f"--patch={json.dumps(change)}")


def _owners(item: Claim | Workload | Other) -> Sequence[Ref]:
    metadata = item["metadata"]
    return [Ref.of(it, metadata.get("namespace", "")) for it in metadata.get("ownerReferences", [])]


def _is_made_by(claim: Claim, stateful_set: Workload) -> bool:
    own, theirs = claim["metadata"], stateful_set["metadata"]
    prefixes = (
        f"{it['metadata']['name']}-{theirs['name']}" for it in stateful_set["spec"].get("volumeClaimTemplates", [])
    )
    return own["namespace"] == theirs["namespace"] and any(
        re.fullmatch(rf"{re.escape(prefix)}-[0-9]+", own["name"]) for prefix in prefixes
    )


def mark_cloud_crds(admin: SshHost) -> None:
    if kubectl(admin, "get", _CRD, "--ignore-not-found", "--output=name"):
        kubectl(admin, "label", _CRD, "--overwrite", f"{_CLOUD_LABEL}={CERT_MANAGER}")


def refuse_loss_of_crds(admin: SshHost) -> None:
    """OKE and EKS remove their cert-manager with its CRDs. Pulumi deletes last, so this failure keeps the add-on."""
    if not get(admin, Kinds[Other]("customresourcedefinitions"), f"--selector={_CLOUD_LABEL}"):
        return
    # Those in kube-system belong to the cloud's other add-ons.
    found = [it for it in get(admin, _CERT_KINDS, "--all-namespaces") if it["metadata"].get("namespace") != SYSTEM]
    if found:
        names = ", ".join(f"{it['kind']} {it['metadata']['name']}" for it in found[:5])
        cause = f"the cloud would delete its CRDs with this add-on, and so {len(found)} objects of yours: {names}."
        fix = f"Add it again. Or save and delete them: `slipway kubectl -s STACK -- get {_CERT_KINDS} -A -o yaml`."
        raise SettingError(f"addons.{CERT_MANAGER}", cause, fix)
    kubectl(admin, "label", _CRD, f"{_CLOUD_LABEL}-")
