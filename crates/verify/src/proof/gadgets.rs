//! Finds the ISW multiplications and refreshes of a graph.
//!
//! Which random word belongs to which pair of shares is only guessed here: `classes` then holds the
//! graph to it, and a wrong guess ends in no proof. What is exact is that a gadget has one random
//! word for each pair, and that the products of its pairs are those of its two operands.
//!
//! A random word that is in no gadget counts as public. So an operand that a gadget refreshes as it
//! goes is still the same operand.

use super::sharings::Sources;
use itertools::Itertools;
use masklab_emulator::{FlowGraph, Operation};
use rustc_hash::{FxHashMap, FxHashSet};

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
    /// For each share, the nodes of both operands as they are multiplied with each other. A refresh
    /// has none.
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

/// Pairs that may yet make up a gadget.
#[derive(Default)]
struct Run {
    pairs: Vec<Pair>,
    seen: FxHashSet<(u8, u8)>,
}

impl Run {
    /// Returns all pairs once there is one for every two shares.
    fn add(&mut self, pair: Pair, shares: usize) -> Option<Vec<Pair>> {
        let [i, j] = pair.shares;
        if self.seen.contains(&(i.min(j), i.max(j))) {
            *self = Self::default();
        }
        self.seen.insert((i.min(j), i.max(j)));
        self.pairs.push(pair);
        (self.pairs.len() == shares * (shares - 1) / 2).then(|| std::mem::take(self).pairs)
    }
}

impl Gadgets {
    pub fn find(sources: &Sources, sharings: &[&[u32]], shares: usize) -> Self {
        let guesser = Guesser::run(sources, sharings);
        let (mut products, mut refresh, mut runs) = (Run::default(), Run::default(), Vec::new());
        // The words of one gadget follow each other, but for those that refresh its operands.
        for pair in guesser.uses.iter().filter_map(|uses| guesser.pair(uses)) {
            if pair.products.is_some() {
                refresh = Run::default();
                runs.extend(products.add(pair, shares));
            } else if let Some(pairs) = refresh.add(pair, shares) {
                products = Run::default();
                runs.push(pairs);
            }
        }
        let origins = Origins::new(&guesser, runs.iter().flatten().map(|pair| pair.random));
        let mut found = Self::default();
        for pairs in runs {
            let is_refresh = pairs[0].products.is_none();
            let operands = if is_refresh { Some(vec![]) } else { origins.operands(&pairs, shares) };
            if let Some(operands) = operands {
                let gadget = found.gadgets.len() as u32;
                found.gadgets.push(Gadget { operands });
                found.pairs.extend(pairs.into_iter().map(|pair| Pair { gadget, ..pair }));
            }
        }
        found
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
}

/// Tells which words differ only by public random words.
struct Origins<'a> {
    guesser: &'a Guesser<'a>,
    /// For each node, the node that it is without those words.
    of_nodes: Vec<u32>,
    /// The products of two words of one share, rising, by the origins of those.
    diagonals: FxHashMap<[u32; 2], Vec<u32>>,
}

impl<'a> Origins<'a> {
    fn new(guesser: &'a Guesser, in_gadgets: impl Iterator<Item = u32>) -> Self {
        let in_gadgets = FxHashSet::from_iter(in_gadgets);
        let is_public = |node: u32| {
            matches!(guesser.guesses[node as usize], Guess::Random(_))
                && !in_gadgets.contains(&node)
        };
        let mut origins = Self { guesser, of_nodes: Vec::new(), diagonals: FxHashMap::default() };
        for (index, node) in (0..).zip(&guesser.graph.nodes) {
            let origin = match (node.operation, node.operands) {
                (Operation::Xor, [word, mask, ..] | [mask, word, ..])
                    if is_public(mask) && guesser.share(word).is_some() =>
                {
                    origins.of_nodes[word as usize]
                }
                _ => index,
            };
            origins.of_nodes.push(origin);
            if node.operation == Operation::And && guesser.share(index).is_some() {
                origins.diagonals.entry(origins.factors(index)).or_default().push(index);
            }
        }
        origins
    }

    fn factors(&self, product: u32) -> [u32; 2] {
        let [a, b] = self.guesser.factors(product).map(|node| self.of_nodes[node as usize]);
        [a.min(b), a.max(b)]
    }

    /// Nodes a and b such that the products of each pair i, j are a[i] & b[j] and a[j] & b[i].
    fn operands(&self, pairs: &[Pair], shares: usize) -> Option<Vec<[u32; 2]>> {
        let mut operands = vec![None::<[u32; 2]>; shares];
        for pair in pairs.iter().filter(|pair| pair.shares.contains(&0)) {
            // Each product, as its factor of share 0 and its other one.
            let [one, other] = pair.products?.map(|product| match self.factors(product) {
                [x, y] if self.guesser.share(x) == Some(0) => [x, y],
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
        let as_multiplied = |&[a, b]: &[u32; 2]| {
            let products = self.diagonals.get(&[a.min(b), a.max(b)]).map_or(&[][..], Vec::as_slice);
            let own = products.iter().rfind(|&&node| node < pairs[pairs.len() - 1].random);
            let nodes = own.or(products.first()).map_or([a, b], |&node| self.guesser.factors(node));
            if self.of_nodes[nodes[0] as usize] == a { nodes } else { [nodes[1], nodes[0]] }
        };
        pairs.iter().all(fits).then(|| operands.iter().map(as_multiplied).collect())
    }
}
