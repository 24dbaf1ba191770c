"""A stack's proxy, certificate authorities and mirrors as one value. An empty one changes nothing."""

from collections.abc import Iterable, Mapping
from ipaddress import ip_address, ip_network
from typing import Self
from urllib.parse import quote, urlsplit

from pydantic import Field

from slipway.config.authorities import each_certificate
from slipway.config.egress import EVERY
from slipway.config.model import Config
from slipway.config.traits import Capability
from slipway.payload import Payload, Secret

# Each program gets the metadata address by itself too, since not all understand a range.
_LOCAL = ("localhost", "127.0.0.1", "169.254.169.254", "169.254.0.0/16", ".svc", ".cluster.local")
# EKS's endpoints, its pod identity agent, and nodes' own names. EKS's own API is under eks.REGION, and is not covered.
_ON_EKS = (".eks.amazonaws.com", ".eks.amazonaws.com.cn", "169.254.170.23")
_ON_AWS, _ON_OCI = (".ec2.internal", ".compute.internal"), (".oraclevcn.com",)
# The mirror for all registries stands in for these alone. For any other, it is only asked first.
PUBLIC_REGISTRIES = ("docker.io", "gcr.io", "ghcr.io", "public.ecr.aws", "quay.io", "registry.k8s.io")


class Egress(Payload):
    proxy: str = ""  # Without the login.
    username: str = ""
    password: Secret = ""
    no_proxy: list[str] = Field(default_factory=list)
    authorities: str = ""  # PEM.
    images: dict[str, str] = Field(default_factory=dict)
    packages: dict[str, str] = Field(default_factory=dict)
    downloads: dict[str, str] = Field(default_factory=dict)
    charts: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def of(cls, config: Config, direct: Iterable[object] = ()) -> Self:
        """`direct` has the ranges and names that the config does not tell, such as an existing network's."""
        pem = "".join(dict.fromkeys(each_certificate("".join(config.trusted_certificates))))
        plain = cls(authorities=pem, **config.mirrors.model_dump())
        if not (proxy := config.proxy):
            return plain
        names = [*_own(config), *map(str, direct), *proxy.no_proxy]
        names += [host for host in plain.mirror_hosts if _in_ranges(host, names)]  # For programs that know no ranges.
        password = proxy.password.get_secret_value() if proxy.password else ""
        login = {"username": proxy.username or "", "password": password}
        return plain.model_copy(update={"proxy": proxy.url, "no_proxy": list(dict.fromkeys(names)), **login})

    def __bool__(self) -> bool:
        return bool(self.stored())

    @property
    def proxy_with_login(self) -> str:
        login = f"{quote(self.username, safe='')}:{quote(self.password, safe='')}@" if self.username else ""
        return self.proxy.replace("://", f"://{login}")

    @property
    def environment(self) -> dict[str, str]:
        """In both cases, since programs differ in which they read. It holds the login, if there is one."""
        proxy = self.proxy_with_login
        upper = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": ",".join(self.no_proxy)} if proxy else {}
        return upper | {name.lower(): value for name, value in upper.items()}

    @property
    def mirror_urls(self) -> list[str]:
        return sorted(
            {url for kind in (self.images, self.packages, self.downloads, self.charts) for url in kind.values()}
        )

    @property
    def mirror_hosts(self) -> list[str]:
        return sorted({str(urlsplit(url).hostname) for url in self.mirror_urls})

    @property
    def ports(self) -> list[int]:
        """The TCP ports that hosts connect to: the proxy's, and those of the mirrors that they reach directly."""
        direct = [url for url in self.mirror_urls if not self.is_proxied(url)]
        return sorted({port_of(url) for url in (self.proxy, *direct) if url})

    def is_proxied(self, url: str) -> bool:
        host = urlsplit(url).hostname or ""
        is_named = any(f".{host}".endswith(f".{name.removeprefix('.')}") for name in self.no_proxy)
        return bool(self.proxy) and not is_named and not _in_ranges(host, self.no_proxy)

    def download(self, url: str) -> str:
        """Where to get a file. The mirror for all sites has each in a folder of the site's name."""
        return self._by_site(self.downloads, url)

    def package(self, url: str) -> str:
        return self._by_site(self.packages, url)

    def chart(self, repository: str) -> str:
        """Where to get a repository's charts. An https:// one may become an oci:// one, and the reverse."""
        if own := _own_mirror(self.charts, repository):
            return own
        if urlsplit(repository).hostname in self.mirror_hosts:
            return repository
        if repository.startswith("oci://"):
            registry, _, path = repository.removeprefix("oci://").partition("/")
            mirror = self.registries.get(registry, "")
            if mirror.startswith("https://") and not self.charts.get(EVERY, "").startswith("oci://"):
                return f"oci://{mirror.removeprefix('https://')}/{path}".rstrip("/")
        return self.charts.get(EVERY, repository)

    @property
    def registries(self) -> dict[str, str]:
        """The registries that are never asked, each with its mirror."""
        public = dict.fromkeys(PUBLIC_REGISTRIES, self.images[EVERY]) if EVERY in self.images else {}
        return {registry: mirror for registry, mirror in sorted((public | self.images).items()) if registry != EVERY}

    def _by_site(self, mirrors: Mapping[str, str], url: str) -> str:
        is_for_all = EVERY in mirrors and urlsplit(url).hostname not in self.mirror_hosts
        return _own_mirror(mirrors, url) or (f"{mirrors[EVERY]}/{url.partition('://')[2]}" if is_for_all else url)


def port_of(url: str) -> int:
    return urlsplit(url).port or (80 if url.startswith("http://") else 443)


def _own_mirror(mirrors: Mapping[str, str], url: str) -> str | None:
    place = url.partition("://")[2]
    origin = max((it for it in mirrors if f"{place}/".startswith(f"{it}/")), key=len, default=None)
    return origin and mirrors[origin] + place.removeprefix(origin)


def _in_ranges(host: str, names: Iterable[str]) -> bool:
    try:
        return any(ip_address(host) in ip_network(name) for name in names if "/" in name)
    except ValueError:
        return False


def machine_names(config: Config) -> list[str]:
    return sorted({name for it in config.hosts.values() for name in (it.address, it.node_address) if name})


def _own(config: Config) -> list[str]:
    kubernetes, has = config.kubernetes, config.platform.has
    network = config.network.cidr if has(Capability.CLOUD) and not config.network.existing else None
    ranges = [str(it) for it in (kubernetes.service_cidr, kubernetes.overlay_cidr, network) if it]
    cloud = _ON_AWS if has(Capability.AWS) else _ON_OCI if has(Capability.OCI) else ()
    eks = _ON_EKS if has(Capability.AWS | Capability.MANAGED_CLUSTER) else ()
    hosts = [*machine_names(config), *filter(None, [config.load_balancer.address, config.load_balancer.virtual_ip])]
    # Pods reach the API at the first address of the Services' range.
    return [*_LOCAL, *cloud, *eks, config.dns_names.zone, str(kubernetes.service_cidr[1]), *ranges, *hosts]
