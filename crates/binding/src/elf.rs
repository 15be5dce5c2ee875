use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::collections::HashMap;

type Segment = (u32, u32, u32, u32, u32, bool, bool);
type Symbol = (String, u32, u32, bool, bool);
type Sections = HashMap<String, (u32, u32)>;

#[pyfunction]
pub fn read_elf(content: &[u8]) -> PyResult<(Vec<Segment>, Vec<Symbol>, Sections)> {
    let elf = masklab_elf::Elf::read(content).map_err(PyValueError::new_err)?;
    let segments = elf.segments.iter().map(|s| {
        (s.address, s.stored_at, s.offset, s.stored_bytes, s.bytes, s.is_writable, s.is_code)
    });
    let symbols =
        elf.symbols.into_iter().map(|s| (s.name, s.address, s.bytes, s.is_function, s.is_code));
    Ok((segments.collect(), symbols.collect(), elf.sections))
}

#[pyfunction]
pub fn read_lines(
    line: &[u8],
    line_str: &[u8],
    text: &[u8],
) -> (Vec<String>, Vec<masklab_elf::Span>) {
    let lines = masklab_elf::Lines::read(line, line_str, text);
    (lines.files, lines.spans)
}

#[pyfunction]
pub fn demangle(name: &str) -> Option<(String, String)> {
    masklab_elf::demangle(name)
}
