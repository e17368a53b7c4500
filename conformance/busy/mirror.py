"""A copy of the cluster's objects, which watches keep current."""

import json
import ssl
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, HTTPSConnection

from conformance.busy.model import Objects
from conformance.busy.pods import is_live
from sandbox.control_plane import SETUP, ControlPlane
from sandbox.processes import wait_for
from webhook.kube.fields import Json

_WATCH = "watch=true&resourceVersion=0&timeoutSeconds=86400"


def _gist(obj: Json) -> object:
    """Schedulers rewrite their messages in each pass, and that is no progress."""
    status, metadata = obj.get("status") or {}, obj["metadata"]
    conditions = () if obj["kind"] == "PodGroup" else status.get("conditions") or ()
    return (
        obj.get("spec"),
        metadata.get("deletionTimestamp"),
        len(metadata.get("annotations", ())),
        status.get("phase"),
        {each["type"] for each in conditions if each["status"] == "True"},
    )


class Mirror:
    def __init__(self, plane: ControlPlane, on_pod: Callable[[Json], None]) -> None:
        self._plane, self._on_pod = plane, on_pod
        self._objects: dict[str, Json] = {}
        self.changed_at = self.freed_at = 0.0
        self.is_broken = False

    def watch(self, paths: Iterable[str]) -> None:
        for path in paths:
            lines = wait_for(partial(self._open, path), path)
            threading.Thread(target=self._follow, args=(lines,), daemon=True).start()

    def has(self, uid: str) -> bool:
        return uid in self._objects

    def objects(self) -> Objects:
        by_kind = defaultdict(list)
        for obj in self._objects.copy().values():
            # Volcano's Job has the name of Kubernetes' own.
            is_volcano_job = obj["apiVersion"].startswith("batch.volcano.sh/")
            by_kind["VolcanoJob" if is_volcano_job else obj["kind"]].append(obj)
        return by_kind

    def _open(self, path: str) -> HTTPResponse | None:
        """Return None while the API server still fills its cache of the kind."""
        context = ssl.create_default_context(cafile=self._plane.ca)
        connection = HTTPSConnection("127.0.0.1", self._plane.port, context=context)
        headers = {"Authorization": f"Bearer {self._plane.tokens[SETUP]}"}
        connection.request("GET", f"{path}?{_WATCH}", headers=headers)
        response = connection.getresponse()
        return response if response.status == HTTPStatus.OK else None

    def _follow(self, lines: Iterable[bytes]) -> None:
        try:
            with suppress(OSError, HTTPException):  # The stage has ended.
                for line in lines:
                    event = json.loads(line)
                    self._apply(event["object"], event["type"] == "DELETED")
        finally:
            self.is_broken = True

    def _apply(self, obj: Json, is_gone: bool) -> None:
        uid, kind = obj["metadata"]["uid"], obj["kind"]
        before = self._objects.get(uid)
        if kind != "Event" and (is_gone or not before or _gist(before) != _gist(obj)):
            self.changed_at = time.monotonic()
        is_placed = kind == "Pod" and obj["spec"].get("nodeName")
        if (is_placed and (is_gone or not is_live(obj))) or (is_gone and kind == "Workload"):
            self.freed_at = time.monotonic()
        if is_gone:
            self._objects.pop(uid, None)
            return
        self._objects[uid] = obj
        if is_placed:
            self._on_pod(obj)
