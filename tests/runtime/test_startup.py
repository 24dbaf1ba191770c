"""A provider's SDK loads beside the preflight."""

import subprocess
import sys

_LOAD = """
import sys
from slipway.runtime.startup import loading

with loading(["pulumi_oci.dns", "no_such_sdk"]):
    pass
print("pulumi_oci.dns.zone" in sys.modules)
"""


def test_a_lazy_module_is_really_loaded_and_a_missing_one_is_left_to_its_user():
    # In a process of its own, since other tests have loaded the SDK.
    ran = subprocess.run([sys.executable, "-c", _LOAD], capture_output=True, text=True, check=True)
    assert (ran.stdout, ran.stderr) == ("True\n", "")
