//! The search and the proof against brute force, on random programs with few enough bits.

use crate::{InputByte, Probe, Search, prove};
use itertools::Itertools;
use masklab_emulator::{Evaluation, FlowGraph, NONE, Node, Operation, Table};
use std::iter::zip;

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

/// Each word of its input varies in its lowest `width` bits alone, when brute force runs it.
#[derive(Default)]
struct Program {
    graph: FlowGraph,
    inputs: Vec<InputByte>,
    width: usize,
    probes: Vec<Probe>,
    sharings: Vec<Vec<u32>>,
    /// A random word with which a gadget refreshes two shares of an operand for some products.
    spare: Option<u32>,
}

impl Program {
    fn node(&mut self, operation: Operation, parameter: u32, [a, b]: [u32; 2]) -> u32 {
        let operands = [a, b, NONE, NONE];
        self.graph.nodes.push(Node { operation, parameter, operands, address: 0 });
        self.graph.nodes.len() as u32 - 1
    }

    fn constant(&mut self, value: u32) -> u32 {
        self.node(Operation::Constant, value, [NONE; 2])
    }

    fn input(&mut self, role: impl Fn(usize) -> InputByte) -> u32 {
        let at = self.inputs.len();
        self.inputs.extend((at..at + 4).map(role));
        self.graph.input_bytes = self.inputs.len();
        self.node(Operation::Input, at as u32, [NONE; 2])
    }

    fn random(&mut self) -> u32 {
        self.input(|_| InputByte::Random)
    }

    fn sharing(&mut self, shares: usize) -> Vec<u32> {
        let first = self.input(|at| InputByte::Masked((1..shares).map(|n| at + 4 * n).collect()));
        let nodes = [first].into_iter().chain((1..shares).map(|_| self.random())).collect_vec();
        self.sharings.push(nodes.clone());
        nodes
    }

    /// An operation whose result can be probed.
    fn seen(&mut self, operation: Operation, parameter: u32, operands: [u32; 2]) -> u32 {
        let node = self.node(operation, parameter, operands);
        self.probes.push([node, NONE]);
        node
    }

    fn xor(&mut self, a: u32, b: u32) -> u32 {
        self.seen(Operation::Xor, 0, [a, b])
    }

    /// For each probe: its value in every run, those of one secret side by side. And their number.
    fn all_values(&self) -> (Vec<Vec<u32>>, usize) {
        let words = (0..self.inputs.len()).step_by(4);
        let (randoms, secrets): (Vec<_>, Vec<_>) =
            words.partition(|&at| self.inputs[at] == InputByte::Random);
        let runs = 1 << (self.width * (randoms.len() + secrets.len()));
        let mut rows = vec![0u8; runs * self.inputs.len()];
        for (run, row) in rows.chunks_mut(self.inputs.len()).enumerate() {
            for (place, &at) in randoms.iter().chain(&secrets).enumerate() {
                row[at] = (run >> (place * self.width) & ((1 << self.width) - 1)) as u8;
                if let InputByte::Masked(masks) = &self.inputs[at] {
                    row[at] = masks.iter().fold(row[at], |byte, &mask| byte ^ row[mask]);
                }
            }
        }
        let nodes = (0..self.graph.nodes.len() as u32).collect_vec();
        let mut values = vec![0; runs * nodes.len()];
        let results =
            Evaluation { holds: &mut vec![false; runs], weights: &mut [], values: &mut values };
        self.graph.evaluate(&rows, &vec![0; runs], &nodes, false, results);
        let mut seen = vec![Vec::new(); self.probes.len()];
        // A few runs at a time, so that they stay in the cache for all probes.
        for some in values.chunks(64 * nodes.len()) {
            for (probe, seen) in zip(&self.probes, &mut seen) {
                let value = |run: &[u32], side: usize| *run.get(probe[side] as usize).unwrap_or(&0);
                seen.extend(some.chunks(nodes.len()).map(|run| value(run, 0) ^ value(run, 1)));
            }
        }
        (seen, 1 << (self.width * randoms.len()))
    }
}

/// Each probe comes with the mask of the bits that it sees.
fn leaks(probes: &[(&Vec<u32>, u32)], runs_of_a_secret: usize) -> bool {
    assert!(probes.len() <= 2, "what they see must fit a word");
    let mut seen = vec![0u64; probes[0].0.len()];
    for (values, mask) in probes {
        for (all, value) in seen.iter_mut().zip(*values) {
            *all = *all << 32 | u64::from(value & mask);
        }
    }
    let sorted = |runs: &'_ mut [u64]| {
        runs.sort_unstable();
        runs.to_vec()
    };
    !seen.chunks_mut(runs_of_a_secret).map(sorted).all_equal()
}

fn any_set_leaks(probes: &[(&Vec<u32>, u32)], size: usize, runs_of_a_secret: usize) -> bool {
    let mut sets = probes.iter().copied().combinations(size.min(probes.len()));
    !probes.is_empty() && sets.any(|set| leaks(&set, runs_of_a_secret))
}

/// The same for one or two probes that each see bit 0, and far faster. The distribution of two bits
/// follows from how often each is set, and how often both are.
fn any_bits_leak(probes: &[&Vec<u32>], size: usize, runs_of_a_secret: usize) -> bool {
    assert!(size <= 2);
    let both_set =
        |(a, b): (&[u32], &[u32])| zip(a, b).fold(0u32, |n, (a, b)| n.wrapping_add(a & b & 1));
    probes.iter().combinations_with_replacement(size).any(|set| {
        let [a, b] = [set[0], set[size - 1]].map(|values| values.chunks(runs_of_a_secret));
        !zip(a, b).map(both_set).all_equal()
    })
}

/// Any operations at all, on words that are cut to the bits which brute force varies.
fn tangle(dice: &mut Dice) -> Program {
    use Operation::*;
    let mut program = Program { width: 1 + dice.below(2), ..Program::default() };
    let low_bits = program.constant((1 << program.width) - 1);
    let shares = 2 + dice.below(2);
    let mut words = program.sharing(shares);
    words.extend(program.sharing(2 + usize::from(program.width == 1)));
    words.extend((0..dice.below(4 - program.width)).map(|_| program.random()).collect_vec());
    words.iter_mut().for_each(|word| *word = program.seen(And, 0, [*word, low_bits]));
    for _ in 0..2 + dice.below(8) {
        let (a, b) = (dice.pick(&words), dice.pick(&words));
        let count = dice.pick(&[1, 1, 2, 16, 30, 31]);
        let word = match dice
            .pick(&[Xor, Xor, Xor, Xor, And, And, Or, Add, Rotate, Constant, Lookup])
        {
            Rotate => {
                let moves = [ShiftLeft, ShiftRight, ShiftSigned, Rotate, ZeroMask];
                program.seen(dice.pick(&moves), count, [a, NONE])
            }
            Constant => {
                let constant = program.constant(dice.pick(&[1, 2, 3, 0x10001, u32::MAX]));
                program.seen(dice.pick(&[Xor, And, Or, Add]), 0, [a, constant])
            }
            Lookup => {
                let cells = vec![program.constant(1), b, program.constant(2), dice.pick(&words)];
                program.graph.tables.push(Table { first_address: 0, cells });
                let address = program.node(ShiftLeft, 2, [a, NONE]);
                program.seen(Lookup, program.graph.tables.len() as u32 - 1, [address, NONE])
            }
            operation => program.seen(operation, 0, [a, b]),
        };
        if dice.below(6) == 0 {
            program.probes.push([word, dice.pick(&words)]);
        }
        words.push(word);
    }
    // Otherwise the shares of an input would be the leak of nearly every program.
    program.probes.retain(|_| dice.below(3) > 0);
    program
}

#[test]
fn the_search_agrees_with_brute_force() {
    let (mut dice, mut outcomes) = (Dice(1), [0; 3]);
    for number in 0..4000 {
        let (program, order, per_bit) = (tangle(&mut dice), 1 + dice.below(2), dice.below(4) == 0);
        let (graph, inputs, probes) = (&program.graph, &program.inputs, &program.probes);
        let found = Search { graph, inputs, probes, order, per_bit, threads: 1 }.run(|_| false);

        let (values, runs) = program.all_values();
        let masks = if per_bit { (0..32).map(|bit| 1 << bit).collect() } else { vec![u32::MAX] };
        let all = values.iter().cartesian_product(masks);
        let shifted = |&(values, mask): &(&Vec<u32>, u32)| {
            values.iter().map(|value| (value & mask) >> mask.trailing_zeros()).collect_vec()
        };
        let all = all.unique_by(shifted).collect_vec();
        let is_wrong = found.secure_order > 0 && any_set_leaks(&all, found.secure_order, runs);
        assert!(!is_wrong, "program {number} is not secure");
        for leak in found.suspects.iter().filter(|suspect| suspect.is_counted) {
            let seen = leak.probes.iter().map(|(alike, mask)| (&values[alike[0]], *mask));
            assert!(leaks(&seen.collect_vec(), runs), "program {number} has a false witness");
        }
        let has_leak = found.suspects.iter().any(|suspect| suspect.is_counted);
        outcomes[if has_leak { 1 } else { 2 * usize::from(found.secure_order < order) }] += 1;
    }
    let [secure, leaking, unknown] = outcomes;
    assert!(secure > 800 && leaking > 800 && unknown < 20, "{outcomes:?}");
}

/// One ISW gadget, which adds to `sum` if there is one. With no operands it is a refresh.
fn isw(
    program: &mut Program,
    dice: &mut Dice,
    sum: Option<&[u32]>,
    operands: &[&[u32]],
) -> Vec<u32> {
    let shares = program.sharings[0].len();
    let mut parts = (0..shares).map(|i| sum.iter().map(|sum| sum[i]).collect_vec()).collect_vec();
    let spare = program.spare.map(|spare| (spare, dice.below(shares)));
    let product = |program: &mut Program, i: usize, j: usize| match operands {
        [a, b] => {
            let mask = spare.filter(|&(_, partner)| partner == j && i < 2);
            let factor = mask.map_or(a[i], |(mask, _)| program.xor(a[i], mask));
            Some(program.seen(Operation::And, 0, [factor, b[j]]))
        }
        _ => None,
    };
    for (i, j) in (0..shares).tuple_combinations() {
        let (i, j) = if dice.below(2) == 0 { (i, j) } else { (j, i) };
        let random = program.random();
        program.probes.push([random, NONE]);
        let products = [product(program, i, j), product(program, j, i)].into_iter().flatten();
        parts[i].push(random);
        parts[j].push(products.fold(random, |sum, product| program.xor(sum, product)));
    }
    let add_up = |(i, mut parts): (usize, Vec<u32>)| {
        parts.extend(product(program, i, i));
        let turn = dice.below(parts.len());
        parts.rotate_left(turn);
        parts.into_iter().reduce(|a, b| program.xor(a, b)).expect("a share has parts")
    };
    parts.into_iter().enumerate().map(add_up).collect()
}

/// Gadgets on operands that are often related, and now and then a fault in any wire.
fn gadgets(dice: &mut Dice, shares: usize) -> Program {
    let mut program = Program { width: 1, ..Program::default() };
    let mut words = vec![program.sharing(shares), program.sharing(shares)];
    program.spare = (dice.below(3) == 0).then(|| program.random());
    for _ in 0..1 + dice.below(if shares == 2 { 4 } else { 2 }) {
        let [a, mut b, c] = [0; 3].map(|_| words[dice.below(words.len())].clone());
        if dice.below(2) == 0 && b != c {
            b = b.iter().zip(&c).map(|(&x, &y)| program.xor(x, y)).collect();
            words.push(b.clone());
        }
        words.push(match dice.below(4) {
            0 => isw(&mut program, dice, Some(&a), &[]),
            1 => isw(&mut program, dice, Some(&c), &[&a, &b]),
            _ => isw(&mut program, dice, None, &[&a, &b]),
        });
    }
    let count = program.graph.nodes.len();
    let (one, other) = (1 + dice.below(count - 1), dice.below(count));
    let node = &mut program.graph.nodes[one];
    match dice.below(3) {
        0 if node.operation != Operation::Input => {
            node.operands[dice.below(2)] = (other % one) as u32
        }
        1 => program.probes.push([one as u32, other as u32]),
        _ => {}
    }
    program
}

#[test]
fn the_proof_agrees_with_brute_force() {
    let (mut dice, mut outcomes, mut proved_with_spare) = (Dice(2), [[0; 2]; 2], 0);
    for number in 0..3000 {
        let shares = if number % 3 == 0 { 3 } else { 2 };
        let program = gadgets(&mut dice, shares);
        let proof = prove(&program.graph, &program.inputs, &program.sharings, &program.probes);
        let (values, runs) = program.all_values();
        let all = values.iter().unique().collect_vec();
        let (is_proved, has_leak) =
            (proof.obstacle.is_none(), any_bits_leak(&all, shares - 1, runs));
        if number < 200 {
            let probes = all.iter().map(|&values| (values, 1)).collect_vec();
            assert_eq!(has_leak, any_set_leaks(&probes, shares - 1, runs), "program {number}");
        }
        assert!(!(is_proved && has_leak), "program {number} is not secure");
        outcomes[usize::from(is_proved)][usize::from(has_leak)] += 1;
        let refreshes_inside = shares == 3 && program.spare.is_some() && proof.multiplications > 0;
        proved_with_spare += usize::from(is_proved && refreshes_inside);
    }
    assert!(proved_with_spare > 20, "{proved_with_spare}");
    let [[_, leaking], [proved, _]] = outcomes;
    assert!(proved > 600 && leaking > 600, "{outcomes:?}");
}

/// Two probes on x & y and x & (x ^ y) see three shares of x, although each product is sound.
#[test]
fn products_that_are_each_sound_may_not_compose() {
    for has_refresh in [false, true] {
        let (mut dice, mut program) = (Dice(3), Program { width: 1, ..Program::default() });
        let [x, y] = [0; 2].map(|_| program.sharing(3));
        let mut x_y = x.iter().zip(&y).map(|(&a, &b)| program.xor(a, b)).collect_vec();
        if has_refresh {
            x_y = isw(&mut program, &mut dice, Some(&x_y), &[]);
        }
        for (a, b) in [(&x, &y), (&x, &x_y)] {
            isw(&mut program, &mut dice, None, &[a, b]);
        }
        let (graph, inputs, probes) = (&program.graph, &program.inputs, &program.probes);
        let proof = prove(graph, inputs, &program.sharings, probes);
        let search = Search { graph, inputs, probes, order: 2, per_bit: false, threads: 1 };
        let found = search.run(|_| false);
        assert_eq!((proof.multiplications, proof.obstacle.is_none()), (2, has_refresh));
        assert_eq!(found.secure_order, if has_refresh { 2 } else { 1 });
    }
}
