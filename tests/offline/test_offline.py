"""lensfind contacts nothing unasked, and neither do its libraries."""

import sqlite3
from contextlib import closing

import matplotlib
import pytest
from astropy.table import Table
from typer.main import get_command

import lensfind_core as lf
from lensfind_app.cli import app
from lensfind_core.runtime.offline import links_to_remote_rows
from tests.offline import tour
from tests.offline.isolation import obstacle, run_isolated
from tests.stand_in import Reply, serving

# A host of the namespace's own, with a name server that knows it. A child's native code calls it.
CANARY = """
import socket, subprocess, threading

subprocess.run("ip address add 192.0.2.1/32 dev lo".split(), check=True)
host = socket.create_server(("192.0.2.1", 8000))
names = socket.socket(type=socket.SOCK_DGRAM)
names.bind(("127.0.0.1", 53))

def answer():
    query, asker = names.recvfrom(512)
    record = bytes.fromhex("c00c 0001 0001 00000000 0004") + socket.inet_aton("192.0.2.1")
    names.sendto(query[:2] + bytes.fromhex("8180 0001 0001 0000 0000") + query[12:] + record, asker)

threading.Thread(target=answer, daemon=True).start()
address = socket.gethostbyname("canary.test")
subprocess.run(["bash", "-c", f": > /dev/tcp/{address}/8000"], check=True)
"""
# ONNX Runtime records only about one session in a hundred, so this makes many.
NOTEBOOK = """
import onnxruntime
from onnx import TensorProto, helper
from lensfind_core.runtime.offline import import_onnx_runtime

x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
for _ in range(1000):
    import_onnx_runtime().InferenceSession(model.SerializeToString())
"""
LINKED_ROWS = (
    '<VOTABLE version="1.3"><RESOURCE><TABLE><FIELD name="id" datatype="int"/>'
    "<DATA><BINARY>{}</BINARY></DATA></TABLE></RESOURCE></VOTABLE>"
)


@pytest.fixture(scope="module")
def can_isolate(tmp_path_factory):
    if why := obstacle(tmp_path_factory.mktemp("probe")):
        pytest.skip(why)


@pytest.fixture
def isolated(can_isolate, tmp_path):
    def isolated(*arguments, **variables):
        traced = run_isolated(tmp_path, *arguments, **variables)
        assert traced.finished.returncode == 0, traced.finished.stderr[-3000:]
        return traced

    return isolated


def test_the_trace_shows_a_look_up_and_a_connection(isolated):
    assert isolated("-c", CANARY).tries == {("127.0.0.1", 53), ("192.0.2.1", 8000)}


def test_the_commands_and_the_window_stay_on_loopback(isolated):
    traced = isolated("-m", tour.__name__, MPLCONFIGDIR=matplotlib.get_cachedir())
    assert (traced.tries, traced.telemetry) == (set(), [])
    assert len(traced.destinations) >= 3  # the service, the scheduler and the hub


def test_the_tour_has_every_command():
    def names(command, name=""):
        inner = getattr(command, "commands", {})
        return [n for key in inner for n in names(inner[key], f"{name}{key} ")] or [name]

    lines = [f"{line} " for line in tour.COMMANDS.splitlines()]
    assert not [n for n in names(get_command(app)) if not any(x.startswith(n) for x in lines)]


@pytest.mark.parametrize("value", ["0", ""])
def test_telemetry_is_off_whatever_the_variable_was(isolated, value):
    traced = isolated("-c", "import lensfind_core, onnxruntime", ORT_DISABLE_TELEMETRY=value)
    assert (traced.tries, traced.telemetry) == (set(), [])


def test_a_runtime_that_was_imported_first_records_nothing_more(isolated):
    traced = isolated("-c", NOTEBOOK)
    queues = [path for path in traced.telemetry if path.suffix == ".db"]
    if not queues:
        pytest.skip("this ONNX Runtime has no telemetry")
    with closing(sqlite3.connect(queues[0])) as queue:
        events = [payload for (payload,) in queue.execute("SELECT payload FROM events")]
    assert [b"ProcessInfo" in event for event in events] == [True]  # from its import


@pytest.mark.parametrize(
    ("stream", "remote"),
    [
        ('<STREAM href="http://127.0.0.1/rows"/>', True),
        ("<vo:STREAM encoding='gzip'\n href = 'ftp://127.0.0.1/rows'/>", True),
        ('<STREAM href="file://127.0.0.1/rows"/>', True),
        ('<STREAM href="file:///data/rows"/>', False),
        ('<STREAM encoding="base64">AAAA</STREAM><LINK href="http://127.0.0.1/"/>', False),
    ],
)
def test_links_to_rows_are_recognised(stream, remote):
    assert links_to_remote_rows(LINKED_ROWS.format(stream).encode()) == remote


def test_a_services_table_cannot_start_a_download(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    places = Table({"id": ["a"], "ra": [10.0], "dec": [2.0]})
    with serving() as server:
        table = LINKED_ROWS.format(f'<STREAM href="{server.url}/rows"/>')
        server.get_query = lambda _: Reply(table.encode())
        (problem,) = lf.fetch(places, "sia", url=server.url, out=tmp_path / "out")["problem"]
    assert "only a link" in problem and "/rows" not in [asked.path for asked in server.asked]


def test_a_users_table_cannot_start_a_download(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    path = tmp_path / "linked.vot"
    with serving() as server:
        path.write_text(LINKED_ROWS.format(f'<STREAM href="{server.url}/rows"/>'))
        with pytest.raises(lf.LensfindError) as refused:
            lf.select(path, cuts=["id > 0"], out=tmp_path / "chosen.csv")
    assert not server.asked and "only a link" in str(refused.value)
