"""Which accelerators a Linux machine has, and how they are wired.

>>> import xpuscope
>>> machine = xpuscope.discover("demo")  # without a source, this machine
>>> machine.devices[0].arch, machine.link("amd:0", "amd:7").kind
('gfx942', 'xgmi')
"""

from xpuscope._errors import Error, SourceError, UsageError
from xpuscope._native import Machine, __version__, discover
from xpuscope._records import (
    AmdDetails,
    CpuLink,
    Device,
    Link,
    Nic,
    NicLink,
    NumaNode,
    NvidiaDetails,
    Partition,
    PcieHop,
    PcieRate,
    PciFunction,
    Problem,
    Socket,
    Source,
    Topology,
)

__all__ = [
    "AmdDetails",
    "CpuLink",
    "Device",
    "Error",
    "Link",
    "Machine",
    "Nic",
    "NicLink",
    "NumaNode",
    "NvidiaDetails",
    "Partition",
    "PciFunction",
    "PcieHop",
    "PcieRate",
    "Problem",
    "Socket",
    "Source",
    "SourceError",
    "Topology",
    "UsageError",
    "__version__",
    "discover",
]
