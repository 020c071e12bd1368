"""Agreement with the real hwloc, and with its real ROCm SMI backend."""

import os
import subprocess
import xml.etree.ElementTree as ET

import pytest

from support.command import REPOSITORY, links, pluck, topo
from support.peers import DEBIAN_LSTOPO, LSTOPO_WITH_RSMI, mounted, root_around_kfd, unpack


def output_of(command, **env):
    return subprocess.run(command, check=True, capture_output=True, env=os.environ | env).stdout


def infos(element):
    return {info.get("name"): info.get("value") for info in element.findall("info")}


@pytest.mark.parametrize(("name", "count"), [("kfd-8x-mi210-two-hives", 8), ("kfd-8x-mi300x-cpx", 63)])
def test_devices_and_xgmi_peers_agree_with_rocm_smi(name, count, tmp_path):
    root = root_around_kfd(name, tmp_path)
    xml = output_of([*mounted(root, "sys"), *LSTOPO_WITH_RSMI])
    # A device is matched by PCI address, and by position among the partitions at that address.
    theirs = {
        (function.get("pci_busid"), position): rsmi
        for function in ET.fromstring(xml).iter("object")
        for position, rsmi in enumerate(function.findall("object[@subtype='RSMI']"))
    }
    place_of = {rsmi.get("name"): place for place, rsmi in theirs.items()}
    machine = topo(None, wrapper=mounted(root, "sys"))
    ours = [(gpu["pci_address"], (gpu["partition"] or {"index": 0})["index"]) for gpu in machine["devices"]]
    assert (sorted(ours), len(ours)) == (sorted(theirs), count)

    joined = {
        frozenset((ours[a], ours[b])) for (a, b), kind in links(machine, "kind").items() if kind in ("xgmi", "internal")
    }
    assert joined == {
        frozenset((place, place_of[peer])) for place in theirs for peer in infos(theirs[place])["XGMIPeers"].split()
    }
    for place, gpu in zip(ours, machine["devices"], strict=True):
        stated, amd = infos(theirs[place]), gpu["amd"]
        assert theirs[place].get("name") == f"rsmi{gpu['smi_index']}"
        assert [int(stated[key], 16) for key in ("AMDUUID", "XGMIHiveID")] == [
            int(amd[key], 16) for key in ("unique_id", "hive_id")
        ]
        if place[1] == 0:
            sizes = [int(stated[f"RSMI{key}Size"]) * 1024 for key in ("VRAM", "VisibleVRAM", "GTT")]
            assert [stated["AMDSerial"], *sizes] == [
                gpu["serial"],
                amd["vram_bytes"],
                amd["visible_vram_bytes"],
                amd["gtt_bytes"],
            ]

    # Reading hwloc's own XML back gives the same locality and wiring, in rocm-smi's order.
    (tmp_path / "peer.xml").write_bytes(xml)
    imported = topo(tmp_path / "peer.xml")
    fields = "smi_index", "pci_address", "uuid", "numa_node", "cpus", "arch"
    assert pluck(imported["devices"], *fields) == sorted(pluck(machine["devices"], *fields))
    assert sorted(pluck(imported["links"], "kind")) == sorted(pluck(machine["links"], "kind"))
    rates = [
        [function["current"]["bandwidth_mb_s"] for function in source["pci"] if function["pci_id"]]
        for source in (imported, machine)
    ]
    assert rates[0] == rates[1]


@pytest.mark.parametrize(
    "name",
    [
        "sysfs-kunpeng920-arm",
        "sysfs-offline-cpu0-node0",
        "sysfs-opteron-sparse-numa",
        "sysfs-opteron-cgroup2",
        "sysfs-xeon-8x-nec-ve",
    ],
)
def test_sockets_cores_and_nodes_agree_with_hwloc(name, tmp_path):
    root = unpack(name, tmp_path)
    xml = output_of(
        [DEBIAN_LSTOPO, "--disallowed", "--of", "xml", "-"], HWLOC_FSROOT=str(root), HWLOC_COMPONENTS="linux,stop"
    )
    (tmp_path / "peer.xml").write_bytes(xml)
    ours, theirs = topo(root), topo(tmp_path / "peer.xml")
    cores = len(ET.fromstring(xml).findall(".//object[@type='Core']"))
    assert sum(len(socket["cores"]) for socket in ours["sockets"]) == cores
    for field in ("sockets", "online_cpus", "allowed_cpus", "hostname", "nics"):
        assert ours[field] == theirs[field] or (field == "hostname" and ours[field] is None), field
    assert set(pluck(ours["numa_nodes"], "id", "cpus", "memory_bytes")) <= set(
        pluck(theirs["numa_nodes"], "id", "cpus", "memory_bytes")
    )


def test_an_archive_from_hwloc_gather_topology_describes_this_machine(tmp_path):
    output_of(["hwloc-gather-topology", "--io", "--no-cpuid", tmp_path / "gathered"])
    gathered, live = topo(tmp_path / "gathered.tar.bz2"), topo(None, "--kernel-only")
    for field in ("hostname", "sockets", "online_cpus", "pci_function_count", "nics"):
        assert gathered[field] == live[field], field


def test_hwloc_accepts_our_synthetic_xml():
    shown = output_of([DEBIAN_LSTOPO, "-i", REPOSITORY / "tests/data/synthetic-hwloc.xml", "--disallowed", "-v"])
    assert all(name in shown for name in (b"rsmi1", b"XGMIBandwidth", b"NVLinkBandwidth"))


def test_xml_written_inside_a_job_is_not_taken_for_the_whole_machine(tmp_path):
    root = unpack("sysfs-opteron-cgroup2", tmp_path)
    xml = output_of([DEBIAN_LSTOPO, "--of", "xml", "-"], HWLOC_FSROOT=str(root), HWLOC_COMPONENTS="linux,stop")
    (tmp_path / "job.xml").write_bytes(xml)
    whole, job = topo(root), topo(tmp_path / "job.xml")
    assert (job["online_cpus"], job["allowed_cpus"]) == (None, whole["allowed_cpus"])
    assert pluck(job["numa_nodes"], "id", "cpus") == pluck(whole["numa_nodes"], "id", "cpus")[:6]
    assert job["sockets"][0] == whole["sockets"][0] | {"cores": None}
    assert "--disallowed" in job["problems"][0]["message"]
