//! Small pieces of text: styles, safe names and units.

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();

/// Stands for a fact that is not known.
pub const UNKNOWN: &str = "?";

pub fn styled(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// Whether a terminal would act on this character: a control code, or a change of text direction.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from a machine or a user, with such characters spelled out.
pub fn plain(text: &str) -> String {
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

pub fn or_unknown(fact: Option<impl ToString>) -> String {
    fact.map_or_else(|| UNKNOWN.to_owned(), |fact| fact.to_string())
}

/// Cuts text to a number of columns.
pub fn shortened(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Breaks text at blanks, indenting every line but the first.
pub fn wrapped(text: &str, columns: usize) -> String {
    let mut lines = vec![String::new()];
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.is_empty() => line.push_str(word),
            Some(line) if line.width() + 1 + word.width() <= columns => line.extend([" ", word]),
            _ => lines.push(format!("  {word}")),
        }
    }
    lines.join("\n")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// About three significant digits, in binary units.
pub fn size(bytes: u64) -> String {
    let (unit, shift) = if bytes < 1 << 30 { ("MiB", 20) } else { ("GiB", 30) };
    format!("{} {unit}", rounded(bytes as f64 / f64::from(1u32 << shift)))
}

pub fn bandwidth(mb_s: u64) -> String {
    format!("{} GB/s", gigabytes(mb_s))
}

pub fn gigabytes(megabytes: u64) -> String {
    rounded(megabytes as f64 / 1000.0)
}

fn rounded(number: f64) -> String {
    let decimals = usize::from(number < 100.0);
    format!("{number:.decimals$}").trim_end_matches(".0").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_direction_characters_are_spelled_out() {
        assert_eq!(plain("a\x1b[2J\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\n\u{9b}\u{202e}é");
    }

    #[test]
    fn sizes_keep_three_digits() {
        assert_eq!(
            [512 << 20, 81_559 << 20, 206_141_652_992, 20 << 30].map(size),
            ["512 MiB", "79.6 GiB", "192 GiB", "20 GiB"]
        );
    }

    #[test]
    fn wide_characters_count_double() {
        assert_eq!(shortened("昇腾加速器", 6), "昇腾…");
    }
}
