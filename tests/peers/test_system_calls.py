"""The live code path on synthetic machines mounted in a namespace, watched and steered by strace."""

import re

from support.command import answer, devices, links, pluck, run, topo
from support.peers import mounted
from support.synthetic import KFD, PCI


def strace(log, *options):
    return ["strace", "--follow-forks", "--decode-fds=path", f"--output={log}", *options]


def failing(log, call, error, *paths):
    return strace(log, f"--inject={call}:error={error}", *(f"--trace-path={path}" for path in paths))


def test_examining_writes_nothing_and_opens_no_socket_or_device(root, tmp_path):
    root.with_mixed_devices()
    assert len(devices(None, wrapper=[*mounted(root, "sys"), *strace(tmp_path / "log")])) == 3
    calls = (tmp_path / "log").read_text()
    assert "mem_info_vram_total" in calls
    assert re.findall(r"\bsocket\(|O_CREAT|O_WRONLY|open.*dev/(?:kfd|dri|nvidia)|io_links|link_speed", calls) == []


def test_nothing_that_wakes_a_gpu_is_read(root, tmp_path):
    root.add_nvidia("11:00.0", minor=0)
    root.write(f"{PCI}/0000:11:00.0/power/runtime_status", "suspended")
    for flags, woken in [([], False), (["--wake"], True)]:
        run("topo", "--machine", root, *flags, wrapper=strace(tmp_path / "log"))
        reads = re.findall(r"current_link_|max_link_width|information|/config", (tmp_path / "log").read_text())
        assert bool(reads) == woken


def test_nodes_that_the_device_cgroup_denies_are_hidden_and_no_problem(root, tmp_path):
    nodes = [root.add_amd(at, hive_id=7)[0] for at in ("63:00.0", "43:00.0", "03:00.0")]
    root.add_xgmi(nodes)
    for at in ("63", "03"):
        root.write(f"{PCI}/0000:{at}:00.0/xgmi_hive_info/xgmi_hive_id", 7)
    denied = [path for node in nodes[::2] for path in (root / f"{KFD}/{node}").rglob("*") if path.is_file()]
    machine = topo(root, wrapper=failing(tmp_path / "log", "read", "EPERM", *denied))
    assert pluck(machine["devices"], "pci_address", "status", "ordinal", "arch") == [
        ("0000:63:00.0", "hidden", None, "gfx90a"),
        ("0000:43:00.0", "usable", 0, "gfx90a"),
        ("0000:03:00.0", "hidden", None, "gfx90a"),
    ]
    assert links(machine, "kind", "bandwidth_mb_s") == {
        (0, 1): ("xgmi", 50000),
        (0, 2): ("xgmi", None),
        (1, 2): ("xgmi", 50000),
    }
    assert machine["problems"] == []


def test_permission_and_cgroup_refusals_of_a_node_are_told_apart(root, tmp_path):
    root.add_amd("03:00.0")
    root.add_amd("04:00.0")

    def statuses(error):
        refusal = failing(tmp_path / "log", "?access,faccessat,faccessat2", error, "/dev/dri/renderD130")
        return pluck(answer("list", None, wrapper=[*mounted(root, "sys", "dev"), *refusal])["devices"], "status")

    assert statuses("EPERM") == ["hidden", "usable"]
    assert statuses("EACCES") == ["unusable", "unusable"]


def test_a_kernel_without_openat2_gives_the_same_answer(root, tmp_path):
    root.with_mixed_devices()
    assert topo(root, wrapper=failing(tmp_path / "log", "openat2", "ENOSYS")) == topo(root)
    assert "INJECTED" in (tmp_path / "log").read_text()
