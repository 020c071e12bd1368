//! An open folder of the examined machine, whatever holds its files.

use std::os::fd::{AsFd, OwnedFd};

use rustix::io::Errno;

use super::disk::{At, Disk};
use super::resolve;
use super::tree::Tree;

/// Names passed to its methods may have several parts; the empty name is the folder itself.
pub(crate) struct Dir<'host> {
    /// The path by which it was reached, which is the one that messages name.
    path: String,
    handle: Handle<'host>,
}

enum Handle<'host> {
    /// Without a descriptor of its own, the root.
    Disk(&'host Disk, Option<OwnedFd>),
    /// With the folder's link-free path.
    Tree(&'host Tree, String),
}

impl<'host> Dir<'host> {
    pub(super) fn root_of_disk(disk: &'host Disk) -> Self {
        Self { path: String::new(), handle: Handle::Disk(disk, None) }
    }

    pub(super) fn root_of_tree(tree: &'host Tree) -> Self {
        Self { path: String::new(), handle: Handle::Tree(tree, String::new()) }
    }

    /// The absolute path of `name` on the examined machine.
    pub fn path_of(&self, name: &str) -> String {
        format!("/{}", resolve::join(&self.path, name))
    }

    pub fn open(&self, name: &str) -> Result<Self, Errno> {
        let handle = match &self.handle {
            Handle::Disk(disk, fd) => Handle::Disk(disk, Some(disk.open_dir(self.at(disk, fd), name)?)),
            Handle::Tree(tree, at) => Handle::Tree(tree, tree.open_dir(at, name)?),
        };
        Ok(Self { path: resolve::join(&self.path, name), handle })
    }

    pub fn exists(&self, name: &str) -> Result<(), Errno> {
        match &self.handle {
            Handle::Disk(disk, fd) => disk.exists(self.at(disk, fd), name),
            Handle::Tree(tree, at) => tree.resolve(at, name).map(drop),
        }
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, Errno> {
        match &self.handle {
            Handle::Disk(disk, fd) => disk.read(self.at(disk, fd), name),
            Handle::Tree(tree, at) => tree.read(at, name),
        }
    }

    /// The names in a folder, sorted.
    pub fn list(&self, name: &str) -> Result<Vec<String>, Errno> {
        match &self.handle {
            Handle::Disk(disk, fd) => disk.list(self.at(disk, fd), name),
            Handle::Tree(tree, at) => tree.list(at, name),
        }
    }

    /// The target of a link, which need not exist. Anything else gives `INVAL`.
    pub fn link(&self, name: &str) -> Result<String, Errno> {
        match &self.handle {
            Handle::Disk(disk, fd) => disk.link(self.at(disk, fd), name),
            Handle::Tree(tree, at) => tree.link(at, name),
        }
    }

    fn at<'a>(&'a self, disk: &'a Disk, fd: &'a Option<OwnedFd>) -> At<'a> {
        At { fd: fd.as_ref().map_or(disk.root(), AsFd::as_fd), path: &self.path }
    }
}
