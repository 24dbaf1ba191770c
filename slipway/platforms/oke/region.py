"""What a region offers to a compartment. Nothing is asked before it is wanted, and nothing twice."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from slipway.oci.api import Api, Memo, calling, every
from slipway.platforms.oke.offers import Shape


class Region:
    def __init__(self, api: Api, compartment_id: str) -> None:
        self._api, self._compartment_id, self._memo = api, compartment_id, Memo()

    def ask_ahead(self, host_machines: Iterable[str]) -> None:
        """Starts, side by side, all that a new cluster's plan reads."""
        for ask in (self._shapes, self._versions, self._node_options):
            self._memo.start(ask)
        for machine in host_machines:
            self._memo.start(self._host_images, machine)

    @property
    def zones(self) -> Sequence[str]:
        return self._memo.get(self._zones)

    @property
    def shapes(self) -> Sequence[Shape]:
        return self._memo.get(self._shapes)

    @property
    def versions(self) -> Sequence[str]:
        return self._memo.get(self._versions)

    @property
    def node_images(self) -> Mapping[str, str]:
        return {source.source_name: source.image_id for source in self._memo.get(self._node_options).sources}

    @property
    def node_shapes(self) -> Sequence[str]:
        return list(self._memo.get(self._node_options).shapes)

    def host_images(self, shape: str, /) -> Mapping[str, str]:
        return self._memo.get(self._host_images, shape)

    def _zones(self) -> list[str]:
        with calling("list the availability domains"):
            return [
                it.name for it in self._api.service("identity").list_availability_domains(self._compartment_id).data
            ]

    def _shapes(self) -> list[Shape]:
        asked = {zone: self._memo.start(self._shapes_in, zone) for zone in self.zones}
        listed = {zone: answer.result() for zone, answer in asked.items()}
        by_name = {name: shape for shapes in listed.values() for name, shape in shapes.items()}
        return [_shape(it, frozenset(zone for zone in listed if name in listed[zone])) for name, it in by_name.items()]

    def _shapes_in(self, zone: str) -> dict[str, Any]:
        with calling("list the shapes"):
            list_shapes = self._api.service("compute").list_shapes
            return {
                it.shape: it for it in every(list_shapes, compartment_id=self._compartment_id, availability_domain=zone)
            }

    def _versions(self) -> list[str]:
        with calling("list OKE's versions"):
            return list(self._options(self._api.service("clusters").get_cluster_options).kubernetes_versions)

    def _node_options(self) -> Any:
        with calling("list OKE's images and shapes"):
            return self._options(self._api.service("clusters").get_node_pool_options)

    def _options(self, get: Any) -> Any:
        return get("all", compartment_id=self._compartment_id, should_list_all_patch_versions=True).data

    def _host_images(self, shape: str) -> dict[str, str]:
        with calling("list Ubuntu's images"):
            images = every(
                self._api.service("compute").list_images,
                compartment_id=self._compartment_id,
                operating_system="Canonical Ubuntu",
                operating_system_version="24.04",
                shape=shape,
            )
        return {image.display_name: image.id for image in images}


def _shape(shape: Any, zones: frozenset[str]) -> Shape:
    ocpus, memory = shape.ocpu_options, shape.memory_options
    return Shape(
        shape.shape,
        zones,
        arm="ampere" in (shape.processor_description or "").lower(),
        vnics=int(shape.max_vnic_attachments or 2),
        max_ocpus=ocpus.max if ocpus else None,
        max_memory_gb=memory.max_in_g_bs if memory else None,
        memory_gb_per_ocpu=(memory.min_per_ocpu_in_gbs, memory.max_per_ocpu_in_gbs) if memory else None,
        size=(shape.ocpus or 0, shape.memory_in_gbs or 0),
        gpus=shape.gpus or 0,
        limits=tuple(shape.quota_names or ()),
    )
