//! Reads an Arm ELF that anyone may have made, in time and memory bounded by its size.

mod lines;
mod names;

pub use lines::{Lines, Span};
pub use names::demangle;
use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex};
use std::collections::HashMap;

const MOST_SYMBOLS: usize = 1 << 18;
const MOST_NAME_BYTES: usize = 256;

pub struct Segment {
    /// Where it is used, and where it is flashed to.
    pub address: u32,
    pub stored_at: u32,
    /// What the file holds of it.
    pub offset: u32,
    pub stored_bytes: u32,
    pub bytes: u32,
    pub is_writable: bool,
    pub is_code: bool,
}

pub struct Symbol {
    pub name: String,
    /// Without the Thumb bit.
    pub address: u32,
    pub bytes: u32,
    pub is_function: bool,
    pub is_code: bool,
}

pub struct Elf {
    pub segments: Vec<Segment>,
    pub symbols: Vec<Symbol>,
    /// Each one's offset in the file, and its size.
    pub sections: HashMap<String, (u32, u32)>,
}

/// Cut short, so that many names that share a long stretch cost little.
fn text_at(table: &[u8], offset: usize) -> String {
    let rest = table.get(offset..).unwrap_or_default().iter().take(MOST_NAME_BYTES);
    String::from_utf8_lossy(&rest.copied().take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
}

impl Elf {
    /// The error completes "The file is …".
    pub fn read(content: &[u8]) -> Result<Self, String> {
        if !content.starts_with(&elf::ELFMAG) {
            return Err("not an ELF".into());
        }
        let header = FileHeader32::<LE>::parse(content).ok();
        let header =
            header.filter(|header| header.endian().is_ok() && header.e_machine(LE) == elf::EM_ARM);
        match header {
            None => Err("an ELF, but not for 32-bit little-endian Arm".into()),
            Some(header) if header.e_type(LE) != elf::ET_EXEC => {
                Err("not linked as an executable".into())
            }
            Some(header) => {
                Self::parse(header, content).map_err(|error| format!("damaged ({error})"))
            }
        }
    }

    fn parse(header: &FileHeader32<LE>, content: &[u8]) -> object::Result<Self> {
        let mut segments = Vec::new();
        for segment in header.program_headers(LE, content)? {
            if segment.p_type(LE) == elf::PT_LOAD && segment.p_memsz(LE) > 0 {
                segments.push(Segment {
                    address: segment.p_vaddr(LE),
                    stored_at: segment.p_paddr(LE),
                    offset: segment.p_offset(LE),
                    stored_bytes: segment.p_filesz(LE),
                    bytes: segment.p_memsz(LE),
                    is_writable: segment.p_flags(LE).contains(elf::PF_W),
                    is_code: segment.p_flags(LE).contains(elf::PF_X),
                });
            }
        }

        let table = header.sections(LE, content)?;
        let data = |index| table.section(index).and_then(|section| section.data(LE, content));
        let names = header.section_strings_index(LE, content).and_then(data).unwrap_or_default();
        let is_plain = |section: &&elf::SectionHeader32<LE>| {
            !section.sh_flags(LE).contains(elf::SHF_COMPRESSED)
        };
        let sections = table.iter().take(u16::MAX.into()).filter(is_plain).map(|section| {
            let name = text_at(names, section.sh_name(LE) as usize);
            (name, (section.sh_offset(LE), section.sh_size(LE)))
        });

        let listed = table.symbols(LE, content, elf::SHT_SYMTAB)?;
        let names = data(listed.string_section()).unwrap_or_default();
        let mut symbols = Vec::new();
        for (index, symbol) in listed.iter().take(MOST_SYMBOLS).enumerate() {
            let name = text_at(names, symbol.st_name(LE) as usize);
            // Those with a dollar only tell code from data.
            let is_named =
                !name.is_empty() && !name.starts_with('$') && symbol.st_type() <= elf::STT_FUNC;
            if is_named && !symbol.is_undefined(LE) {
                let section = listed.symbol_section(LE, symbol, SymbolIndex(index))?;
                let runs = section.map_or(Ok(false), |index| {
                    table
                        .section(index)
                        .map(|section| section.sh_flags(LE).contains(elf::SHF_EXECINSTR))
                })?;
                let is_code = runs && symbol.st_type() != elf::STT_OBJECT;
                symbols.push(Symbol {
                    name,
                    address: symbol.st_value(LE) & !u32::from(is_code),
                    bytes: symbol.st_size(LE),
                    is_function: symbol.st_type() == elf::STT_FUNC,
                    is_code,
                });
            }
        }
        Ok(Self { segments, symbols, sections: sections.collect() })
    }
}
