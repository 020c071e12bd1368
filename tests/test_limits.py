"""Small sources that ask for unbounded work get an answer under a 256 MB memory cap."""

import pytest

from support.command import MEMORY_CAP, answer, messages, run
from support.synthetic import KFD


def xml_of(functions, kind, cpuset="0x1"):
    objects = "".join(f'<object type="PCIDev" pci_busid="{n:04x}:00:00.0" pci_type="{kind}"/>' for n in functions)
    return f'<object type="Package" cpuset="{cpuset}">{objects}</object>'


def test_more_devices_than_the_limit(bare_root):
    for number in range(1100):
        bare_root.write(f"proc/driver/nvidia/gpus/{number:04x}:00:00.0/information", "Model: X\nDevice Minor: 0")
    machine = answer("list", bare_root, wrapper=MEMORY_CAP)
    assert len(machine["devices"]) == 1024
    assert "limit of 1024" in messages(machine)


def test_one_large_file_behind_many_links(bare_root):
    bare_root.write("large/properties", "simd_count 4\n" + "x" * 3_900_000)
    for node in range(1000):
        bare_root.link(f"{KFD}/{node}", "large")
    assert "reading stopped" in messages(answer("list", bare_root, wrapper=MEMORY_CAP))


def test_many_damaged_files_behind_many_links(bare_root):
    bare_root.write("node/properties", "simd_count 4")
    for link in range(2000):
        bare_root.write(f"node/io_links/{link}/properties", "junk")
    for node in range(100):
        bare_root.link(f"{KFD}/{node}", "node")
    assert len(answer("list", bare_root, wrapper=MEMORY_CAP)["problems"]) <= 1002


def test_mig_instances_behind_many_links(root):
    root.add_nvidia("01:00.0", minor=0)
    for number in range(1000):
        root.write(f"instances/ci{number}", "")
        root.link(f"proc/driver/nvidia/capabilities/gpu0/mig/gi{number}", "instances")
    assert len(answer("list", root, wrapper=MEMORY_CAP)["devices"]) == 32


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_xml_with_the_most_devices_and_the_largest_cpu_set(tmp_path, form):
    every_other_cpu = ",".join(["0x55555555"] * 512)
    parts = xml_of(range(1024), "0302 [10de:2330]", every_other_cpu) + xml_of(range(1024, 9000), "0200 [8086:1563]")
    (tmp_path / "a").write_text(f'<topology version="2.0"><object type="Machine">{parts}</object></topology>')
    count_lines = ["bash", "-o", "pipefail", "-c", '"$@" | wc -l', "bash"]
    assert int(run("topo", "--machine", tmp_path / "a", *form, wrapper=[*MEMORY_CAP, *count_lines]).stdout) > 2048


def test_a_matrix_with_too_many_rows(tmp_path):
    matrix = f'<distances2 name="XGMIBandwidth"><indexes>{"1 " * 2000}</indexes><u64values>{"1 " * 2000**2}</u64values>'
    (tmp_path / "a").write_text(f'<topology version="2.0"><object gp_index="1"/>{matrix}</distances2></topology>')
    assert "limit of 1024 rows" in messages(answer("topo", tmp_path / "a", wrapper=MEMORY_CAP))
