//! ARMv7E-M instructions, decoded.

pub type Register = u8;
pub const SP: Register = 13;
pub const LR: Register = 14;
pub const PC: Register = 15;
pub const FPSCR: Register = 16;
/// s0, with s1 to s31 behind it.
pub const FIRST_FLOAT: Register = 32;
pub const REGISTERS: usize = 64;
pub const ALWAYS: u8 = 14;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shift {
    Left,
    Right,
    Arithmetic,
    Rotate,
}

/// The second source of an instruction, as it enters the shifter.
#[derive(Clone, Copy)]
pub enum Operand {
    Immediate(u32),
    /// Its top bit is the shifter's carry.
    RotatedImmediate(u32),
    Plain(Register),
    /// By 1 to 32.
    Shifted(Register, Shift, u8),
    ShiftedByRegister(Register, Shift, Register),
    RotatedThroughCarry(Register),
}

#[derive(Clone, Copy, PartialEq)]
pub enum AluOp {
    And,
    Bic,
    Orr,
    Orn,
    Eor,
    Mov,
    Mvn,
    Add,
    Adc,
    Sub,
    Sbc,
    Rsb,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SetFlags {
    No,
    Yes,
    OutsideIt,
}

#[derive(Clone, Copy)]
pub struct Alu {
    pub op: AluOp,
    /// None for comparisons.
    pub dest: Option<Register>,
    /// Ignored by moves.
    pub first: Register,
    pub second: Operand,
    pub flags: SetFlags,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pairing {
    Add16,
    AddSubtract,
    SubtractAdd,
    Subtract16,
    Add8,
    Subtract8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overflow {
    Wrap,
    Saturate,
    Halve,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Float {
    Add { subtract: bool },
    Multiply { negate: bool },
    Accumulate { fused: bool, negate_sum: bool, negate_product: bool },
    Divide,
    Root,
    Compare,
    FromFixed { signed: bool, fraction: u8 },
    ToFixed { signed: bool, fraction: u8, nearest: bool },
}

/// Everything that computes outside the adder and the logic unit. An absent source reads as
/// zero, so MUL is MLA without a third source, and UXTB is UXTAB without a first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    MultiplyAdd,
    MultiplySubtract,
    MultiplyLong {
        signed: bool,
        accumulate: bool,
    },
    MultiplyAddTwice,
    MultiplyHalves {
        first_top: bool,
        second_top: bool,
    },
    MultiplyWordHalf {
        top: bool,
    },
    MultiplyDual {
        subtract: bool,
        exchange: bool,
    },
    MultiplyHigh {
        subtract: bool,
        round: bool,
    },
    Divide {
        signed: bool,
    },
    Extend {
        signed: bool,
        bits: u8,
    },
    ExtendPair {
        signed: bool,
    },
    Extract {
        signed: bool,
        lowest: u8,
        width: u8,
    },
    /// The low bits of the second source replace a field of the first.
    Insert {
        lowest: u8,
        width: u8,
    },
    Pack {
        first_on_top: bool,
    },
    Saturate {
        signed: bool,
        bits: u8,
    },
    SaturatePair {
        signed: bool,
        bits: u8,
    },
    SaturatingAdd {
        subtract: bool,
        double: bool,
    },
    Parallel {
        signed: bool,
        pairing: Pairing,
        overflow: Overflow,
    },
    SumOfDifferences,
    Select,
    ReverseBytes,
    ReverseHalves,
    ReverseSignedHalf,
    ReverseBits,
    LeadingZeros,
    Float(Float),
    /// These three are parts of other instructions: the value and the carry of a shift by a
    /// register, and how long a division takes.
    ShiftBy(Shift),
    ShiftCarry(Shift),
    DivideCycles {
        signed: bool,
    },
}

impl Function {
    /// Unless its result is long.
    pub fn sets_dsp_flags(&self) -> bool {
        use Function::*;
        matches!(
            self,
            MultiplyHalves { .. }
                | MultiplyWordHalf { .. }
                | MultiplyDual { .. }
                | Saturate { .. }
                | SaturatePair { .. }
                | SaturatingAdd { .. }
                | Parallel { .. }
        )
    }
}

impl Operand {
    /// The register that it shifts; None for a constant.
    #[inline(always)]
    pub fn register(self) -> Option<Register> {
        match self {
            Operand::Immediate(_) | Operand::RotatedImmediate(_) => None,
            Operand::Plain(register)
            | Operand::Shifted(register, ..)
            | Operand::ShiftedByRegister(register, ..)
            | Operand::RotatedThroughCarry(register) => Some(register),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Compute {
    pub function: Function,
    pub dest: Register,
    /// The upper half of a 64-bit result. Such an instruction accumulates into `high:dest`.
    pub high: Option<Register>,
    pub first: Option<Register>,
    pub second: Option<Operand>,
    pub third: Option<Register>,
    pub flags: SetFlags,
}

#[derive(Clone, Copy)]
pub enum Offset {
    Immediate(i16),
    PreIndex(i16),
    PostIndex(i16),
    /// Shifted left.
    Register(Register, u8),
}

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Register,
    pub offset: Offset,
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub register: Register,
    pub bytes: u8,
    pub signed: bool,
    pub address: Address,
}

#[derive(Clone, Copy)]
pub enum Listed {
    /// Four bits each, the first lowest.
    Packed(u64),
    From(Register),
}

/// LDM, STM, PUSH, POP, LDRD, STRD and the FPU's transfers: one word a cycle, at rising addresses.
#[derive(Clone, Copy)]
pub struct Block {
    pub load: bool,
    pub registers: Listed,
    pub count: u8,
    pub base: Register,
    pub start: i16,
    pub writeback: Option<i16>,
}

#[derive(Clone, Copy)]
pub enum Special {
    /// Which of NZCVQ and GE a write changes.
    Status {
        flags: bool,
        ge: bool,
    },
    /// NZCV alone.
    Conditions,
    /// MSP or PSP.
    Stack {
        process: bool,
    },
    Control,
    /// PRIMASK, BASEPRI and FAULTMASK are kept, and mask nothing: there are no interrupts.
    Mask(u8),
    /// BASEPRI_MAX.
    HigherPriority,
    Zero,
}

pub const PRIMASK: u8 = 0;
pub const BASEPRI: u8 = 1;
pub const FAULTMASK: u8 = 2;

#[derive(Clone, Copy)]
pub enum Op {
    Alu(Alu),
    Compute(Compute),
    Load(Transfer),
    Store(Transfer),
    Block(Block),
    LoadExclusive(Transfer),
    StoreExclusive { transfer: Transfer, status: Register },
    ClearExclusive,
    Branch { condition: u8, target: u32 },
    Call { target: u32 },
    BranchRegister { register: Register, link: bool },
    BranchOnZero { register: Register, if_zero: bool, target: u32 },
    TableBranch { base: Register, index: Register, bytes: u8 },
    MovePair { dest: [Register; 2], source: [Register; 2] },
    IfThen(u8),
    ReadSpecial(Register, Special),
    WriteSpecial(Register, Special),
    SetMasks { primask: bool, faultmask: bool, value: bool },
    Nop,
    Trap(&'static str),
    Unknown(u32),
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub op: Op,
    /// A 32-bit one has its first halfword on top.
    pub encoding: u32,
    pub bytes: u8,
    /// The program counter is kept outside the register file, and copied in only for these.
    pub reads_pc: bool,
    pub needs_fpu: bool,
    /// Runs may differ from here on: see [`super::stretch`].
    pub is_site: bool,
}

impl Op {
    /// Whether lanes that skip it stay in step with those that run it.
    pub fn takes_one_cycle(&self) -> bool {
        match *self {
            Op::Alu(alu) => alu.dest != Some(PC),
            Op::Compute(Compute {
                function: Function::Divide { .. } | Function::Float(_), ..
            }) => false,
            Op::Compute(_) => true,
            _ => false,
        }
    }

    /// Whether it jumps to an address that it takes from a register or from memory, and is no call.
    pub fn may_return(&self) -> bool {
        match *self {
            Op::BranchRegister { link, .. } => !link,
            Op::Alu(alu) => alu.dest == Some(PC),
            Op::Load(load) => load.register == PC,
            Op::Block(Block { load: true, registers: Listed::Packed(listed), count, .. }) => {
                (0..count).any(|place| listed >> (4 * place) & 15 == u64::from(PC))
            }
            _ => false,
        }
    }

    /// The registers that an instruction of one cycle writes.
    pub fn written(&self) -> [Option<Register>; 2] {
        match *self {
            Op::Alu(alu) => [alu.dest, None],
            Op::Compute(compute) => [Some(compute.dest), compute.high],
            _ => [None, None],
        }
    }

    /// The registers on its two read ports, as far as they can hold data.
    pub fn read(&self) -> [Option<Register>; 2] {
        let index = |address: Address| match address.offset {
            Offset::Register(index, _) => Some(index),
            _ => None,
        };
        match *self {
            Op::Alu(Alu { op: AluOp::Mov | AluOp::Mvn, second, .. }) => [None, second.register()],
            Op::Alu(alu) => [Some(alu.first), alu.second.register()],
            Op::Compute(Compute { first, second, .. }) => {
                [first, second.and_then(|second| second.register())]
            }
            Op::Load(load) => [Some(load.address.base), index(load.address)],
            Op::Store(store) => [Some(store.address.base), Some(store.register)],
            Op::Block(block) => [Some(block.base), None],
            _ => [None, None],
        }
    }

    pub fn reads_pc(&self) -> bool {
        match *self {
            Op::Alu(alu) => alu.first == PC || matches!(alu.second, Operand::Plain(PC)),
            Op::Load(transfer) => transfer.address.base == PC,
            Op::Block(Block { base, .. }) | Op::TableBranch { base, .. } => base == PC,
            Op::BranchRegister { register, .. } => register == PC,
            _ => false,
        }
    }
}
