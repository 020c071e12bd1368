//! How devices and machines are named in text.

use xpuscope::{Device, DeviceId, IdSet, Machine, SourceKind};

use super::text::{BOLD, WARNING, counted, plain, styled, wrapped};

/// A physical GPU: one device, or all the parts of one.
#[derive(Clone, Copy)]
pub struct Gpu<'a> {
    pub first: &'a Device,
    pub devices: &'a [Device],
}

impl Gpu<'_> {
    pub fn all(devices: &[Device]) -> Vec<Gpu<'_>> {
        devices
            .chunk_by(Device::shares_gpu_with)
            .filter_map(|devices| Some(Gpu { first: devices.first()?, devices }))
            .collect()
    }

    /// `3`, or `8-15` for one in parts.
    pub fn numbers(&self) -> IdSet {
        self.devices.iter().map(|device| device.id.index).collect()
    }

    /// `amd:3`, or `amd:8-15`.
    pub fn label(&self) -> String {
        format!("{}:{}", self.first.vendor, self.numbers())
    }
}

/// `nvidia:0-3,6, amd:1`.
pub fn id_list(ids: &[DeviceId]) -> String {
    let of_vendor = |ids: &[DeviceId]| {
        Some(format!("{}:{}", ids.first()?.vendor, ids.iter().map(|id| id.index).collect::<IdSet>()))
    };
    ids.chunk_by(|a, b| a.vendor == b.vendor).filter_map(of_vendor).collect::<Vec<_>>().join(", ")
}

/// The name without the brand, which the id already gives.
pub fn short_name(device: &Device) -> &str {
    let name = &device.name;
    ["AMD ", "NVIDIA "].iter().find_map(|brand| name.strip_prefix(brand)).filter(|&rest| rest != "GPU").unwrap_or(name)
}

/// Names the machine, counts its devices, and says if it is not the live one.
pub fn headline(machine: &Machine) -> Vec<String> {
    let (devices, gpus) = (machine.devices().len(), Gpu::all(machine.devices()).len());
    let count = match devices {
        0 => "no accelerators found".to_owned(),
        _ if devices == gpus => counted(devices, "device"),
        _ => format!("{} on {}", counted(devices, "device"), counted(gpus, "GPU")),
    };
    let summary = format!("{}: {count}", machine.hostname().unwrap_or("Unnamed machine"));
    let source = machine.source();
    let origin = source.name.as_ref().map(|name| match source.kind {
        SourceKind::Example => format!("Not this machine: the synthetic example {name}"),
        _ => format!("Not this machine: {name}"),
    });
    [styled(BOLD, &plain(&summary))].into_iter().chain(origin.map(|origin| styled(WARNING, &plain(&origin)))).collect()
}

/// What was looked for, for a machine on which nothing was found.
pub fn nothing_found(machine: &Machine, screen: usize) -> Vec<String> {
    let looked = match machine.source().kind {
        SourceKind::Hwloc => "Looked for AMD and NVIDIA GPUs among the file's PCI and OS devices.",

        _ => "Looked for AMD and NVIDIA GPUs in /sys/bus/pci, /sys/class/kfd, /proc/driver/nvidia and /dev.",
    };
    vec![wrapped(looked, screen), "To see an example, run: xpuscope --machine demo".to_owned()]
}
