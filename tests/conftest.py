import os

import pytest
from hypothesis import HealthCheck, settings

from sandbox.control_plane import ControlPlane
from sandbox.installation import TUNNELS, Installation
from sandbox.programs import MissingProgram, kubernetes_minor
from sandbox.relay import Relay
from sandbox.webhook_process import Webhook, register
from tests.live_cluster import running_cluster
from tests.reference import LEFT_OUT, OLD_VERSIONS, newest_crds, upstream_crds
from tests.support import make, queue, runtime
from webhook.policy.schema import policy_crd

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Nothing here may reach a cluster that the developer happens to be logged in to.
os.environ["KUBECONFIG"] = os.devnull
os.environ.pop("KUBERNETES_SERVICE_HOST", None)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests that start servers")
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """One worker runs all the tests of an API server, so that each is started only once.

    Those are the longest groups and go first. The other files then even the workers out.
    """
    servers = ("installed", "old_plane", "plane")

    def server_of(item):
        return next((name for name in servers if name in item.fixturenames), None)

    if config.getoption("--quick"):
        items[:] = [i for i in items if not (server_of(i) or i.get_closest_marker("slow"))]
    for item in items:
        item.add_marker(pytest.mark.xdist_group(server_of(item) or item.path.stem))
    items.sort(key=lambda item: ("plane", "installed", "old_plane", None).index(server_of(item)))


def is_left_out(report):
    return report.skipped and LEFT_OUT in str(report.longrepr)


def pytest_report_teststatus(report):
    return ("left out", "-", "LEFT OUT") if is_left_out(report) else None


def pytest_terminal_summary(terminalreporter):
    if left_out := terminalreporter.stats.get("left out"):
        terminalreporter.write_line(f"{len(left_out)} tests were left out: {LEFT_OUT}.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgram):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], str(call.excinfo.value))
    if report.skipped and not is_left_out(report) and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    """One API server for all tests that leave it as they found it. It has namespace team-a."""
    gates = ["DRAExtendedResource"] if kubernetes_minor() in (34, 35) else []  # Later it is on.
    with ControlPlane(tmp_path_factory.mktemp("plane"), gates=gates) as plane:
        plane.install(newest_crds())
        plane.put({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team-a"}})
        yield plane


@pytest.fixture(scope="session")
def serve(plane):
    """`with serve("--live"):` runs the webhook that `plane` calls. One can run at a time."""
    with Webhook(plane.directory) as first:
        register(plane, first)
    return lambda *flags: Webhook(
        plane.directory, *flags, port=first.port, kubeconfig=plane.kubeconfig
    )


@pytest.fixture(scope="module")
def live_cluster(plane, serve, tmp_path_factory):
    """`plane` with one `--live` webhook for a whole module. `hold` sets its objects."""
    with running_cluster(plane, serve, tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def store(plane):
    """Put objects into `plane`, past the webhook, and remove them after the test."""
    stored = []

    def put(*objects):
        stored.extend(plane.put(obj, "team-a") for obj in objects)
        return stored[-1] if objects else None

    yield put
    for obj in reversed(stored):
        plane.remove(obj)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """Another API server, with the shipped manifests, a queue and a runtime. It gets restarted."""
    with (
        ControlPlane(tmp_path_factory.mktemp("installed")) as plane,
        Relay(sources=TUNNELS) as service,
        Relay(plane.port) as network,
    ):
        plane.install(
            crd for crd in newest_crds(["crds"]) if crd["spec"]["group"] != "gangkeeper.dev"
        )
        for obj in (make("v1", "Namespace", "team-a"), queue(), runtime()):
            plane.put(obj)
        yield Installation(plane, service, network)


@pytest.fixture(scope="session")
def old_plane(tmp_path_factory):
    """An API server with the CRDs of Trainer 2.1 and Volcano 1.12, and its `serve`."""
    crds = upstream_crds(*OLD_VERSIONS)
    with ControlPlane(tmp_path_factory.mktemp("old")) as plane:
        plane.install([*crds, policy_crd()])
        plane.put(make("v1", "Namespace", "team-a"))
        with Webhook(plane.directory) as first:
            register(plane, first)
        options = {"port": first.port, "kubeconfig": plane.kubeconfig}
        yield plane, lambda *flags: Webhook(plane.directory, *flags, **options)
