//! Links the unwinder statically. Loading `libgcc_s.so` is 4% of the time that `topo` takes.

#![allow(clippy::disallowed_methods)]

fn main() {
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|env| env == "gnu") {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
