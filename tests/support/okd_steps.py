"""OKD's steps against the emulated AWS, with the stand-in for the installer."""

import base64
import io
import json
import os
import stat
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest

from localcloud.okd.installer.__main__ import main as stand_in
from localcloud.okd.release import IMPORTED_AMI
from slipway.aws.api import Api
from slipway.aws.policy import Scope
from slipway.gates.wait import wait
from slipway.keys import generate
from slipway.platforms.aws_okd import files, policy
from slipway.platforms.aws_okd.installer import Installer, Release
from slipway.platforms.aws_okd.spec import FilesRequest, InstallOptions
from slipway.platforms.aws_okd.store import Store
from slipway.runtime.report import SILENT
from tests.support.localcloud.aws import REGION
from tests.support.okd import BOOTSTRAP, BUCKET, VERSION

INFRA_ID = BOOTSTRAP.infra_id
USER, SCOPE = f"slipway-{INFRA_ID}", Scope("aws", BUCKET.account_id, REGION, INFRA_ID)
OWNED = {"Key": f"kubernetes.io/cluster/{INFRA_ID}", "Value": "owned"}
RELEASE = Release(VERSION, "", "")
IN_REGION = {"CreateBucketConfiguration": {"LocationConstraint": REGION}}


def with_streams(send, request, **_):
    """S3's bodies are files, both ways."""
    if hasattr(request.body, "read"):
        request.body = request.body.read()
    response = send(request)
    if request.method == "HEAD":
        response.raw.stream = list
    response.raw.read = io.BytesIO(response.content).read
    return response


@pytest.fixture
def store(cloud, monkeypatch):
    monkeypatch.setattr("slipway.gates.retry.wait", partial(wait, sleep=lambda _: time.sleep(0.05)))
    monkeypatch.setattr(cloud, "send", partial(with_streams, cloud.send))
    monkeypatch.chdir(cloud.world.directory)
    cloud.vpc()
    cloud.iam.create_user(UserName=USER)
    document = policy.operators(SCOPE, vpc_id=cloud.vpc_id, worker_role="okd-worker", mints=True)
    made = cloud.iam.create_policy(PolicyName=USER, PolicyDocument=document)["Policy"]
    cloud.iam.attach_user_policy(UserName=USER, PolicyArn=made["Arn"])
    cloud.client("s3").create_bucket(Bucket=BUCKET.name, **IN_REGION)
    return Store(Api(BUCKET.settings), BUCKET)


def make(cloud, **changes):
    """The result, and the folders that the installer was given with their modes."""
    folders = {}

    def create(_, target, folder, environment):
        folders[folder] = stat.S_IMODE(folder.stat().st_mode)
        with patch.dict(os.environ, environment, clear=True):
            assert stand_in(["create", target, "--dir", str(folder)]) == 0

    recipe = {
        "cluster": "okd",
        "infra_id": INFRA_ID,
        "base_domain": "k8s.example.com",
        "apps_domain": "web.okd.k8s.example.com",
        "region": REGION,
        "pod_cidr": "10.128.0.0/14",
        "service_cidr": "172.30.0.0/16",
        "machine": "m6i.xlarge",
        "image_id": IMPORTED_AMI,
        "compact": False,
        "tags": {"team": "a: b", "backup": "Y"},
        "pull_secret": None,
        "credentials_mode": None,
        "manifests": [],
    }
    key = generate()
    rest = {"fixed": {}, "bucket": BUCKET, "vpc_id": cloud.vpc_id, "login_key": key.public, "host_key": key}
    with patch.object(Installer, "create", create), patch.object(Installer, "release", return_value=RELEASE):
        return files.make(
            FilesRequest(attempt="one", installer="", recipe=InstallOptions(**recipe | changes), **rest), SILENT
        ), folders


def texts_in(config):
    found = {it["path"]: it["contents"]["source"].partition(",")[2] for it in json.loads(config)["storage"]["files"]}
    wanted = (path for path in found if path.startswith("/opt/openshift/") and path.endswith((".yml", ".yaml")))
    return {Path(path).name: base64.b64decode(found[path]) for path in wanted}
