//! The hot loops of the worst-case attack. docs/worst-case-attack.md explains the methods.
//!
//! `design` and `ridge` turn samples into estimates of single bits. `parities` joins those over the
//! shares where they are few. Where they are many, `factorise`, `words` and `order` recover every
//! share, as `decode` does where code handles bits one by one. `posterior` says how well any search
//! could do there. `keys` scores and lists guesses.

pub mod decode;
pub mod design;
pub mod factorise;
pub mod keys;
pub mod order;
pub mod parities;
pub mod posterior;
pub mod program;
pub mod ridge;
pub mod words;

/// The bits of a word.
pub const BITS: usize = 32;

/// A rise in energy below this is accepted, at temperature 1, by the Metropolis rule.
fn tolerance(rng: &mut fastrand::Rng) -> f32 {
    -(1.0 - rng.f32()).ln()
}
