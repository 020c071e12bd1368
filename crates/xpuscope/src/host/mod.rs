//! The one door to the examined machine: its files, environment, device nodes and vendor libraries.
//!
//! Nothing here interprets what it reads.

#![allow(clippy::disallowed_methods)]

mod archive;
mod dir;
mod disk;
mod environment;
mod examples;
pub(crate) mod limits;
pub(crate) mod nvml;
mod options;
mod resolve;
mod source;
mod tree;

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use rustix::fs::Access;
pub(crate) use rustix::io::Errno;

pub(crate) use self::dir::Dir;
use self::disk::Disk;
pub(crate) use self::environment::Environment;
pub use self::options::Options;
use self::source::Content;
pub use self::source::{Source, SourceKind};
use self::tree::Tree;
use crate::Error;

/// A root holds at least one of these.
const KERNEL_FOLDERS: [&str; 3] = ["sys", "proc", "dev"];

/// Copying sysfs pads each file with NULs to the 4096 bytes that it claims to hold.
pub(crate) fn without_padding(mut bytes: &[u8]) -> &[u8] {
    while let [rest @ .., 0] = bytes {
        bytes = rest;
    }
    bytes
}

pub(crate) struct Host {
    source: Source,
    files: Files,
    environment: Environment,
    /// Answers that the source carries in place of a library.
    stored_nvml: Option<nvml::Answers>,
    library_timeout: Duration,
    has_device_nodes: OnceLock<bool>,
    options: Options,
}

enum Files {
    Disk(Disk),
    Tree(Tree),
}

/// A host, and for hwloc XML the document that stands in for its files.
pub(crate) struct Opened {
    pub host: Host,
    pub xml: Option<String>,
}

impl Host {
    pub fn open(options: Options) -> Result<Opened, Error> {
        let library_timeout = match options.library_timeout {
            Some(timeout) => timeout,
            None => environment::default_library_timeout()?,
        };
        let path = options.source.clone().or_else(environment::default_source);
        let name = path.as_ref().map(|path| path.display().to_string());
        let named_by = if options.source.is_none() && path.is_some() { " (XPUSCOPE_MACHINE names it)" } else { "" };
        let fail = |reason: String| Error::source(name.as_deref().unwrap_or("this machine"), reason + named_by);

        let (mut xml, mut stored_nvml) = (None, None);
        let (kind, files) = match path.as_deref() {
            None => (SourceKind::Live, Files::Disk(Disk::live().map_err(|errno| fail(errno.to_string()))?)),
            Some(path) => match examples::named(path) {
                Some(example) => {
                    let example = example.map_err(fail)?;
                    stored_nvml = example.nvml;
                    (SourceKind::Example, Files::Tree(example.tree))
                }
                None => match source::open(path).map_err(fail)? {
                    Content::Folder(disk) => (SourceKind::Folder, Files::Disk(disk)),
                    Content::Archive(tree) => (SourceKind::Archive, Files::Tree(tree)),
                    Content::Xml(text) => {
                        xml = Some(text);
                        (SourceKind::Hwloc, Files::Tree(Tree::default()))
                    }
                },
            },
        };
        let host = Self {
            source: Source { kind, name: name.clone() },
            files,
            environment: Environment::of_caller().overridden(&options.env),
            stored_nvml,
            library_timeout,
            has_device_nodes: OnceLock::new(),
            options,
        };
        if matches!(kind, SourceKind::Folder | SourceKind::Archive) && !host.has_kernel_files() {
            return Err(fail(source::not_a_machine("it has nothing under sys/, proc/ or dev/")));
        }
        Ok(Opened { host, xml })
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn is_live(&self) -> bool {
        self.source.kind == SourceKind::Live
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Whether the user allows reads that resume a suspended device.
    pub fn may_wake(&self) -> bool {
        self.options.wake
    }

    pub fn root(&self) -> Dir<'_> {
        match &self.files {
            Files::Disk(disk) => Dir::root_of_disk(disk),
            Files::Tree(tree) => Dir::root_of_tree(tree),
        }
    }

    /// Whether a process could open this device node, or `None` if the source has no `/dev`.
    ///
    /// `access` runs the same permission and device-cgroup checks as `open`, but wakes no GPU and
    /// starts no driver session. The modes of a copied node say nothing, so there it need only exist.
    pub fn node_access(&self, path: &str) -> Option<Result<(), Errno>> {
        if self.is_live() {
            return Some(rustix::fs::access(path, Access::READ_OK | Access::WRITE_OK));
        }
        let root = self.root();
        // hwloc-gather-topology saves a cpuset file system that is mounted there, and nothing else.
        let has_nodes = self.has_device_nodes.get_or_init(|| root.list("dev").is_ok_and(|names| names != ["cpuset"]));
        has_nodes.then(|| root.exists(path.trim_start_matches('/')))
    }

    /// The first of these files that the examined machine has, or failing that, this computer.
    ///
    /// Only for reference data that does not describe a machine.
    pub fn reference_file(&self, paths: &[&str]) -> Option<Vec<u8>> {
        let first_in = |root: Dir| paths.iter().find_map(|path| root.read(path).ok());
        first_in(self.root()).or_else(|| first_in(Dir::root_of_disk(&Disk::live().ok()?)))
    }

    /// Whether [`Host::nvml`] would open a library, and so wake every NVIDIA GPU.
    pub fn opens_nvml(&self) -> bool {
        !self.options.kernel_only && (self.is_live() || self.options.nvml.is_some())
    }

    /// Whether the user has steered the choice of libraries, perhaps to one for remote or virtual GPUs.
    pub fn has_chosen_libraries(&self) -> bool {
        self.options.nvml.is_some() || (self.is_live() && environment::steers_the_loader())
    }

    /// What NVML says, or `None` where it is not to be asked.
    pub fn nvml(&self, detail: nvml::Detail) -> Option<nvml::Answers> {
        if self.opens_nvml() {
            let library: Option<&Path> = self.options.nvml.as_deref();
            return Some(nvml::ask(library, detail, self.library_timeout));
        }
        self.stored_nvml.clone().filter(|_| !self.options.kernel_only)
    }

    fn has_kernel_files(&self) -> bool {
        KERNEL_FOLDERS.iter().any(|name| self.root().list(name).is_ok_and(|names| !names.is_empty()))
    }
}
