"""`status -o json`."""

from webhook.cli.reports.data import FORMAT_VERSION, dump_json
from webhook.cli.snapshots import timestamp
from webhook.kube.fields import Json
from webhook.overview.quotas import QueueUse
from webhook.overview.racks import Floor, Rack, Roomiest
from webhook.overview.stalls import Stall
from webhook.overview.status import Status


def status_as_json(status: Status) -> str:
    overpromises = [
        {
            "scheduler": each.scheduler,
            "resource": each.resource,
            "flavor": each.flavor or None,
            "promised": _number(each.promised),
            "onNodes": _number(each.on_nodes),
        }
        for each in status.overpromises
    ]
    releases = [
        {
            "project": each.project,
            "version": each.version or None,
            "supportedReleases": each.supported,
            "unsupported": each.is_outside,
        }
        for each in status.releases
    ]
    return dump_json(
        {
            "formatVersion": FORMAT_VERSION,
            "at": timestamp(status.at),
            "runningGangs": status.running,
            "stalledGangs": [_gang(each) for each in status.stalls],
            "queues": [_queue(each) for each in status.queues],
            "overpromised": overpromises,
            "topology": status.floor and _floor(status.floor),
            "releases": releases,
            "installationFaults": status.faults,
            "unseen": status.unseen,
        }
    )


def _number(gpus: float | None) -> float | None:
    return None if gpus is None else int(gpus) if gpus == int(gpus) else round(gpus, 3)


def _gang(stall: Stall) -> Json:
    return {
        "apiVersion": stall.case.job.obj["apiVersion"],
        "kind": stall.ref.kind.name,
        "namespace": stall.ref.namespace,
        "name": stall.ref.name,
        "queue": stall.queue or None,
        "cause": stall.reason.cause,
        "summary": stall.reason.summary,
        "waitedSeconds": stall.waited,
        "wantedGpus": _number(stall.wanted),
        "heldGpus": _number(stall.held),
    }


def _queue(queue: QueueUse) -> Json:
    return {
        "scheduler": queue.scheduler,
        "name": queue.name,
        "parent": queue.parent or None,
        "quotaGpus": _number(queue.quota),
        "limitGpus": _number(queue.limit),
        "usedGpus": _number(queue.used),
        "borrowedGpus": _number(queue.borrowed),
        "waitingGangs": len(queue.waiting),
        "waitingGpus": _number(queue.wanted),
    }


def _floor(floor: Floor) -> Json:
    return {
        "gpus": _number(floor.everything.gpus),
        "freeGpus": _number(floor.everything.free),
        "level": floor.level,
        "domains": [_rack(each) for each in floor.racks],
        "room": [_room(each) for each in floor.roomiest],
    }


def _rack(rack: Rack) -> Json:
    return {
        "name": rack.name,
        "parent": rack.parent or None,
        "gpus": _number(rack.gpus),
        "freeGpus": _number(rack.free),
        "nodes": len(rack.nodes),
        "freeNodes": len(rack.whole),
        "downNodes": sum(each.is_down for each in rack.nodes),
    }


def _room(room: Roomiest) -> Json:
    whole, single = room.for_whole_nodes, room.for_single_gpus
    return {
        "level": room.level,
        "wholeNodes": {
            "domain": whole.name,
            "nodes": len(whole.whole),
            "gpus": _number(whole.on_whole_nodes),
        },
        "singleGpus": {"domain": single.name, "gpus": _number(single.free)},
    }
