"""The stand-in library replays what nvidia-smi printed on real machines."""

import re
import xml.etree.ElementTree as ET

import pytest

from support.command import REPOSITORY, devices, pluck
from support.peers import MACHINES, expected


@pytest.mark.parametrize("name", ["cloud-gcp-8x-h200", "cloud-vultr-a16-vgpu"])
def test_whole_gpus(name, bare_root, stand_in):
    log = ET.parse(MACHINES / name / "nvidia-smi-q-x.xml")
    stand_in.set(DriverVersion=log.findtext("driver_version"))
    for gpu in log.findall("gpu"):
        memory = [
            int(gpu.findtext(f"fb_memory_usage/{part}").split()[0]) << 20 for part in ("total", "used", "reserved")
        ]
        stand_in.add_gpu(
            gpu.findtext("pci/pci_bus_id"),
            gpu.findtext("pci/pci_device_id"),
            Name=gpu.findtext("product_name"),
            UUID=gpu.findtext("uuid"),
            MinorNumber=gpu.findtext("minor_number"),
            Memory=" ".join(map(str, memory)),
        )
    facts, ours = expected(name), devices(bare_root, *stand_in.flags)
    wanted = pluck(facts["devices"], "index", "pci_address", "model", "uuid", "vram_bytes")
    assert pluck(ours, "smi_index", "pci_address", "name", "uuid", "memory_bytes") == wanted
    assert pluck(ours, "device_node") == [f"/dev/nvidia{gpu['minor']}" for gpu in facts["devices"]]
    assert set(pluck(ours, "driver_version")) == {facts["driver_version"]}


def test_mig_profiles(bare_root, stand_in):
    stand_in.add_gpu("83:00.0", "233510de", Name="NVIDIA H200")
    listing = (MACHINES / "nvidia-smi-h200-mig/list.txt").read_text()
    for profile, slot, uuid in re.findall(r"MIG (\S+) +Device +(\d+): \(UUID: (\S+)\)", listing):
        stand_in.add_mig(0, int(slot), profile, uuid, 1 << 30)
    ours = [
        {"profile": gpu["partition"]["profile"], "uuid": gpu["uuid"]} for gpu in devices(bare_root, *stand_in.flags)
    ]
    assert ours == expected("nvidia-smi-h200-mig")["devices"][0]["mig_devices"]


def test_a_real_library_exports_every_function_that_we_call():
    called = set(re.findall(r'"(nvml[A-Z]\w+)"', (REPOSITORY / "crates/xpuscope/src/host/nvml/ffi.rs").read_text()))
    exported = set(re.findall(r"nvml\w+", (MACHINES / "nvidia-smi-h200-mig/nvml-exported-symbols.txt").read_text()))
    assert len(called) > 25
    assert called <= exported
