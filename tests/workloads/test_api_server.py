"""What the shipped registrations send of each kind, and from whom, on a real API server."""

from contextlib import contextmanager

import pytest

from sandbox.control_plane import USER
from sandbox.processes import wait_for
from sandbox.render import helm_template
from sandbox.shipped import registrations
from tests.live_cluster import eventually, rules_in, running_cluster
from tests.pairs import FLAG, Pair
from tests.support import QUEUE_KEY, REQUIRED, paths, pod_group, policy, queue
from webhook.kube.patch import get, put, update

KUBERAY = "system:serviceaccount:kuberay-system:kuberay-operator"
JOBSET = "system:serviceaccount:jobset-system:jobset-controller-manager"
KUEUE = "system:serviceaccount:kueue-system:kueue-controller-manager"
MPI = "system:serviceaccount:mpi-operator:mpi-operator"
TRAINING = "system:serviceaccount:kubeflow:training-operator"
LWS = "system:serviceaccount:lws-system:lws-controller-manager"
VOLCANO = "system:serviceaccount:volcano-system:volcano-controllers"
CRON = "system:serviceaccount:kube-system:cronjob-controller"
RAY_HEAD = "system:serviceaccount:team-a:train"

ONE_POD = policy(limits={"maxPods": 1})
POD = ("spec", "template")
# A sweep: it has more to do than it runs at once.
PLAIN_JOB = put(Pair("Job", "default-scheduler").build()[0], ("spec", "completions"), 100)
GANG_JOB = Pair("Job", "volcano").build()[0]
WORKERS = ("spec", "workerGroupSpecs", 0)


def job_of(kind, scheduler="volcano"):
    return Pair(kind, scheduler).build()[0]


def owned(obj, kind):
    owner = job_of(kind)
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": "train", "uid": "1", "controller": True}
    return put(obj, ("metadata", "ownerReferences"), [reference])


def denials(answer):
    return set() if answer.ok else {rule for _, rule in rules_in(answer)}


@contextmanager
def chart_values(plane, webhook, values, have_applied):
    """Register with other values. `have_applied` tells them from the defaults."""
    ca = (webhook.cert_dir / "ca.crt").read_bytes()

    def register(rendered):
        for each in registrations(webhook.port, ca, rendered):
            plane.put(each)

    register(helm_template("--show-only=templates/registrations.yaml", f"--set={values}"))
    try:
        wait_for(have_applied, f"{values} to apply")
        yield
    finally:
        register("")
        wait_for(lambda: not have_applied(), "the defaults to apply")


class TestWhileItIsUp:
    @pytest.fixture(scope="class")
    @staticmethod
    def running(plane, serve, tmp_path_factory):
        with running_cluster(plane, serve, tmp_path_factory.mktemp("cluster")) as cluster:
            yield cluster

    @pytest.fixture
    def cluster(self, running):
        """Its policy denies every gang."""
        running.hold(ONE_POD, queue())
        eventually(lambda: self.assert_denied(running.try_out(GANG_JOB)))
        return running

    @staticmethod
    def assert_denied(answer):
        assert "limit-pods" in denials(answer), answer.body

    @staticmethod
    def is_sent(cluster, obj, user=USER):
        before = cluster.webhook.metric("gangkeeper_reviews_total")
        cluster.try_out(obj, user)
        return cluster.webhook.metric("gangkeeper_reviews_total") > before

    @pytest.mark.parametrize(
        ("path", "value", "is_gang"),
        [
            (("metadata", "labels", "team"), "a", False),
            ((*POD, "spec", "schedulerName"), "bin-packer", False),
            ((*POD, "spec", "schedulerName"), "volcano", True),
            ((*POD, "spec", "schedulerName"), "kai-scheduler", True),
            ((*POD, "spec", "schedulerName"), "yunikorn", True),
            ((*POD, "metadata", "annotations", QUEUE_KEY), "default", True),
            ((*POD, "metadata", "labels", "yunikorn.apache.org/queue"), "root.a", True),
            (("metadata", "labels", "kai.scheduler/queue"), "research", True),
            ((*POD, "metadata"), None, False),
            (("metadata", "labels", "kueue.x-k8s.io/queue-name"), "research", True),
            (("metadata", "annotations", "scheduling.volcano.sh/group-min-member"), "2", True),
            (("metadata", "annotations", "kai.scheduler/batch-min-member"), "2", True),
            (("metadata", "annotations", REQUIRED), "rack", True),
            ((*POD, "metadata", "labels", "scheduling.x-k8s.io/pod-group"), "group", True),
            ((*POD, "metadata", "annotations", "scheduling.k8s.io/group-name"), "group", True),
            ((*POD, "metadata", "annotations", "yunikorn.apache.org/task-groups"), "[]", True),
        ],
    )
    def test_a_job_is_sent_only_if_it_is_marked_as_a_gang(self, cluster, path, value, is_gang):
        job = put(PLAIN_JOB, path, value)
        assert self.is_sent(cluster, job) == is_gang
        assert ("limit-pods" in denials(cluster.try_out(job))) == is_gang

    def test_the_chart_can_leave_out_a_kind_send_indexed_jobs_and_name_kuberay(self, cluster):
        ours = "system:serviceaccount:platform:kuberay-operator"
        values = (
            "workloads.excluded={jobsets.jobset.x-k8s.io},workloads.indexedJobs=true,"
            f"controllers.kuberay={{{ours}}}"
        )
        jobset, ray = job_of("JobSet"), job_of("RayCluster")
        self.assert_denied(cluster.try_out(jobset))

        def is_left_out():
            return not self.is_sent(cluster, jobset)

        with chart_values(cluster.plane, cluster.webhook, values, is_left_out):
            assert cluster.try_out(jobset).ok
            assert self.is_sent(cluster, PLAIN_JOB)
            assert cluster.try_out(ray, ours).ok
            assert self.is_sent(cluster, ray, KUBERAY)
        eventually(lambda: self.assert_denied(cluster.try_out(jobset)))
        replica = helm_template("--show-only=templates/deployment.yaml", f"--set={values}")
        assert f"--controller-user={ours}" in replica
        assert KUBERAY not in replica

    @pytest.mark.parametrize(
        ("user", "child", "owner"),
        [
            (JOBSET, GANG_JOB, "JobSet"),
            (MPI, GANG_JOB, "MPIJob"),
            (KUBERAY, GANG_JOB, "RayJob"),
            (KUBERAY, job_of("RayCluster"), "RayJob"),
            (KUBERAY, job_of("RayCluster"), "RayService"),
            *(
                (user, pod_group(networkTopology={"mode": "hard"}, queue="missing"), owner)
                for user, owner in [
                    (KUBERAY, "RayCluster"),
                    (LWS, "LeaderWorkerSet"),
                    (MPI, "MPIJob"),
                    (TRAINING, "PyTorchJob"),
                    (VOLCANO, "VolcanoJob"),
                ]
            ),
            (MPI, pod_group() | {"apiVersion": "scheduling.x-k8s.io/v1alpha1"}, "MPIJob"),
        ],
    )
    def test_what_an_operator_makes_of_a_job_is_never_denied_or_completed(
        self, cluster, user, child, owner
    ):
        child = owned(child, owner)
        assert cluster.try_out(child, user).ok
        assert not self.is_sent(cluster, child, user)
        # A reference to nothing earns a user nothing. The first read of a kind can be slow.
        eventually(lambda: self.assert_denied(cluster.try_out(child)))

    @pytest.mark.parametrize(("user", "owner"), [(MPI, "MPIJob"), (TRAINING, "PyTorchJob")])
    def test_the_totals_that_kubeflow_writes_are_sent_so_that_they_stay_released(
        self, cluster, user, owner
    ):
        assert self.is_sent(cluster, owned(pod_group(minResources={"cpu": "1"}), owner), user)

    @pytest.mark.parametrize(
        ("user", "kind"),
        [
            (CRON, "Job"),
            ("system:kube-controller-manager", "Job"),
            (VOLCANO, "VolcanoJob"),
            (KUBERAY, "RayJob"),
            (LWS, "LeaderWorkerSet"),
        ],
    )
    def test_what_a_controller_makes_of_an_unreviewed_kind_is_judged(self, cluster, user, kind):
        self.assert_denied(cluster.try_out(job_of(kind), user))

    @pytest.mark.parametrize(
        "user",
        [
            "system:serviceaccount:team-a:kuberay-operator",
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:team-kuberay-system:kuberay-operator",
            "system:serviceaccount:kuberay-system:default",
            "kuberay-operator",
        ],
    )
    def test_an_account_that_is_only_named_like_kuberays_is_a_user(self, cluster, user):
        labels = {"app.kubernetes.io/created-by": "kuberay-operator"}
        for child in (job_of("RayCluster"), pod_group()):
            child = update(owned(child, "RayJob"), ("metadata", "labels"), labels)
            self.assert_denied(cluster.try_out(child, user))

    @pytest.mark.parametrize("kind", ["Job", "JobSet", "PyTorchJob", "MPIJob", "RayJob"])
    def test_kueues_updates_go_through(self, cluster, kind):
        job = job_of(kind, "kueue")
        suspend = ("spec", *(["runPolicy"] if "runPolicy" in job["spec"] else []), "suspend")
        cluster.hold(ONE_POD, queue(), job := put(job, suspend, True))
        stored = cluster.stored(job)
        pod = next(path for path in paths(stored) if path[-1:] == ("containers",))[:-1]
        admitted = put(put(stored, suspend, False), (*pod, "nodeSelector"), {"pool": "gpu"})
        answer = cluster.try_out(admitted, KUEUE)
        assert (answer.ok, answer.body["spec"]) == (True, admitted["spec"])
        assert not self.is_sent(cluster, admitted, KUEUE)
        assert self.is_sent(cluster, admitted)

    def test_rays_autoscaler_can_scale_but_cannot_raise_its_maximum(self, cluster):
        ray = Pair("RayCluster", "volcano", FLAG).build()[0]
        ray = update(ray, ("spec",), {"enableInTreeAutoscaling": True})
        cluster.hold(ONE_POD, queue(), ray := update(ray, WORKERS, {"maxReplicas": 8}))
        stored = cluster.stored(ray)
        for edit in ({"replicas": 8}, {"scaleStrategy": {"workersToDelete": ["train-a"]}}):
            scaled = update(stored, WORKERS, edit)
            assert get(cluster.try_out(scaled, RAY_HEAD).body, WORKERS) == get(scaled, WORKERS)
            assert not self.is_sent(cluster, scaled, RAY_HEAD)
        self.assert_denied(cluster.try_out(update(stored, WORKERS, {"maxReplicas": 9}), RAY_HEAD))

    @pytest.mark.parametrize("kind", ["PyTorchJob", "PaddleJob", "JAXJob"])
    def test_scaling_a_job_past_a_limit_is_denied(self, cluster, kind):
        job = Pair(kind, "volcano").build(has_leader=False)[0]
        cluster.hold(policy(limits={"maxPods": 4}), queue(), job)

        def scale(replicas):
            path = f"{cluster.plane.path(job)}/scale?dryRun=All"
            return cluster.plane.call("PATCH", path, {"spec": {"replicas": replicas}}, USER)

        def only_the_limit_stops_it():
            assert [scale(replicas).ok for replicas in (0, 4)] == [True, True]
            assert "the gang has 5 pods, and the limit is 4" in scale(5).body.get("message", "")

        eventually(only_the_limit_stops_it)
