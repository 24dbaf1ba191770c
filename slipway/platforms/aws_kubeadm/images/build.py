"""One build, from an empty account to an image that has booted."""

from slipway.aws.api import where
from slipway.aws.tags import Item
from slipway.errors import SlipwayError
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.platforms.aws_kubeadm.images import cleanup, contents, machines, marks, network
from slipway.platforms.aws_kubeadm.images.context import BuildContext
from slipway.platforms.aws_kubeadm.images.failure import with_evidence
from slipway.platforms.aws_kubeadm.images.interruption import finally_uninterrupted
from slipway.platforms.aws_kubeadm.images.plan import BuildPlan

_SNAPSHOT_SECONDS = 3600


class Build:
    def __init__(self, context: BuildContext, plan: BuildPlan) -> None:
        self._context, self._plan = context, plan
        self._passed: Item | None = None
        self.tidy = False  # Whether everything temporary is gone.

    def run(self) -> Item:
        with finally_uninterrupted(self._clean_up):
            self._passed = self._make()
        return self._passed

    def _make(self) -> Item:
        context, plan = self._context, self._plan
        context.report(f"{plan.id}: Kubernetes {plan.version} on {plan.base['ImageId']}, with a {plan.machine}")
        net = network.create(context, plan)
        # Plain unless asked: it holds only public software, and AWS's default key would bar sharing it.
        encryption = {"Encrypted": True, "KmsKeyId": plan.kms_key} if plan.kms_key else {}
        builder = machines.launch(context, plan, net, "builder", plan.base, encryption)
        with with_evidence(builder.host, context.report.workspace):
            machines.pass_gates(context, builder)
            release = contents.install(context, builder.host, plan.version)
            builder_id = contents.seal(context, builder.host)
        machines.stop(context, builder)
        image = self._copy(builder.id, release)

        # Encrypted, as a node's disk is.
        trial = machines.launch(context, plan, net, "checker", image, {"Encrypted": True})
        with with_evidence(trial.host, context.report.workspace):
            machines.pass_gates(context, trial)
            contents.check(context, trial.host, release, builder, builder_id)
        mark = {"Key": marks.CHECKED, "Value": "true"}
        context.call("mark the image as checked", "create_tags", Resources=[image["ImageId"]], Tags=[mark])
        return image

    def _copy(self, instance_id: str, release: str) -> Item:
        context, plan, image = self._context, self._plan, Item()
        name = marks.image_name(release, plan.base["Architecture"], plan.id)
        image_id = context.call(
            "make the image",
            "create_image",
            InstanceId=instance_id,
            Name=name,
            Description=f"{name}: a Kubernetes node, from {plan.base['ImageId']}",
            TagSpecifications=plan.tagging("image", "image", "snapshot"),
        )["ImageId"]

        def look() -> Observation:
            for found in context.listed("images", "Images", Owners=["self"], Filters=[where("image-id", image_id)]):
                image.update(found)
            state = image.get("State", "pending")
            if state == "available":
                return Ready(f"{image_id} is available")
            if state == "pending":
                return NotYet(f"EC2 is copying the disk into {image_id}", "Build again.")
            reason = image.get("StateReason", {}).get("Message", state)
            return Never(f"EC2 could not make {image_id}: {reason}", "Build again.")

        context.until("image", look, _SNAPSHOT_SECONDS)
        return image

    def _clean_up(self) -> None:
        """A failure here must hide neither the build's own, nor an image that is sound."""
        context, build_id = self._context, self._plan.id
        context.report(f"Removing what {build_id} needed. This goes on through Ctrl-C.")
        try:
            cleanup.remove(context, build_id, keep=self._passed)
            self.tidy = True
        except SlipwayError as failure:
            again = context.command("delete", build_id)
            context.report(f"error: some of it is left, and may cost money. {failure}\nThen run {again}.")
