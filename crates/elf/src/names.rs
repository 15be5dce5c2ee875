//! The names of C++ and Rust, as their source spells them.

use cpp_demangle::{DemangleOptions, Symbol};

/// The name alone, and with the types or the hash that tell it from others of that name.
pub fn demangle(name: &str) -> Option<(String, String)> {
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        let (short, long) = (format!("{rust:#}"), rust.to_string());
        // Rust's older scheme is a part of C++'s, and only its hash tells them apart.
        if short != long || name.starts_with("_R") {
            return Some((short, long));
        }
    }
    let symbol = Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?;
    let bare = DemangleOptions::new().no_params().no_return_type();
    Some((symbol.demangle_with_options(&bare).ok()?, symbol.demangle().ok()?))
}
