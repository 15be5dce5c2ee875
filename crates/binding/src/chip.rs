use masklab_emulator::{CHIPS, Chip, Extent};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// With no name, the default one.
pub fn chip_named(name: Option<&str>) -> PyResult<&'static Chip> {
    let found = CHIPS.into_iter().find(|chip| name.is_none_or(|name| chip.name == name));
    found.ok_or_else(|| PyValueError::new_err("no such chip"))
}

#[pyfunction]
pub fn describe_chips(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyDict>>> {
    let pair = |extent: &Extent| (extent.base, extent.bytes);
    let describe = |chip: &Chip| {
        let facts = PyDict::new(py);
        facts.set_item("name", chip.name)?;
        facts.set_item("id", chip.id)?;
        facts.set_item("flash", pair(&chip.flash))?;
        facts.set_item("ram", chip.ram.iter().map(pair).collect::<Vec<_>>())?;
        facts.set_item("system", masklab_emulator::SYSTEM)?;
        facts.set_item("start_up", chip.start_up)?;
        Ok(facts)
    };
    CHIPS.into_iter().map(describe).collect()
}
