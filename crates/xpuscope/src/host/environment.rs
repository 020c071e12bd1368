//! The variables that bear on an answer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::Error;

/// Only these are ever taken from the process.
const MASK_VARIABLES: &[&str] =
    &["CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"];

const DEFAULT_LIBRARY_TIMEOUT: Duration = Duration::from_secs(10);

/// The environment of the process that the answer is about.
#[derive(Clone, Debug, Default)]
pub(crate) struct Environment(BTreeMap<String, String>);

impl Environment {
    pub(super) fn of_caller() -> Self {
        Self(MASK_VARIABLES.iter().filter_map(|&name| Some((name.to_owned(), variable(name)?))).collect())
    }

    pub(super) fn overridden(mut self, overrides: &BTreeMap<String, Option<String>>) -> Self {
        for (name, value) in overrides {
            match value {
                Some(value) => self.0.insert(name.clone(), value.clone()),
                None => self.0.remove(name),
            };
        }
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

pub(super) fn default_source() -> Option<PathBuf> {
    std::env::var_os("XPUSCOPE_MACHINE").filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(super) fn steers_the_loader() -> bool {
    ["LD_LIBRARY_PATH", "LD_PRELOAD"].into_iter().any(|name| variable(name).is_some())
}

pub(super) fn default_library_timeout() -> Result<Duration, Error> {
    let Some(text) = variable("XPUSCOPE_LIBRARY_TIMEOUT").filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_LIBRARY_TIMEOUT);
    };
    let seconds = text.trim().parse().ok().filter(|&seconds| seconds > 0.0);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
        Error::Usage(format!("XPUSCOPE_LIBRARY_TIMEOUT is {text:?}; set it to a positive number of seconds"))
    })
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}
