//! Kernel files that hold one key and value on each line.

use super::formats::decimal;
use super::probe::{Probe, excerpt};

pub(super) struct Table<'a> {
    text: String,
    separator: char,
    path: String,
    probe: &'a Probe<'a>,
}

impl<'a> Table<'a> {
    pub fn new(text: String, separator: char, path: String, probe: &'a Probe<'a>) -> Self {
        Self { text, separator, path, probe }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(self.separator)).map(str::trim)
    }

    /// The value of a key that some kernels lack. One that does not parse is reported.
    pub fn parsed<T>(&self, key: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = self.get(key)?;
        let parsed = parse(value);
        if parsed.is_none() {
            self.report(&format!("has the bad value {} for {key}", excerpt(value)));
        }
        parsed
    }

    pub fn number<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.parsed(key, decimal)
    }

    /// Reports the first of these keys that is not there.
    pub fn require(&self, keys: &[&str]) {
        if let Some(key) = keys.iter().find(|key| self.get(key).is_none()) {
            self.report(&format!("is damaged or cut off: it has no {key} line"));
        }
    }

    fn report(&self, fault: &str) {
        self.probe.report(format!("{} {fault}", self.path), Some(self.path.clone()));
    }
}
