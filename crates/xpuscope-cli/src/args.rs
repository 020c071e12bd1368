//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use xpuscope::Options;

const EXAMPLES: &str = "\
Examples:
  xpuscope                        the devices of this machine
  xpuscope topo --machine demo    the wiring of a built-in example";

const LIST_EXAMPLES: &str = "\
Examples:
  xpuscope list
  xpuscope list --machine demo:h100 --env CUDA_VISIBLE_DEVICES=2,3
  xpuscope list --machine demo --json";

const TOPO_EXAMPLES: &str = "\
Examples:
  xpuscope topo
  xpuscope topo --machine demo
  xpuscope topo --machine demo:h100 --json";

/// Which accelerators a Linux machine has, and how they are wired.
#[derive(Parser)]
#[command(name = "xpuscope", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Print the answer as JSON
    #[arg(long, global = true)]
    pub json: bool,

    #[command(flatten)]
    pub examine: Examine,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the devices (the default command)
    #[command(after_help = LIST_EXAMPLES)]
    List,

    /// Show sockets, NUMA nodes, switches, devices and NICs, and the links between them
    #[command(after_help = TOPO_EXAMPLES)]
    Topo {
        /// How to draw it
        #[arg(long, value_enum, default_value_t = TopoFormat::Text)]
        format: TopoFormat,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TopoFormat {
    Text,
}

#[derive(Args)]
#[command(next_help_heading = "What to examine")]
pub struct Examine {
    /// A root folder, a tar archive of one, hwloc XML, or an example (demo, demo:h100) in place
    /// of this machine [env: XPUSCOPE_MACHINE]
    #[arg(long, global = true, value_name = "SOURCE")]
    machine: Option<PathBuf>,

    /// Answer as if this variable were set
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = assignment)]
    env: Vec<(String, String)>,

    /// Answer as if this variable were not set
    #[arg(long, global = true, value_name = "NAME")]
    unset: Vec<String>,

    /// Open no vendor library
    #[arg(long, global = true)]
    kernel_only: bool,

    /// Open this NVML library, also with --machine
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "kernel_only")]
    nvml: Option<PathBuf>,

    /// Allow the reads that wake a suspended GPU
    #[arg(long, global = true)]
    wake: bool,
}

impl Examine {
    pub fn options(&self) -> Options {
        let options = Options::new().kernel_only(self.kernel_only).wake(self.wake);
        let options = self.machine.iter().fold(options, Options::source);
        let options = self.nvml.iter().fold(options, Options::nvml);
        let options = self.unset.iter().fold(options, Options::unset);
        self.env.iter().fold(options, |options, (name, value)| options.env(name, value))
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected NAME=VALUE, such as CUDA_VISIBLE_DEVICES=0,1"),
    }
}
