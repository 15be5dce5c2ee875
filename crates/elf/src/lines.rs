//! DWARF's table of source lines.

use crate::text_at;
use gimli::{
    AttributeValue, ColumnType, DebugLine, DebugLineOffset, EndianSlice, LineProgramHeader,
    LittleEndian,
};
use std::collections::HashMap;
use std::num::NonZeroU64;

const MOST_SPANS: usize = 1 << 20;
const MOST_FILES: usize = 1 << 14;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// From one address up to another: the file's index and the line, and whether its sequence
/// starts at 0. That is where linkers put the code that they drop.
pub type Span = (u32, u32, usize, u64, bool);

#[derive(Default)]
pub struct Lines {
    pub files: Vec<String>,
    pub spans: Vec<Span>,
}

struct Strings<'a> {
    line_str: &'a [u8],
    text: &'a [u8],
}

impl Strings<'_> {
    fn get(&self, value: AttributeValue<Slice>) -> String {
        match value {
            AttributeValue::String(bytes) => text_at(&bytes, 0),
            AttributeValue::DebugLineStrRef(offset) => text_at(self.line_str, offset.0),
            AttributeValue::DebugStrRef(offset) => text_at(self.text, offset.0),
            _ => String::new(),
        }
    }

    /// Relative to the folder in which it was compiled, where it can be.
    fn path(&self, header: &LineProgramHeader<Slice>, index: u64) -> String {
        let Some(file) = header.file(index) else { return String::new() };
        let name = self.get(file.path_name());
        match file.directory(header) {
            Some(folder) if file.directory_index() > 0 && !name.starts_with('/') => {
                format!("{}/{name}", self.get(folder))
            }
            _ => name,
        }
    }
}

impl Lines {
    /// From .debug_line, .debug_line_str and .debug_str. What follows damage is left out.
    pub fn read(line: &[u8], line_str: &[u8], text: &[u8]) -> Self {
        let (section, strings) = (DebugLine::new(line, LittleEndian), Strings { line_str, text });
        let (mut lines, mut offset) = (Self::default(), 0);
        while let Ok(program) = section.program(DebugLineOffset(offset), 4, None, None) {
            let header = program.header();
            offset += header.unit_length() + usize::from(header.format().initial_length_size());
            let (mut rows, mut files) = (program.rows(), HashMap::new());
            let mut previous: Option<Span> = None;
            while let Ok(Some((header, row))) = rows.next_row() {
                if lines.spans.len() >= MOST_SPANS || lines.files.len() >= MOST_FILES {
                    return lines;
                }
                let address = row.address() as u32;
                if let Some((start, _, file, line @ 1.., from_zero)) = previous
                    && start < address
                {
                    lines.spans.push((start, address, file, line, from_zero));
                }
                let file = *files.entry(row.file_index()).or_insert_with(|| {
                    lines.files.push(strings.path(header, row.file_index()));
                    lines.files.len() - 1
                });
                let from_zero = previous.map_or(address == 0, |span| span.4);
                // GCC gives the value of a return statement to the function's closing brace.
                let is_brace =
                    !row.is_stmt() && row.column() == ColumnType::Column(NonZeroU64::MIN);
                let (file, line) = match previous {
                    Some((start, _, file, line, _)) if is_brace && start == address => (file, line),
                    _ => (file, row.line().map_or(0, u64::from)),
                };
                previous = (!row.end_sequence()).then_some((address, 0, file, line, from_zero));
            }
        }
        lines
    }
}
