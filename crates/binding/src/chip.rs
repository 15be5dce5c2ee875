use masklab_emulator::{CHIP, Extent};
use pyo3::prelude::*;
use pyo3::types::PyDict;

#[pyfunction]
pub fn describe_chip(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let (chip, pair) = (PyDict::new(py), |extent: &Extent| (extent.base, extent.bytes));
    chip.set_item("name", CHIP.name)?;
    chip.set_item("flash", pair(&CHIP.flash))?;
    chip.set_item("ram", CHIP.ram.iter().map(pair).collect::<Vec<_>>())?;
    chip.set_item("first_peripheral", CHIP.first_peripheral)?;
    chip.set_item("system", CHIP.system)?;
    chip.set_item("start_up", CHIP.start_up())?;
    Ok(chip)
}
