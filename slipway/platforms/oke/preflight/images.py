"""Whether nodes could start from the image that a pool names."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from slipway.config.problems import Problem, error
from slipway.oci.api import Api, calling, every, found, region_of
from slipway.platforms.oke.offers import Offers
from slipway.platforms.oke.plan import PoolPlan

if TYPE_CHECKING:
    from oci.core import models
    from oci.marketplace.models import ListingSummary

_OR_DEFAULT = "or remove the setting to get OKE's own image."


class ImageCheck:
    def __init__(self, api: Api, offered: Offers, region: str, compartment_id: str) -> None:
        self._api, self._offered, self._region, self._compartment_id = api, offered, region, compartment_id

    def check(self, path: str, pool: PoolPlan, version: str) -> Iterator[Problem]:
        for message, fix in self._faults(pool, version):
            yield error("images", path, message, fix)

    def _faults(self, pool: PoolPlan, version: str) -> Iterator[tuple[str, str]]:
        image: models.Image | None = found("read the image", self._api.compute.get_image, pool.image_id)
        if image is None:
            yield self._unseen(pool.image_id)
        elif image.lifecycle_state == "DELETED":
            yield f"the image {image.display_name} has been deleted.", f"Name another, {_OR_DEFAULT}"
        elif image.lifecycle_state not in ("AVAILABLE", "EXPORTING"):
            yield f"the image {image.display_name} is {image.lifecycle_state}.", f"Wait for AVAILABLE, {_OR_DEFAULT}"
        else:
            yield from self._misfits(image, pool.shape, version)
            # Oracle's own images have no compartment, and the Marketplace's have one that is no OCID.
            custom = (image.compartment_id or "").startswith("ocid1.")
            if not custom and image.id not in self._offered.node_images.values():
                yield from self._unsubscribed(image.id)

    def _unseen(self, image_id: str) -> tuple[str, str]:
        if (home := region_of(image_id)) and home != self._region:
            return (
                f"{image_id} is an image of {home}, and the stack is in {self._region}.",
                f"Name its counterpart here (a custom image must be exported and imported), {_OR_DEFAULT}",
            )
        with calling("list images"):  # Whoever is refused this is told nothing by a 404.
            self._api.compute.list_images(self._compartment_id, limit=1)
        return next(self._unsubscribed(image_id), None) or (
            f"OCI shows these credentials no image {image_id}: it is not shared with them, or it never existed.",
            "Check the OCID. An image of another tenancy must be exported and imported, and one of another "
            "compartment needs `read instance-images` there.",
        )

    def _misfits(self, image: "models.Image", shape: str, version: str) -> Iterator[tuple[str, str]]:
        purpose, call = "list the shapes that the image suits", self._api.compute.list_image_shape_compatibility_entries
        entries: list[models.ImageShapeCompatibilitySummary] = every(purpose, call, image.id)
        suited = {entry.shape for entry in entries}
        if shape not in suited:
            kinds = {it.name: "arm64" if it.arm else "amd64" for it in self._offered.shapes}
            own, its = kinds.get(shape), {kinds[name] for name in suited & kinds.keys()}
            if own and its and own not in its:
                cause = f"the image {image.display_name} is for {its.pop()}, and {shape} is {own}."
                yield cause, f"Name an {own} image, change the machine, {_OR_DEFAULT}"
            else:
                cause = f"OCI does not list {shape} as compatible with the image {image.display_name}."
                yield cause, f"Add it to a custom image's compatible shapes, change the machine, {_OR_DEFAULT}"
        built_for = re.search(r"-OKE-([\d.]+)-", image.display_name)
        if version and built_for and not image.compartment_id and f"v{built_for[1]}" != version:
            cause = f"the image {image.display_name} holds Kubernetes {built_for[1]}, and the cluster is {version}."
            yield cause, f"Name an image of that version, {_OR_DEFAULT}"

    def _unsubscribed(self, image_id: str) -> Iterator[tuple[str, str]]:
        search, subscriptions = self._api.marketplace.list_listings, self._api.compute.list_app_catalog_subscriptions
        listings: list[ListingSummary] = every("look the image up in the Marketplace", search, image_id=image_id)
        if not listings:
            return
        for compartment_id in dict.fromkeys((self._compartment_id, self._api.tenancy_id)):
            accepted: list[models.AppCatalogSubscriptionSummary]
            accepted = every("list Marketplace subscriptions", subscriptions, compartment_id)
            if any(it.listing_resource_id == image_id for it in accepted):
                return
        yield (
            f'the terms of its Marketplace listing, "{listings[0].name}", have not been accepted in this compartment.',
            f"Accept them in the console or with `oci compute pic subscription create`, {_OR_DEFAULT}",
        )
