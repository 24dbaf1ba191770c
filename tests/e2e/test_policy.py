"""The policy pack under the real engine."""

import subprocess

import pytest

from tools.rehearsal.stage import CHECKOUT, staged

pytestmark = pytest.mark.e2e
PACK = f"--policy-pack={CHECKOUT / 'policy'}"


def test_a_preview_passes_until_a_rule_is_broken():
    subprocess.run(["make", "policy"], cwd=CHECKOUT, check=True)
    with staged("aws-dev") as stage:
        passed = stage.pulumi("preview", PACK).stdout
        assert "slipway@v1.0.0" in passed
        assert "[advisory]" not in passed
        stage.edit_source("components/aws/host.py", "encrypted=True", "encrypted=False")
        refused = stage.pulumi("preview", PACK, check=False)
        assert refused.returncode
        assert "Set encrypted on rootBlockDevice" in refused.stdout
        stage.edit_source("components/aws/host.py", "encrypted=False", "encrypted=True")
        stage.edit_source(
            "components/aws/site.py",
            "            config.protect,\n        )\n        return Vpc",
            "True)\n        return Vpc",
        )
        refused = stage.pulumi("preview", PACK, check=False)
        assert refused.returncode
        assert "SSH is open to the world. Admit only" in refused.stdout
