"""Random sequences of every ARMv7E-M instruction. `<kind>` stands for a random operand."""

import re

CONDITIONS = [
    ("eq", "ne"),
    ("cs", "cc"),
    ("mi", "pl"),
    ("vs", "vc"),
    ("hi", "ls"),
    ("ge", "lt"),
    ("gt", "le"),
]


def each(mnemonics, *operands):
    return [f"{mnemonic} {form}" for mnemonic in mnemonics.split() for form in operands]


#: Lanes stay in step through these, even in an IT block.
ALU = [
    *each(
        "and<s> bic<s> orr<s> orn<s> eor<s> add<s> adc<s> sub<s> sbc<s> rsb<s>",
        "<r>, <r>, <operand>",
        "<l0>, <l0>, <l>",
    ),
    *each("add<s> sub<s>", "<l>, <l>, <l>", "<l>, <l>, #<0:7>", "<l>, #<0:255>"),
    *each("addw<c> subw<c>", "<r>, <r>, #<0:4095>"),
    *each("mov<s> mvn<s>", "<r>, <r>", "<l>, <l>", "<r>, #<constant>", "<l>, #<0:255>"),
    *each("mvn<s>", "<r>, <r>, <shift>"),
    *each("cmp<c> cmn<c> tst<c> teq<c>", "<r>, <operand>", "<l>, <l>", "<l>, #<0:255>"),
    *each("lsl<s> lsr<s> asr<s> ror<s>", "<r>, <r>, <r>", "<l0>, <l0>, <l>", "<l>, <l>, #<1:31>"),
    *each("lsr<s> asr<s>", "<l>, <l>, #32"),
    "rrx<s> <r>, <r>",
    "rsb<s> <l>, <l>, #0",
    "movw<c> <r>, #<0:65535>",
    "add<c> <r>, <r>",
    "add<c> <l>, sp, #<0:63>*4",
]
#: Each starts from registers that it sets, and ends in a core register.
FLOAT = [
    f"vmov s3, s4, <r0>, <r1>; vmov s31, <r>; {operation}; vmov <r>, s31"
    for operation in (
        *each("vadd.f32 vsub.f32 vmul.f32 vnmul.f32 vdiv.f32 vmla.f32 vmls.f32", "s31, s3, s4"),
        *each("vnmla.f32 vnmls.f32 vfma.f32 vfms.f32 vfnma.f32 vfnms.f32", "s31, s3, s4"),
        *each("vmov.f32 vabs.f32 vneg.f32 vsqrt.f32 vcvt.f32.s32 vcvt.f32.u32", "s31, s3"),
        *each("vcvt.s32.f32 vcvt.u32.f32 vcvtr.s32.f32 vcvtr.u32.f32", "s31, s3"),
        *each("vcvt.s32.f32 vcvt.u32.f32 vcvt.f32.s32 vcvt.f32.u32", "s31, s31, #<1:32>"),
        *each(
            "vcmp.f32 vcmpe.f32", "s3, s4; vmrs APSR_nzcv, fpscr", "s3, #0; vmrs APSR_nzcv, fpscr"
        ),
        *each("vmov.f32", "s31, #-<1:31>.0", "s31, #0.375"),
        "vmov d15, <r0>, <r1>; vmov <r2>, <r3>, d15; vmov.32 d15[1], <r>; vmov.32 <r>, d15[0]",
        "vstr s3, [sp, #<0:31>*4]; vldr d15, [sp, #<0:31>*4]",
        "vpop {s30-s31}; vpush {s3-s4}",
    )
]
PARALLEL = " ".join(
    f"{prefix}{kind}<c>"
    for prefix in ("s", "q", "sh", "u", "uq", "uh")
    for kind in ("add16", "asx", "sax", "sub16", "add8", "sub8")
)
COMPUTE = [
    *each(PARALLEL + " qadd<c> qsub<c> qdadd<c> qdsub<c> sel<c> usad8<c> mul<c>", "<r>, <r>, <r>"),
    *each("smul<bt><bt><c> smulw<bt><c> smuad<x><c> smusd<x><c> smmul<round><c>", "<r>, <r>, <r>"),
    *each(
        "mla<c> mls<c> usada8<c> smla<bt><bt><c> smlaw<bt><c> smlad<x><c> smlsd<x><c> "
        "smmla<round><c> smmls<round><c>",
        "<r>, <r>, <r>, <r>",
    ),
    *each(
        "umull<c> smull<c> umlal<c> smlal<c> umaal<c> smlal<bt><bt><c> smlald<x><c> smlsld<x><c>",
        "<r0>, <r1>, <r>, <r>",
    ),
    *each(
        "clz<c> rbit<c> rev<c> rev16<c> revsh<c> sxtb<c> sxth<c> uxtb<c> uxth<c>",
        "<r>, <r>",
        "<l>, <l>",
    ),
    *each("sxtb<c> sxth<c> uxtb<c> uxth<c> sxtb16<c> uxtb16<c>", "<r>, <r>, ror #<0:3>*8"),
    *each(
        "sxtab<c> sxtah<c> uxtab<c> uxtah<c> sxtab16<c> uxtab16<c>", "<r>, <r>, <r>, ror #<0:3>*8"
    ),
    *each("ubfx<c> sbfx<c> bfi<c>", "<r>, <r>, <field>"),
    *each("ssat<c>", "<r>, #<1:32>, <r>, lsl #<0:31>", "<r>, #<1:32>, <r>, asr #<1:31>"),
    *each("usat<c>", "<r>, #<0:31>, <r>, lsl #<0:31>", "<r>, #<0:31>, <r>, asr #<1:31>"),
    "ssat16<c> <r>, #<1:16>, <r>",
    "usat16<c> <r>, #<0:15>, <r>",
    "bfc<c> <r>, <field>",
    "pkhbt<c> <r>, <r>, <r>, lsl #<0:31>",
    "pkhtb<c> <r>, <r>, <r>, asr #<1:32>",
    "movt<c> <r>, #<0:65535>",
    "mul<narrow s> <l0>, <l>, <l0>",
]
ACCESSES = "ldr ldrh ldrb ldrsh ldrsb str strh strb"
UNPRIVILEGED = " ".join(f"{name}t" for name in ACCESSES.split())
#: The first leaves all lanes at one address, and the second does not.
BASES = ["add <l0>, sp, #<16:40>*4", "and <l0>, <r>, #0x3c; add <l0>, sp; add <l0>, #64"]
MEMORY = [
    f"{base}; {access}"
    for base in BASES
    for access in [
        *each(
            ACCESSES,
            "<r1>, [<l0>, #<-60:60>]",
            "<l1>, [<l0>, #<0:7>*4]",
            "<r1>, [<l0>, #<-60:60>]!",
            "<r1>, [<l0>], #<-60:60>",
        ),
        *each(UNPRIVILEGED, "<r1>, [<l0>, #<0:60>]"),
        *[
            f"and <l2>, #7; {a}"
            for a in each(ACCESSES, "<l1>, [<l0>, <l2>]", "<r1>, [<l0>, <l2>, lsl #<0:3>]")
        ],
        *each("ldrd strd", "<r1>, <r2>, [<l0>, #<-15:15>*4]<!>", "<r1>, <r2>, [<l0>], #<-15:15>*4"),
        *each("ldmia ldmdb stmia stmdb", "<l0><!>, {<list>}"),
    ]
] + [
    *each("ldr str", "<l>, [sp, #<0:63>*4]"),
    "push {<list>}; pop {<same list>}",
    "ldr <r>, =<word>",
    "b 1f; .balign 4; 2: .word <word>, <word>; 1: ldrd <r0>, <r1>, 2b; ldrsh <r>, 2b; adr <r>, 2b",
    *[
        f"add <l0>, sp, #8; ldrex{w} <r1>, [<l0>]; <clrex> strex{w} <r2>, <r3>, [<l0>]"
        for w in ("", "b", "h")
    ],
    "mrs <r>, APSR",
    "msr APSR_nzcvq, <r>",
    "msr APSR_g, <r>",
    "nop",
    "nop.w",
    "dmb",
    "dsb",
    "isb",
    "pld [sp]",
    "cpsid i; mrs <r>, PRIMASK; cpsie i",
    "mrs <r>, MSP",
]
SPECIAL = [
    "and r0, <r>, #0xf0; msr BASEPRI, r0; and r0, <r>, #0xf0; msr BASEPRI_MAX, r0; mrs <r>, BASEPRI",
    "bic r0, <r>, #3; msr PSP, r0; movs r0, #2; msr CONTROL, r0; isb; mov r1, sp; mrs r2, MSP;"
    "mrs r3, PSP; movs r0, #0; msr CONTROL, r0; isb",
]
#: Lanes may branch apart in these.
FLOW = [
    *each("udiv sdiv", "<r>, <r>, <r>"),
    *each("b<condition>.n b<condition>.w b.n b.w bl", "1f; add <r>, #1; 1:"),
    *each("cbz cbnz", "<l>, 1f; add <r>, #1; 1:"),
    *[
        f"adr.w <r0>, 1f; orr <r0>, #1; {jump}; add <r>, #1; 1:"
        for jump in (
            "bx <r0>",
            "blx <r0>",
            "mov pc, <r0>",
            "push {<r0>}; pop {pc}",
            "str <r0>, [sp]; ldr pc, [sp]",
        )
    ],
    "and <l0>, #1; tbb [pc, <l0>]; .byte 1, 3; add.w <r>, #1",
    "and <l0>, #1; tbh [pc, <l0>, lsl #1]; .hword 2, 4; add.w <r>, #1",
    "it <condition0>; ldr<condition0> <r>, [sp, #4]",
    "it <condition0>; str<condition0> <r>, [sp, #8]",
    "it <condition0>; b<condition0> 1f; add <r>, #1; 1:",
]


def fill(template, rng, condition=""):
    """<r0>, <l1> and the like are the same register wherever they stand, and differ from each other."""
    low = [f"r{index}" for index in range(8)]
    registers = [*low, "r8", "r9", "r10", "r11", "r12", "lr"]
    distinct = rng.sample(low, 4)
    if "<l" not in template:
        distinct = rng.sample(registers, 4)
    others = [register for register in registers if register != distinct[0]]
    listed = rng.sample(others, rng.randint(2, 6))
    lowest, byte = rng.randrange(32), rng.randrange(256)
    constants = [
        byte,
        byte * 0x10001,
        byte * 0x1000100,
        byte * 0x1010101,
        byte << rng.randrange(25),
    ]
    choices = {
        "r": registers,
        "l": low,
        "c": [condition],
        "s": [condition, f"s{condition}"],
        "narrow s": [condition or "s"],
        "bt": "bt",
        "x": ["", "x"],
        "round": ["", "r"],
        "!": ["", "!"],
        "clrex": ["", "clrex;"],
        "operand": ["<r>", "<r>, <shift>", "#<constant>"],
        "constant": constants,
        "shift": ["lsl #<0:31>", "lsr #<1:32>", "asr #<1:32>", "ror #<1:31>", "rrx"],
        "field": [f"#{lowest}, #{rng.randint(1, 32 - lowest)}"],
        "word": [rng.getrandbits(32)],
        "list": [", ".join(sorted(listed, key=registers.index))],
        "same list": [", ".join(sorted(rng.sample(others, len(listed)), key=registers.index))],
        "condition": [name for pair in CONDITIONS for name in pair],
        "condition0": [rng.choice(rng.choice(CONDITIONS))],
    } | {f"{kind}{index}": [register] for kind in "rl" for index, register in enumerate(distinct)}

    def choose(match):
        if ":" in match[1]:
            return str(rng.randint(*map(int, match[1].split(":"))))
        return str(rng.choice(choices[match[1]]))

    while "<" in template:
        template = re.sub(r"<([^<>]+)>", choose, template)
    return template


def it_block(templates, rng):
    then, otherwise = rng.sample(rng.choice(CONDITIONS), 2)
    pattern = "".join(rng.choices("te", k=rng.randrange(4)))
    lines = [
        fill(rng.choice(templates), rng, then if kind == "t" else otherwise)
        for kind in "t" + pattern
    ]
    return "; ".join([f"it{pattern} {then}", *lines])


def sequences(templates, conditional, rng, rounds, length=20):
    """Every template appears `rounds` times, among IT blocks of the `conditional` ones."""
    lines = [fill(template, rng) for template in templates * rounds]
    lines += [it_block(conditional, rng) for _ in range(len(lines) // 6)]
    rng.shuffle(lines)
    return ["\n".join(lines[start : start + length]) for start in range(0, len(lines), length)]
