"""The objects in Helm's record of a release."""

import base64
import gzip
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from slipway.errors import SlipwayError
from slipway.features.addons import helm
from slipway.features.addons.helm import Installed
from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import KubectlError, kubectl

Item = dict[str, Any]


def objects(admin: SshHost, name: str, namespace: str, revision: int) -> list[Item]:
    result = helm.run(admin, "get", "manifest", name, f"--namespace={namespace}", f"--revision={revision}")
    if result.status:
        raise KubectlError(admin, "get", helm.complaint(result))
    return [item for document in _documents(result.stdout) for item in _items(name, document)]


def strike(admin: SshHost, release: Installed, is_kept: Callable[[Item], bool]) -> None:
    """`helm uninstall` deletes what the last revision lists, whatever the live objects' annotations say."""
    name = f"secret/sh.helm.release.v1.{release.name}.v{release.last['version']}"
    secret = json.loads(kubectl(admin, "get", name, f"--namespace={release.namespace}", "--output=json"))
    record = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(secret["data"]["release"]))))
    documents = []
    for document in _documents(record.get("manifest", "")):
        items = _items(release.name, document)
        rest = [item for item in items if not is_kept(item)]
        documents += [document] if rest == items else [json.dumps(_identity(item)) for item in rest]
    record["manifest"] = "".join(f"---\n{document}\n" for document in documents)
    secret["data"]["release"] = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(record).encode()))).decode()
    kubectl(admin, "replace", "--validate=false", "--filename=-", stdin=json.dumps(secret))


def _documents(manifest: str) -> list[str]:
    return [it.strip("\n") for it in re.split(r"(?m)^---[ \t]*$", manifest) if it.strip()]


def _items(name: str, document: str) -> list[Item]:
    try:
        return list(_flat(list(yaml.load_all(document, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))))
    except yaml.YAMLError:  # Its words would quote the manifest, which may hold a secret.
        cause = f"The manifest of the add-on {name} cannot be read, so its claims cannot be told from the rest."
        raise SlipwayError(cause, "Save its data, and uninstall it with Helm on the admin host.") from None


def _flat(items: list[Any]) -> Iterator[Item]:
    for item in (it for it in items if isinstance(it, dict)):
        if isinstance(item.get("items"), list):
            yield from _flat(item["items"])
        elif isinstance(item.get("metadata"), dict) and "name" in item["metadata"]:
            yield item


def _identity(item: Item) -> Item:
    metadata = {key: value for key, value in item["metadata"].items() if key in ("name", "namespace", "annotations")}
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], "metadata": metadata}
