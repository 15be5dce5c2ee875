//! Finds where the paths from an instruction meet again: its immediate post-dominator.

use crate::core::instruction::*;
use crate::core::program::Program;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};

/// In place of an address, the return from the function.
const RETURN: u32 = 1;
/// These bound the time that any firmware can make the search take.
const MOST_INSTRUCTIONS: usize = 1 << 15;
const MOST_CANDIDATES: usize = 1 << 10;

struct Function<'a> {
    program: &'a Program,
    /// Where given, other instructions do not count: a way out that no run takes, as on an error,
    /// would put the meeting at the function's end.
    executed: Option<&'a HashSet<u32>>,
}

impl Function<'_> {
    /// Whether an IT just before it makes it conditional. Data that looks like one only adds a path.
    fn may_be_skipped(&self, address: u32) -> bool {
        (1..=7).any(|halfwords| {
            let mut at = address.wrapping_sub(2 * halfwords);
            let Some(Instruction { op: Op::IfThen(state), .. }) = self.program.instruction(at)
            else {
                return false;
            };
            (0..4 - (state & 15).trailing_zeros().min(4)).any(|_| {
                at += self.program.instruction(at).map_or(2, |each| u32::from(each.bytes));
                at == address
            })
        })
    }

    /// Calls are stepped over.
    fn successors(&self, address: u32) -> Vec<u32> {
        let Some(Instruction { op, bytes, .. }) = self.program.instruction(address) else {
            return Vec::new();
        };
        let next = address + u32::from(*bytes);
        let (jumps, runs_on) = match *op {
            Op::Branch { condition, target } => (vec![target], condition != ALWAYS),
            Op::BranchOnZero { target, .. } => (vec![target], true),
            Op::TableBranch { bytes, .. } => (self.table_targets(next, bytes.into()), false),
            Op::Trap(_) | Op::Unknown(_) => (Vec::new(), false),
            _ if op.may_return() => (vec![RETURN], false),
            _ => return vec![next],
        };
        jumps.into_iter().chain((runs_on || self.may_be_skipped(address)).then_some(next)).collect()
    }

    /// A table of offsets ends where the nearest of its targets begins.
    fn table_targets(&self, table: u32, bytes: u32) -> Vec<u32> {
        let (mut targets, mut at) = (Vec::new(), table);
        while targets.iter().all(|&target| at < target) && targets.len() < 256 {
            let Some(word) = self.program.word(at) else { break };
            let target = table + 2 * (word >> (8 * (at % 4)) & ((1 << (8 * bytes)) - 1));
            at += bytes;
            if target < at {
                break;
            }
            targets.push(target);
        }
        targets
    }

    /// A shortest way from an instruction to the return that avoids another, without its ends.
    fn way_out(&self, from: u32, avoided: Option<u32>) -> Option<Vec<u32>> {
        let (mut came_from, mut queue) = (HashMap::from([(from, from)]), VecDeque::from([from]));
        while let Some(at) = queue.pop_front().filter(|_| came_from.len() < MOST_INSTRUCTIONS) {
            for next in self.successors(at) {
                if next == RETURN {
                    let back = std::iter::successors(Some(at), |at| Some(came_from[at]));
                    let mut way: Vec<_> = back.take_while(|&at| at != from).collect();
                    way.reverse();
                    return Some(way);
                }
                let counts = self.executed.is_none_or(|executed| executed.contains(&next));
                if counts
                    && Some(next) != avoided
                    && let Entry::Vacant(new) = came_from.entry(next)
                {
                    new.insert(at);
                    queue.push_back(next);
                }
            }
        }
        None
    }
}

/// None if the paths meet only on returning. `executed` are the instructions that some runs reach.
pub fn rejoin(program: &Program, address: u32, executed: &HashSet<u32>) -> Option<u32> {
    let whole = Function { program, executed: None };
    let successors = whole.successors(address);
    let are_seen = successors.iter().filter(|next| executed.contains(next)).count() > 1;
    let function = if are_seen { Function { program, executed: Some(executed) } } else { whole };
    let Some(way) = function.way_out(address, None) else {
        // In a loop without end, a branch back repeats something, and one forward skips something.
        return successors.into_iter().max();
    };
    let is_unavoidable = |&at: &u32| function.way_out(address, Some(at)).is_none();
    way.into_iter().take(MOST_CANDIDATES).find(is_unavoidable)
}
