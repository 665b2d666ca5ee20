//! Links the `planc` binary so that it starts quickly on Linux, because loading it is most of what a small command costs.
//!
//! Cargo has no per-package setting for either measure: `+crt-static` in `RUSTFLAGS` would also reach procedural macros,
//! which cannot be linked statically.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The functions that run in a typical command, as `tests/benchmarks/startup_order.py` found them.
const STARTUP_ORDER: &str = "src/bin/planc/startup-order.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={STARTUP_ORDER}");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let is_native_glibc = setting("TARGET") == setting("HOST") && setting("TARGET").ends_with("-linux-gnu");
    // Whoever chooses a linker or passes flags, as distributions do, gets the link that they asked for.
    let is_customized = !setting("RUSTC_LINKER").is_empty() || !setting("CARGO_ENCODED_RUSTFLAGS").is_empty();
    if !is_native_glibc || is_customized {
        return Ok(());
    }
    let out = PathBuf::from(setting("OUT_DIR"));
    if setting("PROFILE") == "release" {
        group_startup_functions(&out)?;
    }
    // Temporal's client resolves host names with glibc, which needs the dynamic loader for that.
    if setting("CARGO_FEATURE_TEMPORAL").is_empty() && ["rcrt1.o", "libc.a", "libm.a"].into_iter().all(is_installed) {
        link_static_pie(&out)?;
    }
    Ok(())
}

/// Places the functions that most commands run side by side, so that they take few page faults.
fn group_startup_functions(out: &Path) -> io::Result<()> {
    let order = fs::read_to_string(STARTUP_ORDER)?;
    let sections = order.lines().filter(|line| !line.starts_with('#'));
    let rules: String = sections.map(|symbol| format!("*(.text.{symbol} .text.unlikely.{symbol})\n")).collect();
    let script = out.join("startup.ld");
    fs::write(&script, format!("SECTIONS {{ .text.common_path : {{\n{rules}}} }} INSERT AFTER .text;\n"))?;
    link_arg(&format!("-T{}", script.display()));
    Ok(())
}

/// Links a static position-independent executable, which needs no dynamic loader and keeps address randomization.
fn link_static_pie(out: &Path) -> io::Result<()> {
    // rustc asks for the shared libraries, so linker scripts with their names redirect it to the archives.
    let runtime = "GROUP(-l:libc.a -l:libgcc_eh.a -l:libgcc.a)";
    for library in ["c", "gcc_s", "dl", "pthread", "rt", "util", "m"] {
        let archive = format!("lib{library}.a");
        let own = if is_installed(&archive) { format!("INPUT(-l:{archive})") } else { String::new() };
        fs::write(out.join(format!("lib{library}.so")), format!("{own} {runtime}"))?;
    }
    link_arg(&format!("-L{}", out.display()));
    link_arg("-static-pie");
    if applies_packed_relocations() {
        link_arg("-Wl,-z,pack-relative-relocs");
    }
    // The standard library refers to these weakly, which pulls nothing from an archive. Without them it would start
    // child processes with `fork`, and run no destructors of thread-local values through glibc.
    for symbol in ["posix_spawn_file_actions_addchdir_np", "gnu_get_libc_version", "__cxa_thread_atexit_impl"] {
        link_arg(&format!("-Wl,--undefined={symbol}"));
    }
    Ok(())
}

/// Returns whether glibc can read relocations in their compact form, which it learned in version 2.36.
fn applies_packed_relocations() -> bool {
    let Ok(output) = Command::new("getconf").arg("GNU_LIBC_VERSION").output() else { return false };
    let version = String::from_utf8_lossy(&output.stdout);
    let minor = version.trim().strip_prefix("glibc 2.").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    minor.is_some_and(|minor| minor >= 36)
}

/// Returns whether the C compiler finds a file among its libraries. It prints the bare name if it does not.
fn is_installed(file: &str) -> bool {
    let found = Command::new("cc").arg(format!("-print-file-name={file}")).output();
    found.is_ok_and(|output| output.stdout.starts_with(b"/"))
}

fn link_arg(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}
