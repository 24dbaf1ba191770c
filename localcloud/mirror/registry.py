"""registry.k8s.io and Docker Hub: read-only registries, laid out as the paths that a pull asks for."""

import hashlib
import inspect
import io
import json
from pathlib import Path

from localcloud.kube.images import Image, write_layer
from localcloud.mirror import images
from localcloud.mirror.files import MANIFEST, fingerprint, place
from localcloud.toolchain import Toolchain, debian, go
from localcloud.toolchain.cache import cached

# kubeadm refuses an external etcd as old as the stable release's.
ETCD_SUITE = "forky"
_API_HOSTS = {"docker.io": "registry-1.docker.io"}


def prepare(toolchain: Toolchain) -> Path:
    etcd = cached("etcd", ETCD_SUITE, lambda into: debian.extract(["etcd-client", "etcd-server"], into, ETCD_SUITE))

    def build(tree: Path) -> None:
        for image in images.catalogue(toolchain, etcd):
            publish(image, tree)

    sources = fingerprint(Path(images.__file__), Path(inspect.getfile(Image)), images.SOURCES, *images.CONTROLLERS)
    built = (*go.ETCD, go.AWS_CLOUD_CONTROLLER) if toolchain.uses_go else ()
    return cached("mirror-registry", f"{list(toolchain.kubernetes)} {toolchain.image('node')} {sources} {built}", build)


def publish(image: Image, tree: Path) -> None:
    host, _, reference = image.name.partition("/")
    name, _, tag = reference.partition(":")
    repository = tree / _API_HOSTS.get(host, host) / "v2" / name

    def store(folder: str, content: bytes) -> str:
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        place(repository / folder / digest).write_bytes(content)
        return digest

    def blob(kind: str, content: bytes) -> dict[str, str | int]:
        return {
            "mediaType": f"application/vnd.oci.image.{kind}",
            "digest": store("blobs", content),
            "size": len(content),
        }

    layers = []
    for layer in image.layers:
        archive = io.BytesIO()
        write_layer(layer, archive)
        layers.append(blob("layer.v1.tar", archive.getvalue()))
    config = blob("config.v1+json", image.configuration([str(layer["digest"]) for layer in layers]))
    manifest = json.dumps({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers})
    (repository / "manifests" / tag).symlink_to(store("manifests", manifest.encode()))
