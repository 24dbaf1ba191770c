"""Takes the kubeconfig from the bucket to the admin host, through this step's memory."""

from slipway import ssh
from slipway.aws.api import Api
from slipway.errors import SlipwayError
from slipway.platforms.aws_okd.retry import retry
from slipway.platforms.aws_okd.spec import AdminKubeconfig
from slipway.platforms.aws_okd.store import KUBECONFIG, Store
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.scripts import Script


@step()
def give(request: AdminKubeconfig, report: Report) -> None:
    store = Store(Api(request.bucket.settings), request.bucket)
    kubeconfig = retry("kubeconfig", report).call(lambda: store.get(KUBECONFIG))
    result = ssh.run(request.admin, Script("install-kubeconfig", as_root=True), kubeconfig, attempts=ssh.PERSISTENT)
    if result.status:
        cause = f"The installer's kubeconfig could not be written on {request.admin}: {result.complaint}"
        raise SlipwayError(cause, "Check sudo and the free disk space there.")
