"""Takes the kubeconfig from the bucket to the admin host, through this step's memory."""

from slipway import ssh
from slipway.aws.api import Api
from slipway.errors import SlipwayError
from slipway.gates.wait import Ready
from slipway.platforms.aws_okd.patience import CALL_SECONDS, until
from slipway.platforms.aws_okd.spec import AdminKubeconfig
from slipway.platforms.aws_okd.store import KUBECONFIG, Store
from slipway.scripts import Script


def give(request: AdminKubeconfig) -> None:
    store = Store(Api(request.bucket.settings), request.bucket)
    kubeconfig = until("kubeconfig", lambda: Ready("the bucket has it", store.get(KUBECONFIG)), CALL_SECONDS).value
    result = ssh.run(request.admin, Script("install-kubeconfig", as_root=True), kubeconfig, attempts=ssh.PERSISTENT)
    if result.status:
        cause = f"The installer's kubeconfig could not be written on {request.admin}: {result.complaint}"
        raise SlipwayError(cause, "Check sudo and the free disk space there.")
