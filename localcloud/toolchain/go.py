"""The real programs that are built from their makers' Go modules, unpatched."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from localcloud.errors import LocalcloudError, run_tool
from localcloud.toolchain.cache import cached


@dataclass(frozen=True)
class Tool:
    name: str
    package: str
    version: str
    version_variable: str = ""  # Set at link time, as the makers' own release builds do.

    def binary(self) -> Path:
        return cached(self.name, repr(self), self._build) / self.name

    def _build(self, directory: Path) -> None:
        if shutil.which("go") is None:
            raise LocalcloudError(
                f"{self.name} {self.version} is built with Go, which is not on the PATH. "
                "Install Go 1.26.6 or later, or set LOCALCLOUD_PULUMI=oldest."
            )
        stamp = f" -X {self.version_variable}={self.version}" if self.version_variable else ""
        with tempfile.TemporaryDirectory(prefix="localcloud-go-") as temporary:
            module = Path(temporary)
            run_tool("go", "mod", "init", "localcloud/tools", cwd=module)
            run_tool("go", "get", "-tool", f"{self.package}@{self.version}", cwd=module)
            flags = ("-trimpath", f"-ldflags=-s -w{stamp}")
            run_tool("go", "build", *flags, "-o", directory / self.name, self.package, cwd=module)


ETCD = (
    Tool("etcd", "go.etcd.io/etcd/server/v3", "v3.6.17"),
    Tool("etcdctl", "go.etcd.io/etcd/etcdctl/v3", "v3.6.17"),
    Tool("etcdutl", "go.etcd.io/etcd/etcdutl/v3", "v3.6.17"),
)
AWS_CLOUD_CONTROLLER = Tool(
    "aws-cloud-controller-manager",
    "k8s.io/cloud-provider-aws/cmd/aws-cloud-controller-manager",
    "v1.34.4",
    "k8s.io/component-base/version.gitVersion",
)
