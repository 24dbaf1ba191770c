"""What the emulated OCI refuses because of who asks, how much they hold, or which image they name."""

from dataclasses import replace

import pytest

from localcloud.oci.images import Image
from localcloud.oci.marketplace import LISTING_ID
from localcloud.oci.tenancy import COMPARTMENT_ID, OTHER_TENANCY_ID, TENANCY_ID
from localcloud.oci.users import USERS
from tests.support.localcloud.oci import (
    HOME,
    Client,
    Refused,
    account,  # noqa: F401
)

VCN = {"cidrBlocks": ["10.1.0.0/16"]}


def as_user(oci, name):
    user = next(user for user in USERS.values() if user.name == name)
    return Client(oci.world, f"{user.tenancy}/{user.id}/{oci.key_id.rpartition('/')[2]}", oci.key)


def from_image(name):
    return {"sourceDetails": {"sourceType": "image", "imageId": Image(name).id(HOME)}}


def test_users_get_what_their_policies_say(oci):
    reader, builder = as_user(oci, "read-only"), as_user(oci, "no-iam")
    assert len(reader.list("vcns")) == 1
    with pytest.raises(Refused, match="404"):
        reader.create("vcns", **VCN)
    builder.create("vcns", **VCN)
    with pytest.raises(Refused, match="404"):
        builder.create(
            "dynamicGroups", compartmentId=TENANCY_ID, name="a", description="-", matchingRule="instance.id = 'a'"
        )


def test_another_tenancy_sees_only_its_own(oci):
    other = as_user(oci, "other-account")
    assert other.get("vcns", compartmentId=OTHER_TENANCY_ID) == []
    for path in (f"vcns/{oci.vcn['id']}", "zones/example.com", f"compartments/{COMPARTMENT_ID}"):
        with pytest.raises(Refused, match="404"):
            other.get(path)
    made = other.create("vcns", compartmentId=OTHER_TENANCY_ID, **VCN)
    with pytest.raises(Refused, match="404"):
        oci.delete("vcns", made)


def test_limits_and_quotas_are_enforced(oci):
    oci.world.faults.inject("oci-limits", {"standard-e5-core-count": "1"})
    oci.world.faults.inject("oci-quota", {"limit": "vcn-count", "value": "1"})
    first = oci.instance()
    with pytest.raises(Refused, match=r"400 LimitExceeded.*standard-e5-core-count"):
        oci.instance()
    oci.instance(availabilityDomain="Lcld:US-ASHBURN-AD-2")
    oci.terminate(first)
    oci.instance()
    with pytest.raises(Refused, match="400 QuotaExceeded"):
        oci.create("vcns", **VCN)
    oci.create("vcns", compartmentId=TENANCY_ID, **VCN)


@pytest.mark.parametrize("name", ["deleted", "importing", "unshared", "marketplace", "custom-amd64-in-name-only"])
def test_an_unusable_image_does_not_launch(oci, name):
    with pytest.raises(Refused, match=r"404|not valid for the image"):
        oci.instance(**from_image(name))


def test_a_subscription_lets_the_marketplaces_image_launch(oci):
    oci.create("appCatalogSubscriptions", listingId=LISTING_ID)
    assert oci.instance(**from_image("marketplace"))["imageId"] == Image("marketplace").id(HOME)


def test_a_retry_token_makes_a_thing_once(oci):
    def create(**fields):
        body = {"compartmentId": COMPARTMENT_ID, **VCN, **fields}
        request = oci.signed("POST", f"iaas.{HOME}.oraclecloud.com", "/20160918/vcns", body)
        return oci.send(replace(request, headers={**request.headers, "opc-retry-token": "once"}))

    assert create()["id"] == create()["id"]
    with pytest.raises(Refused, match="409 InvalidatedRetryToken"):
        create(displayName="another")


def test_a_throttled_request_has_no_effect(oci):
    oci.world.faults.inject("throttle", {"percent": "100", "call": "POST iaas/*/vcns"})
    with pytest.raises(Refused, match="429 TooManyRequests"):
        oci.create("vcns", **VCN)
    assert len(oci.list("vcns")) == 1
