"""One API server and one `--live` webhook, which are taken through one case after another."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress

from sandbox.control_plane import SETUP, USER
from sandbox.crds import small_crd
from sandbox.processes import wait_for
from sandbox.shipped import registrations
from tests.acceptance import check, contains
from tests.support import make, queue, write
from webhook.definitions.model import read_definition
from webhook.kube.fields import Field
from webhook.kube.patch import update
from webhook.live.selections import names_to_read
from webhook.registry import BUILT_IN
from webhook.workloads.defined.kinds import defined_kind

_HELD = re.compile(r'^gangkeeper_cache_objects{.*resource="(.*?)".*} (\d+)', re.M)
_APP_ID = re.compile(r'"yunikorn.apache.org/app-id": "(.+?)"')
_DIGEST = re.compile(r'(?<=digest\\":\\")\w+')
_TEAM = make("v1", "Namespace", "team-a")


def _key(obj):
    return json.dumps(obj, sort_keys=True)


def eventually(assertions):
    """The webhook builds its indexes a moment after its watches have seen a change."""

    def hold():
        with suppress(AssertionError):
            assertions()
            return True

    try:
        wait_for(hold, "the webhook to catch up", seconds=20)
    except TimeoutError:
        assertions()


def rules_in(answer):
    """Return the field and the rule of each of gangkeeper's warnings and errors."""
    causes = answer.body.get("details", {}).get("causes", ())
    lines = [*answer.warnings, *(f"{each.get('field')}: {each['message']}" for each in causes)]
    found = (re.match(r'(?:299 - ")?(.*?): \[([a-z-]+)\] ', line) for line in lines)
    return {each.groups() for each in found if each}


class LiveCluster:
    def __init__(self, plane, webhook, directory):
        self.plane, self.webhook, self._directory = plane, webhook, directory
        self._stored = {}  # By the text of the object as it was given.
        self._namespaces = {"team-a": _TEAM}
        self._held_at_first = self._held()
        # It says which kinds this API server has none of, where a case leaves that open.
        self._bare = directory / "bare.yaml"
        command = [sys.executable, "-m", "webhook", "snapshot", "--file", self._bare]
        subprocess.run(command, check=True, env={**os.environ, "KUBECONFIG": str(plane.kubeconfig)})

    def _held(self):
        held = Counter()
        for resource, count in _HELD.findall(self.webhook.call("GET", "/metrics").body):
            held[resource] += int(count)
        return held

    def _wait_for_watches(self, changed):
        expected = self._held_at_first.copy()
        for obj in self._stored.values():
            if (kind := BUILT_IN.kind_of(obj)) and kind.trim:
                names = names_to_read(kind)
                expected[kind.resource] += not names or obj["metadata"]["name"] in names
        resources = {kind.resource for kind in map(BUILT_IN.kind_of, changed) if kind and kind.trim}

        def have_caught_up():
            held = self._held()
            return all(held[resource] == expected[resource] for resource in resources)

        if resources:
            wait_for(have_caught_up, f"the webhook to see the changes to {resources}")

    def _put_namespaces(self, objects):
        """With no controller, a namespace can never be deleted. It is made plain again instead."""
        names = {obj["metadata"].get("namespace") for obj in objects} - {None, "kube-system"}
        wanted = {name: make("v1", "Namespace", name) for name in (*names, *self._namespaces)}
        wanted |= {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == "Namespace"}
        for name, namespace in wanted.items():
            if self._namespaces.get(name) != namespace:
                self.plane.put(namespace)
        self._namespaces = wanted

    def _register(self, kind):
        """Install the kind's CRD, and have its objects sent wherever JobSets are."""
        self.plane.install([small_crd(kind)])
        ca = (self.webhook.cert_dir / "ca.crt").read_bytes()
        ours = {"apiGroups": [kind.group], "apiVersions": ["*"], "resources": [kind.plural]}
        for registration in registrations(self.webhook.port, ca):
            for rules in (each["rules"] for each in registration["webhooks"]):
                rules += [rule | ours for rule in rules if "jobsets" in rule["resources"]]
            self.plane.put(registration)

    def _put(self, obj):
        if obj["kind"] == "GangKind":
            self._register(defined_kind(read_definition(Field(obj))))
        stored = self.plane.put(obj, "team-a")
        if obj["kind"] == "Node":  # No controller is there to take off a new node's taint.
            taints = obj.get("spec", {}).get("taints")
            return self.plane.call(
                "PATCH", self.plane.path(stored), {"spec": {"taints": taints}}
            ).body
        if "deletionTimestamp" in obj["metadata"]:
            return self.plane.call("DELETE", self.plane.path(stored)).body
        return stored

    def hold(self, *objects):
        """Make these the cluster's only objects, past the webhook, and wait until it sees that."""
        self._put_namespaces(objects)
        wanted = {_key(obj): obj for obj in objects if obj["kind"] != "Namespace"}
        removed = [self._stored.pop(key) for key in list(self._stored) if key not in wanted]
        for obj in removed:
            self.plane.remove(obj)
        self._wait_for_watches(removed)  # Or an old object could be counted for a new one.
        added = {key: obj for key, obj in wanted.items() if key not in self._stored}
        for key, obj in added.items():
            self._stored[key] = self._put(obj)
        self._wait_for_watches(added.values())

    def try_out(self, obj, user=USER):
        """Create the object in a dry run, or replace it if it has a resourceVersion."""
        if "resourceVersion" in obj["metadata"]:
            return self.plane.call("PUT", f"{self.plane.path(obj, 'team-a')}?dryRun=All", obj, user)
        path = f"{self.plane.collection(obj, 'team-a')}?dryRun=All"
        return self.plane.call("POST", path, obj, user)

    def stored(self, obj):
        return self._stored[_key(obj)]

    def _as_sent(self, case):
        """Give the subject the uids and the version that the API server gave to the others."""
        text = json.dumps(case.subject)
        for each in case.cluster:
            if uid := each["metadata"].get("uid"):
                text = text.replace(_key(uid), _key(self.stored(each)["metadata"]["uid"]))
        old = self.stored(case.old)["metadata"] if case.old else {}
        managed = ("uid", "resourceVersion", "deletionTimestamp", "deletionGracePeriodSeconds")
        return update(json.loads(text), ("metadata",), {key: old.get(key) for key in managed})

    def agreed_result(self, case):
        """Return what `check` says of the case as it is stored, once the API server agrees."""
        has_queues = any(BUILT_IN.kind_of(obj) is BUILT_IN.kind_of(queue()) for obj in case.cluster)
        self.hold(*case.cluster, *([] if has_queues else [queue()]))  # Volcano makes it itself.
        objects = (*self._namespaces.values(), *self._stored.values())
        file, subject = write(self._directory / "cluster.yaml", *objects), self._as_sent(case)
        state, user = ("--cluster", self._bare, "--cluster", file), case.header.get("as", USER)
        offline = check(subject, self._directory, *state, *case.flags)
        expected = self.try_out(offline["object"], SETUP)
        eventually(lambda: _assert_same(self.try_out(subject, user), offline, expected, case))
        return offline


def _assert_same(online, offline, expected, case):
    """`expected` is what the API server makes of check's object, past the webhook."""
    assert online.ok == offline["allowed"], online.body
    reported = {(f["field"], f["rule"]) for f in offline["findings"] if f["severity"] != "info"}
    if rules_in(online) or not case.old:  # An update that only suspends is not even sent.
        assert rules_in(online) == reported, (online.warnings, online.body.get("message"))
    if online.ok:
        assert expected.ok, expected.body
        admitted, ours = _comparable(online.body), _comparable(offline["object"])
        assert admitted == _comparable(expected.body), (admitted, ours)
        assert contains(admitted[0], ours[0]), (admitted, ours)  # Nothing was pruned.


def _comparable(obj):
    """Leave out what is random: a Job's uid in its selector, and YuniKorn's application id."""
    metadata = obj["metadata"]
    text = json.dumps([obj["spec"], metadata.get("annotations"), metadata.get("labels")])
    if app_id := _APP_ID.search(text):
        text = _DIGEST.sub("", text.replace(app_id[1], "id"))
    return json.loads(text.replace(metadata.get("uid") or "uid", "uid"))


@contextmanager
def running_cluster(plane, serve, directory):
    with serve("--live") as webhook:
        cluster = LiveCluster(plane, webhook, directory)
        try:
            yield cluster
        finally:
            cluster.hold()
