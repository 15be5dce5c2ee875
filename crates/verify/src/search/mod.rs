//! Tries every set of one probe, then of two, and so on.

mod circuit;
mod count;
mod rows;
mod system;
mod unfold;

use crate::{InputByte, Probe};
use circuit::{Bit, Circuit};
use indexmap::IndexMap;
use itertools::Itertools;
use masklab_emulator::FlowGraph;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use unfold::Unfolding;

/// No search gets this far in time, and the observed bits must fit the narrower system.
const HIGHEST_ORDER: usize = 8;
/// Every single probe is tried, since each may be another line. A search of larger sets ends once
/// it has so many leaks, or so many sets that it cannot decide.
const ENOUGH_LEAKS: usize = 8;
const ENOUGH_UNDECIDED: usize = 2000;

pub struct Search<'a> {
    pub graph: &'a FlowGraph,
    pub inputs: &'a [InputByte],
    pub probes: &'a [Probe],
    pub order: usize,
    /// A probe sees one bit of its word.
    pub per_bit: bool,
    pub threads: usize,
}

/// Probes that together depend on a secret, or that could not be shown not to.
pub struct Suspect {
    /// For each: the indices of the probes that all see the same, and the bits seen of the first.
    pub probes: Vec<(Vec<usize>, u32)>,
    /// Whether counting has shown the leak.
    pub is_counted: bool,
    /// XORs of the seen bits that are worth sampling, each as a mask for each probe.
    pub sums: Vec<Vec<u32>>,
}

pub struct Searched {
    /// No set of this many probes depends on a secret.
    pub secure_order: usize,
    /// These are sets of one probe more.
    pub suspects: Vec<Suspect>,
    /// Whether the graph was too large to be taken whole.
    pub is_cut: bool,
}

/// Probes that see the same bits, in whatever order and inverted or not.
struct Alike {
    probes: Vec<usize>,
    /// Each with its place in the first probe's word.
    bits: Vec<(u8, [Bit; 2])>,
}

/// A bit, by its `Alike` and its place in that one's `bits`.
type Seen = (usize, usize);

struct Worker<'a> {
    circuit: &'a Circuit<'a>,
    probes: &'a [Alike],
    per_bit: bool,
    order: usize,
    /// The next probe to be the last of its sets. So all sets of early probes come first.
    next: AtomicUsize,
    suspects: Mutex<Vec<Suspect>>,
    leaks: AtomicUsize,
    is_stopped: AtomicBool,
}

impl Search<'_> {
    /// `must_stop` is asked on this thread many times a second, and told whether a leak is known.
    pub fn run(&self, mut must_stop: impl FnMut(bool) -> bool) -> Searched {
        let circuit = Circuit::new(self.graph, self.inputs);
        let (probes, is_cut) = self.distinct_probes(&circuit);
        // With as many probes as there are bits, more cannot see more.
        let bits = probes.iter().map(|alike| if self.per_bit { alike.bits.len() } else { 1 }).sum();
        let (mut secure_order, mut suspects) = (0, Vec::new());
        for order in 1..=self.order.min(bits).min(HIGHEST_ORDER) {
            let worker = Worker {
                circuit: &circuit,
                probes: &probes,
                per_bit: self.per_bit,
                order,
                next: AtomicUsize::new(0),
                suspects: Mutex::default(),
                leaks: AtomicUsize::new(0),
                is_stopped: AtomicBool::new(false),
            };
            worker.run_on(self.threads, &mut must_stop);
            suspects = worker.suspects.into_inner().expect("no worker panics");
            if worker.is_stopped.into_inner() || !suspects.is_empty() {
                break;
            }
            secure_order = order;
        }
        if secure_order == bits {
            secure_order = self.order;
        }
        suspects.sort_by_key(|suspect| suspect.probes.iter().map(|probe| probe.0[0]).max());
        Searched { secure_order: if is_cut { 0 } else { secure_order }, suspects, is_cut }
    }

    fn distinct_probes(&self, circuit: &Circuit) -> (Vec<Alike>, bool) {
        let (mut distinct, mut is_cut) = (IndexMap::new(), false);
        for (index, &probe) in self.probes.iter().enumerate() {
            let Some(word) = circuit.observe(probe) else {
                is_cut = true;
                continue;
            };
            let mut bits = (0..).zip(word).filter(|&(_, bit)| bit != [0; 2]).collect_vec();
            bits.sort_by_key(|&(_, bit)| bit);
            bits.dedup_by_key(|&mut (_, bit)| bit);
            if !bits.is_empty() {
                let key = bits.iter().map(|&(_, bit)| bit).collect_vec();
                distinct.entry(key).or_insert(Alike { probes: vec![], bits }).probes.push(index);
            }
        }
        // Shallow probes are the quickest to decide, and a flaw of a gadget shows in its first use.
        let depth = |alike: &Alike| {
            let bits = alike.bits.iter().flat_map(|(_, bits)| bits);
            bits.map(|&bit| circuit.depths[bit as usize / 2]).max()
        };
        (distinct.into_values().sorted_by_cached_key(depth).collect(), is_cut)
    }
}

impl Worker<'_> {
    fn run_on(&self, threads: usize, must_stop: &mut impl FnMut(bool) -> bool) {
        let (working, all_done) = std::sync::mpsc::channel::<()>();
        std::thread::scope(|scope| {
            for working in vec![working; threads] {
                scope.spawn(move || {
                    self.work();
                    drop(working);
                });
            }
            let timeout = Err(std::sync::mpsc::RecvTimeoutError::Timeout);
            while all_done.recv_timeout(Duration::from_millis(20)) == timeout {
                self.is_stopped.fetch_or(must_stop(self.leaks.load(Relaxed) > 0), Relaxed);
            }
        });
    }

    fn work(&self) {
        // Several probes of bits may fall on one word.
        let sizes = if self.per_bit { 1..=self.order } else { self.order..=self.order };
        let lasts = std::iter::repeat_with(|| self.next.fetch_add(1, Relaxed));
        for last in lasts.take_while(|&last| last < self.probes.len()) {
            for mut words in sizes.clone().flat_map(|size| (0..last).combinations(size - 1)) {
                if self.is_stopped.load(Relaxed) {
                    return;
                }
                words.push(last);
                self.try_words(&words);
            }
        }
    }

    fn try_words(&self, words: &[usize]) {
        let bits_of = |&word: &usize| (0..self.probes[word].bits.len()).map(move |at| (word, at));
        let seen = words.iter().flat_map(bits_of).collect_vec();
        let Some(suspect) = self.examine(&seen) else { return };
        if !self.per_bit {
            return self.note(suspect);
        }
        // Sets that leave out a word are tried with the words that they have.
        let has_all =
            |bits: &Vec<Seen>| bits.iter().dedup_by(|a, b| a.0 == b.0).count() == words.len();
        let sets = seen.into_iter().combinations(self.order);
        for bits in sets.take_while(|_| !self.is_stopped.load(Relaxed)).filter(has_all) {
            if let Some(suspect) = self.examine(&bits) {
                let is_counted = suspect.is_counted;
                self.note(suspect);
                if is_counted {
                    return;
                }
            }
        }
    }

    fn note(&self, suspect: Suspect) {
        let mut suspects = self.suspects.lock().expect("no worker panics");
        self.leaks.fetch_add(suspect.is_counted.into(), Relaxed);
        suspects.push(suspect);
        if self.order > 1 {
            let leaks = self.leaks.load(Relaxed);
            let has_enough = leaks >= ENOUGH_LEAKS || suspects.len() >= ENOUGH_UNDECIDED;
            self.is_stopped.fetch_or(has_enough, Relaxed);
        }
    }

    /// None if these bits together do not depend on any secret.
    fn examine(&self, seen: &[Seen]) -> Option<Suspect> {
        let bit = |&(word, at): &Seen| self.probes[word].bits[at];
        let observed = seen.iter().map(|each| bit(each).1).collect_vec();
        let (is_counted, sums) = match decide::<4>(self.circuit, &observed) {
            Decision::TooWide(_) => decide::<16>(self.circuit, &observed),
            decision => decision,
        }
        .suspicion()?;
        let by_probe = seen.chunk_by(|a, b| a.0 == b.0 && !self.per_bit).collect_vec();
        let mask = |bits: &[Seen], is_taken: &dyn Fn(&Seen) -> bool| {
            bits.iter().filter(|each| is_taken(each)).map(|each| 1 << bit(each).0).sum()
        };
        let probe = |bits: &&[Seen]| (self.probes[bits[0].0].probes.clone(), mask(bits, &|_| true));
        let masks = |rows: Vec<usize>| {
            let is_taken = |each: &Seen| rows.iter().any(|&row| seen[row] == *each);
            by_probe.iter().map(|bits| mask(bits, &is_taken)).collect()
        };
        Some(Suspect {
            probes: by_probe.iter().map(probe).collect(),
            is_counted,
            sums: sums.into_iter().map(masks).collect(),
        })
    }
}

/// All but the first have the XORs of rows that are worth sampling.
enum Decision {
    Independent,
    Leak(Vec<Vec<usize>>),
    TooManyVariables(Vec<Vec<usize>>),
    TooWide(Vec<Vec<usize>>),
}

impl Decision {
    fn suspicion(self) -> Option<(bool, Vec<Vec<usize>>)> {
        match self {
            Self::Independent => None,
            Self::Leak(sums) => Some((true, sums)),
            Self::TooManyVariables(sums) | Self::TooWide(sums) => Some((false, sums)),
        }
    }
}

fn decide<const N: usize>(circuit: &Circuit, observed: &[[Bit; 2]]) -> Decision {
    let mut unfolding = Unfolding::<N>::new(circuit, observed);
    let Some(mut system) = unfolding.finish() else {
        return Decision::TooWide(unfolding.unmasked_sums());
    };
    system.simplify();
    if system.secrets.is_empty() {
        return Decision::Independent;
    }
    let mut parts = system.parts();
    parts.sort_by_key(|part| part.randoms.len());
    for part in parts {
        match count::depends_on_secrets(circuit, &part) {
            Some(true) => return Decision::Leak(unfolding.unmasked_sums()),
            None => return Decision::TooManyVariables(unfolding.unmasked_sums()),
            Some(false) => {}
        }
    }
    Decision::Independent
}
