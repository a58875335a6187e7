import asyncio
import ssl
from pathlib import Path

import psutil
import pytest
from distributed import rpc

from cryproc.execution.certificate import security, write_certificate
from cryproc.execution.executor import Executor
from cryproc.settings.cluster import ClusterSettings


def about_worker(_):
    from distributed import get_worker

    worker = get_worker()
    return worker.scheduler.address, worker.address, worker.security.tls_worker_key


def listening(process):
    return {f"tls://{c.laddr.ip}:{c.laddr.port}" for c in process.net_connections() if c.status == psutil.CONN_LISTEN}


@pytest.fixture(scope="module")
def cluster():
    """The scheduler's and the worker's addresses, the key's file, and every port that the cluster opened."""
    driver = psutil.Process()
    before, others = listening(driver), set(driver.children(recursive=True))
    with Executor(workers=1, settings=ClusterSettings()) as executor:
        scheduler, worker, key = dict(executor.map(about_worker, [0]))[0]
        processes = {driver, *driver.children(recursive=True)} - others
        yield scheduler, worker, key, set().union(*map(listening, processes)) - before


def test_the_only_ports_are_two_tls_ports_on_loopback(cluster):
    scheduler, worker, _, ports = cluster
    assert ports == {scheduler, worker}
    assert all(port.startswith("tls://127.0.0.1:") for port in ports)


def test_only_the_owner_can_read_the_key(cluster):
    key = Path(cluster[2])
    assert (key.stat().st_mode & 0o777, key.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def ask(address, **connection):
    """What kind of server answers at `address`."""

    async def call():
        async with rpc(address, connection_args=connection, timeout=2) as server:
            return (await server.identity())["type"]

    return asyncio.run(call())


@pytest.mark.parametrize("role", [0, 1], ids=["scheduler", "worker"])
def test_only_a_client_with_the_certificate_is_served(cluster, role, tmp_path):
    address, key = cluster[role], cluster[2]
    assert ask(address, **security(key).get_connection_args("client")) == ["Scheduler", "Worker"][role]

    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # It accepts any server, so only the server can refuse.
    trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
    with pytest.raises(OSError):
        ask(address, ssl_context=trusting)
    trusting.load_cert_chain(write_certificate(tmp_path))
    with pytest.raises(OSError):
        ask(address, ssl_context=trusting)
    with pytest.raises(OSError):
        ask(address.replace("tls://", "tcp://"))
