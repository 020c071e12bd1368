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
    examine: Examine,

    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the devices (the default command)
    #[command(after_help = LIST_EXAMPLES)]
    List {
        #[command(flatten)]
        overrides: Overrides,
    },

    /// Show sockets, NUMA nodes, switches, devices and NICs, and the links between them
    #[command(after_help = TOPO_EXAMPLES)]
    Topo {
        /// How to draw it
        #[arg(long, value_enum, default_value_t = TopoFormat::Text)]
        format: TopoFormat,

        #[command(flatten)]
        overrides: Overrides,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TopoFormat {
    Text,
}

#[derive(Args)]
#[command(next_help_heading = "What to examine")]
struct Examine {
    /// A root folder, a tar archive of one, hwloc XML, or an example (demo, demo:h100) in place
    /// of this machine [env: XPUSCOPE_MACHINE]
    #[arg(long, global = true, value_name = "SOURCE")]
    machine: Option<PathBuf>,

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

// These are declared at each level, because of a global list clap keeps only the last level's values.
#[derive(Args)]
#[command(next_help_heading = "Environment")]
pub struct Overrides {
    /// Answer as if this variable were set
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    env: Vec<(String, String)>,

    /// Answer as if this variable were not set
    #[arg(long, value_name = "NAME")]
    unset: Vec<String>,
}

impl Cli {
    pub fn options(&self) -> Options {
        let Examine { machine, kernel_only, nvml, wake } = &self.examine;
        let options = Options::new().kernel_only(*kernel_only).wake(*wake);
        let options = machine.iter().fold(options, Options::source);
        let options = nvml.iter().fold(options, Options::nvml);
        let of_command =
            self.command.iter().map(|(Command::List { overrides } | Command::Topo { overrides, .. })| overrides);
        [&self.overrides].into_iter().chain(of_command).fold(options, |options, Overrides { env, unset }| {
            let options = unset.iter().fold(options, Options::unset);
            env.iter().fold(options, |options, (name, value)| options.env(name, value))
        })
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected NAME=VALUE, such as CUDA_VISIBLE_DEVICES=0,1"),
    }
}
