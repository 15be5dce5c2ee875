//! Says of each word which intermediate of an ideal masked circuit it is.
//!
//! In that circuit all is done share by share, except in the gadgets. A gadget has a random word r
//! for each pair of shares. One of the two takes r, and the other r with the pair's products: call
//! what share i takes from its pair with j z(i, j). The output's share i is the XOR of all z(i, j)
//! and of the product of the operands' shares i. Any public word may be added anywhere.

use super::forms::{Form, Forms, moved_back};
use super::gadgets::Gadgets;
use super::sharings::Sources;
use masklab_emulator::{FlowGraph, NONE, Node, Operation};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// It depends on no secret, and on no random word of a sharing or a gadget.
    Public,
    Share(Share),
    /// The AND of two words of different shares, which is this node.
    Product(u32),
    /// A pair's random word with some of its two products, which are the bits of `products`.
    Pair {
        pair: u32,
        products: u8,
    },
    /// A function of what one probe of the ideal circuit sees. Nothing more can be made of it.
    Spent,
    /// It may join shares.
    Other,
}

/// A function of the shares with one index, and of z(index, j) for any j.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub index: u8,
    /// If it is linear, it is this form plus z(index, j) of `gadget` for each j in `partners`.
    form: Option<Form>,
    gadget: u32,
    partners: u128,
}

impl Share {
    fn of(index: u8, form: Option<Form>) -> Self {
        Self { index, form, gadget: NONE, partners: 0 }
    }

    /// Its form, if that is all there is to it.
    pub fn whole_form(&self) -> Option<Form> {
        self.form.filter(|_| self.partners == 0)
    }
}

pub struct Classes<'a> {
    graph: &'a FlowGraph,
    gadgets: &'a Gadgets,
    shares: usize,
    inputs: u32,
    pub forms: Forms,
    pub of_nodes: Vec<Class>,
    /// For each node, the bits that are not always zero.
    used_bits: Vec<u32>,
    /// The gadget whose operands have these two nodes as one share.
    diagonals: FxHashMap<[u32; 2], u32>,
}

impl<'a> Classes<'a> {
    pub fn new(
        sources: &Sources<'a>,
        sharings: &[&[u32]],
        gadgets: &'a Gadgets,
        shares: usize,
    ) -> Self {
        let graph = sources.graph;
        let mut classes = Self {
            graph,
            gadgets,
            shares,
            inputs: sharings.len() as u32,
            forms: Forms::new(),
            of_nodes: Vec::with_capacity(graph.nodes.len()),
            used_bits: Vec::with_capacity(graph.nodes.len()),
            diagonals: FxHashMap::default(),
        };
        for (number, gadget) in (0..).zip(&gadgets.gadgets) {
            for &[a, b] in &gadget.operands {
                classes.diagonals.extend([([a, b], number), ([b, a], number)]);
            }
        }
        let mut of_inputs = FxHashMap::default();
        for (word, nodes) in (0..).zip(sharings) {
            let form = Some(classes.forms.word(word));
            of_inputs
                .extend((0..).zip(*nodes).map(|(share, &node)| (node, Share::of(share, form))));
        }
        let mut pairs = (0..).zip(&gadgets.pairs).peekable();
        for (index, node) in (0..).zip(&graph.nodes) {
            let class = if let Some(&share) = of_inputs.get(&index) {
                Class::Share(share)
            } else if let Some((pair, _)) = pairs.next_if(|(_, pair)| pair.random == index) {
                Class::Pair { pair, products: 0 }
            } else if sources.is_secret(node) {
                Class::Other
            } else {
                classes.computed(index, node)
            };
            classes.of_nodes.push(class);
            classes.used_bits.push(classes.bits_used_by(node));
        }
        classes
    }

    /// The words of the forms are the inputs, and then two for each gadget: its output, and the
    /// product of its operands' shares with one index. That product is no sharing.
    fn output_word(&self, gadget: u32) -> u32 {
        self.inputs + 2 * gadget
    }

    /// The form of a node, if it is one share of a linear map of inputs and gadgets' outputs.
    pub fn sharing_form(&self, node: u32) -> Option<(u8, Form)> {
        let Class::Share(share) = self.of_nodes[node as usize] else { return None };
        Some((share.index, share.whole_form()?))
    }

    pub fn is_of_sharings(&self, form: Form) -> bool {
        let is_sharing = |word: u32| word < self.inputs || (word - self.inputs).is_multiple_of(2);
        self.forms.bits(form).flatten().all(|&(word, _)| is_sharing(word))
    }

    /// The class of the XOR of two nodes, of which the second may be `NONE`.
    pub fn of_sum(&mut self, a: u32, b: u32) -> Class {
        let class = |node: u32| *self.of_nodes.get(node as usize).unwrap_or(&Class::Public);
        let (one, other) = (class(a), class(b));
        let sum = self.sum(one, other, b).or_else(|| self.sum(other, one, a));
        sum.unwrap_or(Class::Other)
    }

    fn sum(&mut self, one: Class, other: Class, other_node: u32) -> Option<Class> {
        match (one, other) {
            (_, Class::Public) => Some(one),
            (Class::Product(product), _) => {
                let factors = &self.graph.nodes[product as usize].operands[..2];
                factors.contains(&other_node).then_some(Class::Spent)
            }
            (Class::Pair { pair, products }, Class::Product(product)) => {
                let own = self.gadgets.pairs[pair as usize].products?;
                let which = own.iter().position(|&node| node == product)?;
                Some(Class::Pair { pair, products: products ^ 1 << which })
            }
            (Class::Pair { pair, products }, Class::Pair { pair: same, products: others })
                if pair == same =>
            {
                let own = self.gadgets.pairs[pair as usize].products;
                match products ^ others {
                    0 => Some(Class::Public),
                    3 => None,
                    which => Some(Class::Product(own?[usize::from(which) - 1])),
                }
            }
            (Class::Pair { pair, .. }, _) => {
                let indices = self.gadgets.pairs[pair as usize].shares;
                indices.into_iter().find_map(|index| self.sum_within(index, one, other))
            }
            (Class::Share(share), Class::Share(_)) => self.sum_within(share.index, one, other),
            _ => None,
        }
    }

    fn sum_within(&mut self, index: u8, one: Class, other: Class) -> Option<Class> {
        let (a, b) = (self.as_share(one, index)?, self.as_share(other, index)?);
        let is_one_gadget = a.partners == 0 || b.partners == 0 || a.gadget == b.gadget;
        let (Some(form_a), Some(form_b), true) = (a.form, b.form, is_one_gadget) else {
            return Some(Class::Share(Share::of(index, None)));
        };
        let (form, gadget) =
            (self.forms.add(form_a, form_b), if a.partners == 0 { b } else { a }.gadget);
        Some(Class::Share(self.with_partners(index, form, gadget, a.partners ^ b.partners)))
    }

    fn as_share(&mut self, class: Class, index: u8) -> Option<Share> {
        match class {
            Class::Share(share) if share.index == index => Some(share),
            Class::Pair { pair, products } => {
                let pair = &self.gadgets.pairs[pair as usize];
                let all = if pair.products.is_some() { 3 } else { 0 };
                let partner = match pair.shares {
                    [first, second] if first == index && products == 0 => second,
                    [first, second] if second == index && products == all => first,
                    _ => return None,
                };
                Some(self.with_partners(index, Forms::ZERO, pair.gadget, 1 << partner))
            }
            _ => None,
        }
    }

    fn with_partners(&mut self, index: u8, mut form: Form, gadget: u32, partners: u128) -> Share {
        if (partners.count_ones() as usize) < self.shares - 1 {
            return Share { index, form: Some(form), gadget, partners };
        }
        let is_product = !self.gadgets.gadgets[gadget as usize].operands.is_empty();
        for word in 0..=u32::from(is_product) {
            let word = self.forms.word(self.output_word(gadget) + word);
            form = self.forms.add(form, word);
        }
        Share::of(index, Some(form))
    }

    fn computed(&mut self, index: u32, node: &Node) -> Class {
        let [a, b, ..] = node.operands;
        let are_apart = || self.used_bits[a as usize] & self.used_bits[b as usize] == 0;
        match node.operation {
            Operation::Xor => return self.of_sum(a, b),
            Operation::Or | Operation::Add if are_apart() => return self.of_sum(a, b),
            _ => {}
        }
        let classes = self.graph.sources(node).map(|source| self.of_nodes[source]);
        let classes: Vec<_> = classes.filter(|&class| class != Class::Public).collect();
        let share = |class: &Class| if let Class::Share(s) = class { Some(s.index) } else { None };
        match classes[..] {
            [] => Class::Public,
            [Class::Share(one)] => Class::Share(Share::of(one.index, self.linear(node, one))),
            [Class::Product(_) | Class::Pair { .. } | Class::Spent] => Class::Spent,
            [Class::Share(one), Class::Share(other)] if node.operation == Operation::And => {
                if one.index != other.index {
                    return Class::Product(index);
                }
                let diagonal = self.diagonals.get(&[a, b]).map(|&g| self.output_word(g) + 1);
                Class::Share(Share::of(one.index, diagonal.map(|word| self.forms.word(word))))
            }
            [Class::Share(one), ..] if classes.iter().all(|c| share(c) == Some(one.index)) => {
                Class::Share(Share::of(one.index, None))
            }
            _ => Class::Other,
        }
    }

    /// The form of an operation on one share and on public words, if it has one.
    fn linear(&mut self, node: &Node, share: Share) -> Option<Form> {
        let form = share.whole_form()?;
        let mut operands = self.graph.sources(node).map(|source| &self.graph.nodes[source]);
        let constant = operands.find(|operand| operand.operation == Operation::Constant);
        match node.operation {
            Operation::And => Some(self.forms.masked(form, constant?.parameter)),
            Operation::Or => Some(self.forms.masked(form, !constant?.parameter)),
            operation if moves_bits(operation) => {
                Some(self.forms.moved(form, operation, node.parameter))
            }
            _ => None,
        }
    }

    fn bits_used_by(&self, node: &Node) -> u32 {
        let [a, b] = [0, 1].map(|at| *self.used_bits.get(node.operands[at] as usize).unwrap_or(&0));
        match node.operation {
            Operation::Constant => node.parameter,
            Operation::InputByte => 0xff,
            Operation::And => a & b,
            Operation::Or => a | b,
            Operation::Xor => {
                let [x, y, ..] = node.operands;
                (a | b) & !(self.copied_bits(x, y) | self.copied_bits(y, x))
            }
            Operation::Add if a & b == 0 => a | b,
            operation if moves_bits(operation) => (0..32)
                .filter_map(|at| Some((a >> moved_back(operation, node.parameter, at)? & 1) << at))
                .sum(),
            _ => u32::MAX,
        }
    }

    /// The bits in which `part` equals `whole`, since it is that word ANDed with a constant.
    fn copied_bits(&self, part: u32, whole: u32) -> u32 {
        let node = &self.graph.nodes[part as usize];
        let mask = match node.operands {
            [word, mask, ..] | [mask, word, ..] if word == whole => mask,
            _ => return 0,
        };
        match self.graph.nodes.get(mask as usize) {
            Some(mask)
                if node.operation == Operation::And && mask.operation == Operation::Constant =>
            {
                mask.parameter
            }
            _ => 0,
        }
    }
}

fn moves_bits(operation: Operation) -> bool {
    use Operation::*;
    matches!(operation, ShiftLeft | ShiftRight | ShiftSigned | Rotate)
}
