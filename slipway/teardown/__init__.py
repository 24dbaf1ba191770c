"""The workload clean-up and the sweep, on any cloud: delete what is provably the cluster's until the cloud agrees."""

from slipway.teardown.cleanup import clean_up_workloads
from slipway.teardown.site import Leftover, Site, Storage
from slipway.teardown.sweeping import sweep
from slipway.teardown.waiting import persist

__all__ = ["Leftover", "Site", "Storage", "clean_up_workloads", "persist", "sweep"]
