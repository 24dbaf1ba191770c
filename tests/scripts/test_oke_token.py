"""The admin host's reuse of a cluster token."""

import os
import subprocess

import pytest

from slipway.scripts import read

# Each answer differs from the last.
_OCI = """sleep() { :; }
oci() {
  [[ $1 != refused ]] || return 3
  [[ $1 != throttled || $(echo >>"$HOME/calls"; wc -l <"$HOME/calls") -gt 2 ]] || return 1
  echo "$1 $$"
}"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / ".kube").mkdir()
    return tmp_path


def token(home, cluster="one"):
    script = f'{_OCI}\n{read("lib/oci-token.sh")}\nrecent_oci_token "$@"'
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    return subprocess.check_output(["bash", "-euc", script, "-", cluster], env=environment, text=True)


def test_a_recent_token_is_reused_for_its_own_cluster_and_kept_private(home):
    assert token(home) == token(home)
    assert token(home, "two").startswith("two ")
    assert [file.stat().st_mode & 0o777 for file in (home / ".kube").iterdir()] == [0o600, 0o600]


@pytest.mark.parametrize("shift", [-61, 3600])
def test_a_token_that_is_old_or_from_before_a_clock_change_is_replaced(home, shift):
    first = token(home)
    (file,) = (home / ".kube").iterdir()
    os.utime(file, (0, file.stat().st_mtime + shift))
    assert token(home) != first


def test_a_failure_is_passed_on_and_not_kept(home):
    with pytest.raises(subprocess.CalledProcessError, match="status 3"):
        token(home, "refused")
    assert not list((home / ".kube").iterdir())


def test_a_throttled_sign_in_is_repeated(home):
    assert token(home, "throttled").startswith("throttled ")


def test_it_works_with_nowhere_to_keep_the_token(tmp_path):
    assert token(tmp_path).startswith("one ")
