//! Data goes to stdout and remarks to stderr, with colour only on a terminal.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use xpuscope::Problem;

use super::text::{WARNING, is_unsafe, plain, styled};

const PROBLEMS_SHOWN: usize = 10;

/// The terminal's width, or 80 for a file or pipe.
pub fn screen_width() -> usize {
    terminal_size::terminal_size_of(io::stdout()).map_or(80, |(width, _)| usize::from(width.0).max(40))
}

pub fn print_text(lines: &[String], problems: &[&Problem]) -> io::Result<()> {
    anstream::stdout().write_all((lines.join("\n") + "\n").as_bytes())?;
    let left_out = problems.len().saturating_sub(PROBLEMS_SHOWN);
    let more = (left_out > 0).then(|| format!("{left_out} more; --json lists them all"));
    for message in problems.iter().take(PROBLEMS_SHOWN).map(|problem| plain(&problem.message)).chain(more) {
        writeln!(anstream::stderr(), "{} {message}", styled(WARNING, "problem:"))?;
    }
    Ok(())
}

pub fn print_json(document: &impl Serialize) -> io::Result<()> {
    let mut out = EscapeUnsafe(BufWriter::with_capacity(64 << 10, io::stdout().lock()));
    serde_json::to_writer_pretty(&mut out, document)?;
    out.write_all(b"\n")?;
    out.flush()
}

/// JSON need escape only the first 32 characters, and a terminal acts on some later ones too.
/// `serde_json` writes whole characters, and any such ones are inside a string.
struct EscapeUnsafe<W>(W);

impl<W: Write> Write for EscapeUnsafe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write_all(bytes);
        }
        for c in String::from_utf8_lossy(bytes).chars() {
            if is_unsafe(c) { write!(self.0, "\\u{:04x}", u32::from(c)) } else { write!(self.0, "{c}") }?;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
