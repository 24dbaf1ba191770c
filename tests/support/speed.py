"""Spares the libraries under test work that they would repeat thousands of times in one session.

Each patch either keeps the result of a pure function, or drops output that no mock reads. None touches Slipway.
"""

import copy
import gc
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import yaml


def freeze_survivors():
    """What outlives a test module is imports and caches, which later collections need not walk."""
    gc.collect()
    gc.freeze()


@contextmanager
def quiet_pulumi():
    """Pulumi sends the engine a stack trace and some debug lines with each resource, which is a third of its time."""
    from pulumi.runtime.proto.source_pb2 import StackTrace

    with (
        patch("pulumi.runtime.resource._get_stack_trace", StackTrace),
        patch("pulumi.log.debug", lambda *_, **__: None),
    ):
        yield


def remembered_yaml():
    """The fleets in memory hand the same few documents to PyYAML's slow parser again and again."""
    load = yaml.safe_load
    remembered = cache(load)
    return patch.object(
        yaml, "safe_load", lambda it: copy.deepcopy(remembered(it)) if isinstance(it, str) else load(it)
    )


@cache
def share_aws_models():
    """For the rest of the process. Every test has an account and clients of its own, made from the same models."""
    from botocore.client import ClientCreator
    from botocore.hooks import EventAliaser
    from moto.iam.models import IAMBackend

    def by_service(_, model):
        return model.service_name, model.api_version

    _remember(ClientCreator, "_create_methods", key=by_service, copied=dict)
    _remember(ClientCreator, "_create_name_mapping", key=by_service, copied=dict)
    _remember(EventAliaser, "_alias_event_name", key=lambda _, name: name, copied=str)
    _remember(IAMBackend, "_init_aws_policies", key=lambda it: (it.account_id, it.region_name), copied=_policies)


def _remember(owner, name, *, key, copied):
    compute, results = getattr(owner, name), {}

    def method(*arguments):
        if (which := key(*arguments)) not in results:
            results[which] = compute(*arguments)
        return copied(results[which])

    setattr(owner, name, method)


def _policies(originals):
    """A policy counts its attachments. Its document, being AWS's own, never changes."""
    copies = [object.__new__(type(it)) for it in originals]
    for new, original in zip(copies, originals, strict=True):
        vars(new).update(vars(original), tags={}, versions=list(original.versions))
    return copies
