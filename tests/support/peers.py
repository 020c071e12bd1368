"""Finds the peer programs and the reference material. Anything missing is an error, never a skip."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

SHARED = Path(os.environ.get("REFERENCE_DATA") or Path(__file__).resolve().parents[3] / "shared")
MACHINES = SHARED / "machines"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
ROCM_LSTOPO = CACHE / "xpuscope-peers/hwloc-2.13-rocm/bin/lstopo-no-graphics"
DEBIAN_LSTOPO = Path("/usr/bin/lstopo-no-graphics")
# The x86 backend would ask this computer's own processor.
LSTOPO_WITH_RSMI = ["env", "HWLOC_COMPONENTS=-x86", str(ROCM_LSTOPO), "--disallowed", "--of", "xml", "-"]

if not MACHINES.is_dir():
    raise FileNotFoundError(f"the captures are not in {MACHINES}; see docs/testing.md")
if not (ROCM_LSTOPO.exists() and DEBIAN_LSTOPO.exists()):
    raise FileNotFoundError("hwloc is not installed; run scripts/setup --peers")


def expected(name: str) -> dict[str, object]:
    facts: dict[str, object] = json.loads((MACHINES / name / "expected.json").read_text())
    return facts


def unpack(name: str, folder: Path) -> Path:
    with tarfile.open(MACHINES / name / "root.tar.gz") as archive:
        archive.extractall(folder / name, filter="tar")
    return folder / name


def root_around_kfd(name: str, folder: Path) -> Path:
    """A root with a capture's real KFD files, and synthetic PCI, DRM and CPU files that agree with them."""
    nodes = unpack(name, folder) / "sys/class/kfd/kfd/topology/nodes"
    return make_root(folder / f"{name}-root", "--kfd", str(nodes))


def make_root(root: Path, *options: str) -> Path:
    subprocess.run([sys.executable, SHARED / "oracles/mkroot.py", root, *options], check=True)
    return root


def mounted(root: os.PathLike[str], *folders: str) -> list[str]:
    """A command prefix under which these folders of the root are the machine's own, with no network."""
    mounts = "".join(f'mount --bind "$0/{folder}" /{folder}; ' for folder in folders)
    # librocm_smi keeps locks in /dev/shm.
    return ["unshare", "-rmn", "sh", "-ec", f'mount -t tmpfs tmpfs /dev/shm; {mounts}exec "$@"', os.fspath(root)]
