"""The real SDK, wired to the emulated OCI in this process. Nothing leaves the process."""

import io
import os
from urllib.parse import urlsplit

import pytest
from oci._vendor import requests
from oci.base_client import OCIHTTPAdapter
from oci.retry import retry

from localcloud.model import Request
from slipway.oci.api import Memo
from tests.support.localcloud.oci import account  # noqa: F401


@pytest.fixture(name="cloud")
def wired(oci, tmp_path, monkeypatch):
    """The administrator of the emulated OCI, whose profiles are now those of ~/.oci/config."""

    def send(adapter, prepared, **options):
        url = urlsplit(prepared.url)
        headers = {name.lower(): value for name, value in prepared.headers.items()}
        body = prepared.body.encode() if isinstance(prepared.body, str) else prepared.body or b""
        answer = oci.world.sites["services"](Request(prepared.method, url.netloc, prepared.path_url, headers, body))
        response = requests.Response()
        response.status_code, response.raw, response.request = answer.status, io.BytesIO(answer.body), prepared
        response.url = prepared.url
        response.headers.update(answer.headers)
        return response

    for name in [name for name in os.environ if name.startswith(("OCI_", "TF_VAR_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(OCIHTTPAdapter, "send", send)
    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
    monkeypatch.setattr(retry.ExponentialBackoffWithEqualJitterRetryStrategy, "do_sleep", lambda *_: None)
    asked, start = [], Memo.start

    def noted(*arguments):
        asked.append(answer := start(*arguments))
        return answer

    monkeypatch.setattr(Memo, "start", noted)
    yield oci
    while asked:  # A look-up that nobody waited for would otherwise outlive the wiring, and call the real OCI.
        asked.pop().exception(timeout=60)
