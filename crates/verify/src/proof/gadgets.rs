//! Finds the ISW multiplications and refreshes of a graph.
//!
//! Which random word belongs to which pair of shares is only guessed here: `classes` then holds the
//! graph to it, and a wrong guess ends in no proof. What is exact is that a gadget has one random
//! word for each pair, and that the products of its pairs are those of its two operands.

use super::sharings::Sources;
use itertools::Itertools;
use masklab_emulator::{FlowGraph, Operation};
use rustc_hash::FxHashSet;

/// A random word r, and the two shares between which it stands.
pub struct Pair {
    pub random: u32,
    pub gadget: u32,
    /// The first takes r alone, and the second r with both products.
    pub shares: [u8; 2],
    /// The nodes of those products. A refresh has none.
    pub products: Option<[u32; 2]>,
}

pub struct Gadget {
    /// The nodes of both operands, for each share. A refresh has none.
    pub operands: Vec<[u32; 2]>,
}

#[derive(Default)]
pub struct Gadgets {
    pub gadgets: Vec<Gadget>,
    /// Their random words rise.
    pub pairs: Vec<Pair>,
}

#[derive(Clone, Copy, PartialEq)]
enum Guess {
    Unshared,
    Share(u8),
    Product,
    /// A random word by its index among the `Uses`, alone or with products.
    Random(u32),
    WithProducts(u32),
    /// An XOR of random words that has not yet been added to a share.
    Loose,
}

/// What a random word was added to.
struct Uses {
    random: u32,
    shares: Vec<u8>,
    products: Vec<u32>,
}

struct Guesser<'a> {
    graph: &'a FlowGraph,
    guesses: Vec<Guess>,
    uses: Vec<Uses>,
}

impl Gadgets {
    pub fn find(sources: &Sources, sharings: &[&[u32]], shares: usize) -> Self {
        let guesser = Guesser::run(sources, sharings);
        let (mut found, mut run, mut seen) = (Self::default(), Vec::new(), FxHashSet::default());
        // The words of one gadget follow each other. Those that make up none count as public.
        for pair in guesser.uses.iter().filter_map(|uses| guesser.pair(uses)) {
            let [i, j] = pair.shares;
            let key = (i.min(j), i.max(j));
            let differs = |first: &Pair| first.products.is_some() != pair.products.is_some();
            if run.first().is_some_and(differs) || seen.contains(&key) {
                run.clear();
                seen.clear();
            }
            seen.insert(key);
            run.push(pair);
            if run.len() == shares * (shares - 1) / 2 {
                found.add(&guesser, std::mem::take(&mut run), shares);
                seen.clear();
            }
        }
        found
    }

    fn add(&mut self, guesser: &Guesser, pairs: Vec<Pair>, shares: usize) {
        let is_refresh = pairs[0].products.is_none();
        let operands = if is_refresh { Some(vec![]) } else { guesser.operands(&pairs, shares) };
        if let Some(operands) = operands {
            let gadget = self.gadgets.len() as u32;
            self.gadgets.push(Gadget { operands });
            self.pairs.extend(pairs.into_iter().map(|pair| Pair { gadget, ..pair }));
        }
    }
}

impl<'a> Guesser<'a> {
    fn run(sources: &Sources<'a>, sharings: &[&[u32]]) -> Self {
        let graph = sources.graph;
        let guesses = vec![Guess::Unshared; graph.nodes.len()];
        let mut guesser = Self { graph, guesses, uses: Vec::new() };
        for (share, &node) in sharings.iter().flat_map(|nodes| nodes.iter().enumerate()) {
            guesser.guesses[node as usize] = Guess::Share(share as u8);
        }
        for (index, node) in graph.nodes.iter().enumerate() {
            if guesser.guesses[index] != Guess::Unshared {
                continue;
            }
            let [a, b, ..] = node.operands;
            guesser.guesses[index] = if sources.is_random_word(node) {
                guesser.uses.push(Uses { random: index as u32, shares: vec![], products: vec![] });
                Guess::Random(guesser.uses.len() as u32 - 1)
            } else if node.operation == Operation::Xor {
                guesser.sum(a, b).or_else(|| guesser.sum(b, a)).unwrap_or(Guess::Loose)
            } else {
                let mut shares = graph.sources(node).filter_map(|at| guesser.share(at as u32));
                match (shares.next(), shares.next()) {
                    (Some(i), Some(j)) if i != j && node.operation == Operation::And => {
                        Guess::Product
                    }
                    (Some(i), _) => Guess::Share(i),
                    _ => Guess::Unshared,
                }
            };
        }
        guesser
    }

    fn share(&self, node: u32) -> Option<u8> {
        if let Guess::Share(share) = self.guesses[node as usize] { Some(share) } else { None }
    }

    fn sum(&mut self, a: u32, b: u32) -> Option<Guess> {
        match (self.guesses[a as usize], self.guesses[b as usize]) {
            (Guess::Share(share), _) => {
                self.add_to_share(b, share);
                Some(Guess::Share(share))
            }
            (Guess::Random(random) | Guess::WithProducts(random), Guess::Product) => {
                self.uses[random as usize].products.push(b);
                Some(Guess::WithProducts(random))
            }
            _ => None,
        }
    }

    fn add_to_share(&mut self, node: u32, share: u8) {
        let mut open = vec![node as usize];
        while let Some(index) = open.pop() {
            match self.guesses[index] {
                Guess::Random(random) => self.uses[random as usize].shares.push(share),
                Guess::Loose => {
                    self.guesses[index] = Guess::Share(share);
                    open.extend(self.graph.sources(&self.graph.nodes[index]));
                }
                _ => {}
            }
        }
    }

    fn factors(&self, product: u32) -> [u32; 2] {
        let [a, b, ..] = self.graph.nodes[product as usize].operands;
        [a.min(b), a.max(b)]
    }

    fn pair(&self, uses: &Uses) -> Option<Pair> {
        let (shares, products) = match (&uses.shares[..], &uses.products[..]) {
            (&[i, j], []) => ([i, j], None),
            (&[i], &[one, other]) => {
                let factors = self.factors(one).into_iter();
                (
                    [i, factors.filter_map(|node| self.share(node)).find(|&j| j != i)?],
                    Some([one, other]),
                )
            }
            _ => return None,
        };
        (shares[0] != shares[1]).then_some(Pair {
            random: uses.random,
            gadget: 0,
            shares,
            products,
        })
    }

    /// Nodes a and b such that the products of each pair i, j are a[i] & b[j] and a[j] & b[i].
    fn operands(&self, pairs: &[Pair], shares: usize) -> Option<Vec<[u32; 2]>> {
        let mut operands = vec![None::<[u32; 2]>; shares];
        for pair in pairs.iter().filter(|pair| pair.shares.contains(&0)) {
            // Each product, as its factor of share 0 and its other one.
            let [one, other] = pair.products?.map(|product| match self.factors(product) {
                [x, y] if self.share(x) == Some(0) => [x, y],
                [x, y] => [y, x],
            });
            let [a, _] = *operands[0].get_or_insert([one[0], other[0]]);
            let of_partner = if one[0] == a { [other[1], one[1]] } else { [one[1], other[1]] };
            operands[usize::from(pair.shares[0] + pair.shares[1])] = Some(of_partner);
        }
        let operands: Vec<_> = operands.into_iter().collect::<Option<_>>()?;
        let fits = |pair: &Pair| {
            let [[a_i, b_i], [a_j, b_j]] = pair.shares.map(|share| operands[usize::from(share)]);
            let expected = [[a_i, b_j], [a_j, b_i]].map(|[x, y]| [x.min(y), x.max(y)]);
            let found = pair.products.into_iter().flatten().map(|product| self.factors(product));
            found.sorted().eq(expected.into_iter().sorted())
        };
        pairs.iter().all(fits).then_some(operands)
    }
}
