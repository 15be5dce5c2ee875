//! `masklab._native`: conversions only. src/masklab/_native.pyi documents it.

mod attack;
mod batch;
mod chip;
mod elf;
mod emulator;
mod fitting;
mod graph;
mod stats;
mod verify;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::attack::{
        agreements, anneal_words, design_matrix, list_keys, move_bits, solve_ridge, star_parities,
    };
    #[pymodule_export]
    use crate::batch::Batch;
    #[pymodule_export]
    use crate::chip::describe_chips;
    #[pymodule_export]
    use crate::elf::{demangle, read_elf, read_lines};
    #[pymodule_export]
    use crate::emulator::{Board, Fault};
    #[pymodule_export]
    use crate::fitting::Program;
    #[pymodule_export]
    use crate::graph::Graph;
    #[pymodule_export]
    use crate::stats::{
        add_class_sums, add_code_pairs, add_distances, add_moments, centre, host_simd_level,
        merge_moments, merge_pairs, peak_columns, xor_peaks,
    };
    #[pymodule_export]
    use crate::verify::Verifier;

    #[pymodule_export]
    const CODES_PER_BIT: f32 = masklab_emulator::CODES_PER_BIT;
    #[pymodule_export]
    const COMPONENTS: [&str; masklab_emulator::COMPONENTS.len()] = masklab_emulator::COMPONENTS;
    #[pymodule_export]
    const BASIC_COMPONENTS: usize = masklab_emulator::BASIC_COMPONENTS;
    #[pymodule_export]
    const SPAN: usize = masklab_emulator::SPAN;
    #[pymodule_export]
    const PULSE_CYCLES: usize = masklab_emulator::PULSE_CYCLES;
    #[pymodule_export]
    const LANES: usize = masklab_emulator::LANES;
    #[pymodule_export]
    const MODEL_VERSION: u32 = masklab_emulator::MODEL_VERSION;
    #[pymodule_export]
    const MOST_CODES_IN_32_BITS: usize = masklab_stats::MOST_CODES_IN_32_BITS;
    #[pymodule_export]
    const OPERATIONS: [&str; 15] = masklab_emulator::Operation::NAMES;
    #[pymodule_export]
    const PARITY_LANES: usize = masklab_attack::parities::LANES;
    #[pymodule_export]
    const PRODUCT_PADDING: usize = masklab_attack::factorise::PADDING;
    #[pymodule_export]
    const RIDGE_SIDES: [usize; 2] =
        [masklab_attack::ridge::FEW_SIDES, masklab_attack::ridge::MANY_SIDES];
    #[pymodule_export]
    const STRIP_COLUMNS: usize = masklab_stats::STRIP_COLUMNS;
    #[pymodule_export]
    const TILE_COLUMNS: usize = masklab_stats::TILE_COLUMNS;
}

fn require(condition: bool, message: &'static str) -> pyo3::PyResult<()> {
    if condition { Ok(()) } else { Err(pyo3::exceptions::PyValueError::new_err(message)) }
}
