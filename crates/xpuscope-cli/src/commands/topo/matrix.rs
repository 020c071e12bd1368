//! The matrices of links, in the terms of `nvidia-smi topo -m`. A divided GPU is one row.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use xpuscope::{CpuLink, Link, LinkKind, Machine, Topology};

use crate::render::devices::{Gpu, id_list};
use crate::render::table::{self, Cell, Column};
use crate::render::text::{DIM, GOOD, UNKNOWN, bandwidth, counted, gigabytes, or_unknown, wrapped};

const MOST_ROWS: usize = 128;

pub fn sections(machine: &Machine, gpus: &[Gpu], screen: usize) -> Vec<Vec<String>> {
    if gpus.len() > MOST_ROWS {
        return vec![vec![format!("No matrix is drawn for more than {MOST_ROWS} GPUs; --json has every link.")]];
    }
    let matrix = Matrix { machine, gpus, screen };
    let mut sections = vec![matrix.kinds()];
    let fabric: Vec<_> = matrix.links().filter(|link| link.kind.is_fabric()).collect();
    // The legend can give a figure that all links of a kind share. Others need a matrix.
    let varies = |figure: fn(&Link) -> Option<u64>| {
        let figures: BTreeSet<_> = fabric.iter().map(|link| (word(link.kind, link.link_count), figure(link))).collect();
        figures.len() > figures.iter().map(|(word, _)| word).collect::<BTreeSet<_>>().len()
    };
    if varies(|link| link.bandwidth_mb_s) {
        sections.push(matrix.figures("GB/s", |link| link.bandwidth_mb_s.map(gigabytes)));
    }
    if varies(|link| link.hops.map(u64::from)) {
        sections.push(matrix.figures("Hops", |link| link.hops.map(|hops| hops.to_string())));
    }
    let (nics, nic_kinds) = matrix.nics();
    sections.extend([nics, matrix.legend(nic_kinds), notes(machine, screen)]);
    sections
}

struct Matrix<'a> {
    machine: &'a Machine,
    gpus: &'a [Gpu<'a>],
    screen: usize,
}

impl Matrix<'_> {
    /// Parts share their GPU's wiring, so any pair of them that shows the fabric will do.
    fn link(&self, a: &Gpu, b: &Gpu) -> Option<&Link> {
        let links = || a.devices.iter().zip(b.devices).filter_map(|(a, b)| self.machine.link(a.id, b.id));
        links().find(|link| link.kind.is_fabric()).or_else(|| links().next())
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        self.gpus.iter().flat_map(|a| self.gpus.iter().filter_map(|b| self.link(a, b)))
    }

    fn labels(&self, corner: &str) -> Column {
        Column::new(corner, self.gpus.iter().map(|gpu| Cell::new(gpu.label())))
    }

    fn gpu_columns(&self, cell: impl Fn(&Link) -> Cell) -> Vec<Column> {
        let one_vendor = self.gpus.windows(2).all(|pair| matches!(pair, [a, b] if a.first.vendor == b.first.vendor));
        let column = |to: &Gpu| {
            let heading = if one_vendor { to.numbers().to_string() } else { to.label() };
            Column::new(
                heading,
                self.gpus.iter().map(|from| self.link(from, to).map_or(Cell::new("X").styled(DIM), &cell)),
            )
        };
        self.gpus.iter().map(column).collect()
    }

    fn kinds(&self) -> Vec<String> {
        let cell = |link: &Link| Cell::new(word(link.kind, link.link_count));
        let mut columns =
            self.gpu_columns(|link| if link.kind.is_fabric() { cell(link).styled(GOOD) } else { cell(link) });
        columns.push(Column::new("NUMA", self.gpus.iter().map(|gpu| Cell::new(or_unknown(gpu.first.numa_node)))));
        // The tree gives each node's CPUs, so this column can go where it would not fit.
        let labels = self.labels("");
        let cpus =
            Column::new("CPU affinity", self.gpus.iter().map(|gpu| Cell::new(or_unknown(gpu.first.cpus.as_ref()))));
        let fits = labels.width() + table::width(&columns, 1) + cpus.width() + 2 <= self.screen;
        if fits && self.gpus.iter().any(|gpu| gpu.first.cpus.is_some()) {
            columns.push(cpus);
        }
        table::lines_in_blocks(&labels, columns, self.screen)
    }

    fn figures(&self, corner: &str, figure: fn(&Link) -> Option<String>) -> Vec<String> {
        let columns = self.gpu_columns(|link| {
            Cell::new(if link.kind.is_fabric() { or_unknown(figure(link)) } else { "-".to_owned() })
        });
        table::lines_in_blocks(&self.labels(corner), columns, self.screen)
    }

    /// Like `nvidia-smi`, shows only RDMA adapters where there are any. Also gives the kinds shown.
    fn nics(&self) -> (Vec<String>, BTreeSet<LinkKind>) {
        let Topology { nics, nic_links, .. } = self.machine.topology();
        let kinds: HashMap<_, _> = nic_links.iter().map(|link| ((link.device, link.nic.as_str()), link.kind)).collect();
        let has_rdma = nics.iter().any(|nic| !nic.rdma_names.is_empty());
        let mut shown = BTreeSet::new();
        let mut columns = Vec::new();
        for nic in nics.iter().filter(|nic| !has_rdma || !nic.rdma_names.is_empty()) {
            let column: Vec<_> = self
                .gpus
                .iter()
                .map(|gpu| *kinds.get(&(gpu.first.id, nic.id.as_str())).unwrap_or(&LinkKind::Unknown))
                .collect();
            shown.extend(&column);
            let cell = |kind| {
                if matches!(kind, LinkKind::Pix | LinkKind::Pxb) {
                    Cell::new(word(kind, None)).styled(GOOD)
                } else {
                    Cell::new(word(kind, None))
                }
            };
            let name = nic.rdma_names.first().or(nic.interfaces.first()).unwrap_or(&nic.id);
            columns.push(Column::new(name, column.into_iter().map(cell)));
        }
        (
            if columns.is_empty() {
                Vec::new()
            } else {
                table::lines_in_blocks(&self.labels(""), columns, self.screen)
            },
            shown,
        )
    }

    /// Explains the words that appear, and no others.
    fn legend(&self, nic_kinds: BTreeSet<LinkKind>) -> Vec<String> {
        let mut entries: BTreeMap<_, Vec<&Link>> =
            nic_kinds.into_iter().map(|kind| ((kind, word(kind, None)), Vec::new())).collect();
        for link in self.links() {
            entries.entry((link.kind, word(link.kind, link.link_count))).or_default().push(link);
        }
        let line = |((kind, word), links): ((LinkKind, String), Vec<&Link>)| {
            let figures = if kind.is_fabric() { shared_figures(&links) } else { String::new() };
            format!("{word:<5} {}{figures}", meaning(kind))
        };
        entries.into_iter().map(line).collect()
    }
}

fn word(kind: LinkKind, link_count: Option<u32>) -> String {
    match (kind, link_count) {
        (LinkKind::Nvlink, Some(count)) => format!("NV{count}"),
        (LinkKind::Nvlink, None) => "NVL".to_owned(),
        (LinkKind::Unknown, _) => UNKNOWN.to_owned(),
        _ => kind.to_string().to_uppercase(),
    }
}

fn meaning(kind: LinkKind) -> &'static str {
    match kind {
        LinkKind::Internal => "inside one package",
        LinkKind::Xgmi => "Infinity Fabric",
        LinkKind::Nvlink => "NVLink",
        LinkKind::C2c => "NVLink-C2C",
        LinkKind::Pix => "PCIe through at most one switch",
        LinkKind::Pxb => "PCIe through several switches",
        LinkKind::Phb => "PCIe through a host bridge",
        LinkKind::Node => "PCIe between host bridges of one NUMA node",
        LinkKind::Sys => "PCIe and the interconnect between NUMA nodes",
        _ => "the source does not say",
    }
}

fn shared_figures(links: &[&Link]) -> String {
    let Some(first) = links.first() else { return String::new() };
    let speed = first.bandwidth_mb_s.map_or("bandwidth not stated".to_owned(), |mb_s| bandwidth(mb_s) + " each way");
    let speed = links.iter().all(|link| link.bandwidth_mb_s == first.bandwidth_mb_s).then_some(speed);
    let hops = first
        .hops
        .filter(|_| links.iter().all(|link| link.hops == first.hops))
        .map(|hops| counted(hops as usize, "hop"));
    [speed, hops].into_iter().flatten().map(|figure| format!(", {figure}")).collect()
}

fn notes(machine: &Machine, screen: usize) -> Vec<String> {
    let mut to_cpu = BTreeMap::<_, Vec<_>>::new();
    for CpuLink { device, kind, bandwidth_mb_s, .. } in &machine.topology().cpu_links {
        to_cpu.entry((kind, bandwidth_mb_s)).or_default().push(*device);
    }
    let mut notes = Vec::new();
    for ((&kind, mb_s), ids) in to_cpu {
        let speed = mb_s.map(|mb_s| format!(", {} each way", bandwidth(mb_s))).unwrap_or_default();
        notes.push(format!("{}: {} to the CPU{speed}", id_list(&ids), meaning(kind)));
    }
    let unseen: BTreeSet<_> =
        machine.links().iter().filter(|link| !link.fabric_known).flat_map(|link| [link.a, link.b]).collect();
    if !unseen.is_empty() {
        let ids: Vec<_> = unseen.into_iter().collect();
        notes.push(format!(
            "{}: their NVLink or XGMI links could not be examined, so the real paths may be better than those shown",
            id_list(&ids)
        ));
    }
    notes.iter().map(|note| wrapped(note, screen)).collect()
}
