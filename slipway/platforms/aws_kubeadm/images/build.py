"""One build, from an empty account to an image that has booted."""

from slipway.aws.api import where
from slipway.aws.tags import Item
from slipway.errors import SlipwayError
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.platforms.aws_kubeadm.images import cleanup, contents, machines, marks, network
from slipway.platforms.aws_kubeadm.images.context import Workshop
from slipway.platforms.aws_kubeadm.images.failure import with_evidence
from slipway.platforms.aws_kubeadm.images.interruption import finally_uninterrupted
from slipway.platforms.aws_kubeadm.images.plan import Recipe

_SNAPSHOT_SECONDS = 3600


class Build:
    def __init__(self, shop: Workshop, recipe: Recipe) -> None:
        self._shop, self._recipe = shop, recipe
        self._passed: Item | None = None
        self.tidy = False  # Whether everything temporary is gone.

    def run(self) -> Item:
        with finally_uninterrupted(self._clean_up):
            self._passed = self._make()
        return self._passed

    def _make(self) -> Item:
        shop, recipe = self._shop, self._recipe
        shop.report(f"{recipe.id}: Kubernetes {recipe.version} on {recipe.base['ImageId']}, with a {recipe.machine}")
        berth = network.create(shop, recipe)
        # Plain unless asked: it holds only public software, and AWS's default key would bar sharing it.
        encryption = {"Encrypted": True, "KmsKeyId": recipe.kms_key} if recipe.kms_key else {}
        builder = machines.launch(shop, recipe, berth, "builder", recipe.base, encryption)
        with with_evidence(builder.host, shop.report.workspace):
            machines.pass_gates(shop, builder)
            release = contents.install(shop, builder.host, recipe.version)
            builder_id = contents.seal(shop, builder.host)
        machines.stop(shop, builder)
        image = self._copy(builder.id, release)

        # Encrypted, as a node's disk is.
        trial = machines.launch(shop, recipe, berth, "checker", image, {"Encrypted": True})
        with with_evidence(trial.host, shop.report.workspace):
            machines.pass_gates(shop, trial)
            contents.check(shop, trial.host, release, builder, builder_id)
        mark = {"Key": marks.CHECKED, "Value": "true"}
        shop.call("mark the image as checked", "create_tags", Resources=[image["ImageId"]], Tags=[mark])
        return image

    def _copy(self, instance_id: str, release: str) -> Item:
        shop, recipe, image = self._shop, self._recipe, Item()
        name = marks.image_name(release, recipe.base["Architecture"], recipe.id)
        image_id = shop.call(
            "make the image",
            "create_image",
            InstanceId=instance_id,
            Name=name,
            Description=f"{name}: a Kubernetes node, from {recipe.base['ImageId']}",
            TagSpecifications=recipe.tagging("image", "image", "snapshot"),
        )["ImageId"]

        def look() -> Observation:
            for found in shop.listed("images", "Images", Owners=["self"], Filters=[where("image-id", image_id)]):
                image.update(found)
            state = image.get("State", "pending")
            if state == "available":
                return Ready(f"{image_id} is available")
            if state == "pending":
                return NotYet(f"EC2 is copying the disk into {image_id}", "Build again.")
            reason = image.get("StateReason", {}).get("Message", state)
            return Never(f"EC2 could not make {image_id}: {reason}", "Build again.")

        shop.until("image", look, _SNAPSHOT_SECONDS)
        return image

    def _clean_up(self) -> None:
        """A failure here must hide neither the build's own, nor an image that is sound."""
        shop, build_id = self._shop, self._recipe.id
        shop.report(f"Removing what {build_id} needed. This goes on through Ctrl-C.")
        try:
            cleanup.remove(shop, build_id, keep=self._passed)
            self.tidy = True
        except SlipwayError as failure:
            again = shop.command("delete", build_id)
            shop.report(f"error: some of it is left, and may cost money. {failure}\nThen run {again}.")
