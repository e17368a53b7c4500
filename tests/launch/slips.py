"""Valid pod templates, and the slips that people make in them.

A slip is made at a random place, by its kind and not by its field, so most were never thought of.
"""

from copy import deepcopy

from tests.support import GPU, paths
from webhook.kube.patch import get, put

_TERM = {"key": "example.com/pool", "operator": "In", "values": ["gpu"]}
_NEAR = {"labelSelector": {"matchLabels": {"app": "train"}}, "topologyKey": "example.com/rack"}
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Ti"}}}
VOLUMES = {
    "shm": {"emptyDir": {"medium": "Memory", "sizeLimit": "64Gi"}},
    "data": {"persistentVolumeClaim": {"claimName": "data", "readOnly": True}},
    "scripts": {"configMap": {"name": "scripts", "defaultMode": 0o755}},
    "keys": {"secret": {"secretName": "keys", "items": [{"key": "id", "path": "id_rsa"}]}},
    "drivers": {"hostPath": {"path": "/opt/nvidia", "type": "Directory"}},
    "home": {"nfs": {"server": "files.example.com", "path": "/home"}},
    "bucket": {"csi": {"driver": "fuse.example.com", "volumeAttributes": {"bucket": "runs"}}},
    "scratch": {"ephemeral": {"volumeClaimTemplate": {"spec": _CLAIM}}},
    "both": {"projected": {"sources": [{"configMap": {"name": "a"}}, {"secret": {"name": "b"}}]}},
}
OF_CONTAINER = {
    "imagePullPolicy": "IfNotPresent",
    "command": ["python", "train.py"],
    "args": ["--epochs", "3"],
    "workingDir": "/workspace",
    "env": [
        {"name": "NCCL_DEBUG", "value": "INFO"},
        {"name": "THREADS", "value": "8"},
        {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
        {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}},
        {"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
    ],
    "envFrom": [{"configMapRef": {"name": "settings"}}],
    "ports": [
        {"name": "rendezvous", "containerPort": 29500},
        {"name": "metrics", "containerPort": 9090, "protocol": "TCP"},
    ],
    "resources": {
        "requests": {"cpu": "8", "memory": "64Gi", GPU: 1},
        "limits": {"memory": "64Gi", GPU: 1},
    },
    "securityContext": {"runAsUser": 1000, "capabilities": {"add": ["IPC_LOCK"]}},
    "readinessProbe": {"httpGet": {"path": "/health", "port": 8000}, "periodSeconds": 10},
    "livenessProbe": {"exec": {"command": ["true"]}, "failureThreshold": 3},
    "startupProbe": {"tcpSocket": {"port": "metrics"}, "initialDelaySeconds": 30},
    "lifecycle": {"preStop": {"exec": {"command": ["sh", "-c", "sync"]}}},
}
OF_POD = {
    "initContainers": [{"name": "fetch", "image": "fetch:1", "command": ["fetch"]}],
    "nodeSelector": {"example.com/pool": "gpu"},
    "tolerations": [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}],
    "affinity": {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": [_TERM]}]
            }
        },
        "podAffinity": {
            "preferredDuringSchedulingIgnoredDuringExecution": [
                {"weight": 50, "podAffinityTerm": _NEAR}
            ]
        },
    },
    "topologySpreadConstraints": [{**_NEAR, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}],
    "hostNetwork": True,
    "dnsPolicy": "ClusterFirstWithHostNet",
    "hostAliases": [{"ip": "10.0.0.1", "hostnames": ["files.example.com"]}],
    "serviceAccountName": "trainer",
    "imagePullSecrets": [{"name": "registry"}],
    "securityContext": {"fsGroup": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
    "terminationGracePeriodSeconds": 60,
    "restartPolicy": "Never",
}


def _some(random, fields):
    return {key: value for key, value in fields.items() if random.random() < 0.4}


def valid_template(random):
    volumes = _some(random, VOLUMES)
    main = {"name": "main", "image": "train:1", **_some(random, OF_CONTAINER)}
    spec = {"containers": [main], **_some(random, OF_POD)}
    if volumes:
        main["volumeMounts"] = [{"name": name, "mountPath": f"/mnt/{name}"} for name in volumes]
        main["volumeMounts"][0] |= _some(random, {"subPath": "run-1", "readOnly": True})
        spec["volumes"] = [{"name": name, **source} for name, source in volumes.items()]
    if random.random() < 0.3:
        spec["containers"].append({"name": "logs", "image": "logs:1"})
    metadata = {"labels": {"app": "train"}, "annotations": {"example.com/owner": "a"}}
    return deepcopy({"metadata": metadata, "spec": spec})


def _typo(random, word):
    at = random.randrange(len(word))
    return random.choice([word[:at] + word[at + 1 :], word[: at + 1] + word[at:]]) or "x"


def _without(template, path):
    parent = get(template, path[:-1])
    if isinstance(parent, list):
        return put(template, path[:-1], parent[: path[-1]] + parent[path[-1] + 1 :])
    return put(template, path[:-1], {k: v for k, v in parent.items() if k != path[-1]})


def left_out(random, template, path, value):
    return _without(template, path)


def misspelt_key(random, template, path, value):
    if isinstance(key := path[-1], str):
        plural = key.removesuffix("s") if key.endswith("s") else f"{key}s"
        other = random.choice([key.lower(), key.capitalize(), plural, _typo(random, key)])
        return put(_without(template, path), (*path[:-1], other), value)
    return None


def indented_too_little(random, template, path, value):
    above = path[:-3] if len(path) > 2 and isinstance(path[-2], int) else path[:-2]
    if isinstance(path[-1], str) and above and isinstance(get(template, above), dict):
        return put(_without(template, path), (*above, path[-1]), value)
    return None


def pasted_twice(random, template, path, value):
    if isinstance(path[-1], int):
        return put(template, path[:-1], [*get(template, path[:-1]), value])
    return None


def dash_forgotten(random, template, path, value):
    if not (isinstance(value, list) and value):
        return None
    joined = {**value[0], **value[1]} if len(value) > 1 and isinstance(value[0], dict) else None
    return put(template, path, [joined, *value[2:]] if joined else value[0])


def quoted_wrongly(random, template, path, value):
    if isinstance(value, str):
        return put(template, path, int(value)) if value.isdigit() else None
    return put(template, path, str(value).lower()) if isinstance(value, int) else None


def other_value(random, template, path, value):
    if isinstance(value, str):
        # The empty and the null one are what a chart's missing value renders as.
        others = ["", None, value.lower(), value.capitalize(), f"{value}_1", f"/{value}"]
        return put(template, path, random.choice([*others, f"{value} ", _typo(random, value)]))
    if type(value) is int:
        return put(template, path, random.choice([0, -1, 755, value * 10]))
    return None


SLIPS = (
    *(left_out, misspelt_key, indented_too_little, pasted_twice, dash_forgotten, quoted_wrongly),
    *(other_value, other_value),
)


def with_slip(random, template):
    """Return the changed template, and what was done where."""
    places = [path for path in paths(template) if len(path) > 1]
    slip = random.choice(SLIPS)
    for path in random.sample(places, len(places)):
        changed = slip(random, template, path, get(template, path))
        if changed not in (None, template):
            return changed, f"{slip.__name__} {'.'.join(map(str, path))}"
    return template, "none"
