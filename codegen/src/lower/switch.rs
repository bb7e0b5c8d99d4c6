//! Switches: a dominant case first, then a binary search down to jump tables and single cases.

use iced_x86::Code::*;
use jitra_opt::ir::{Block, SwitchCase, Temp};

use super::Lowerer;
use super::builder::{Source, imm};
use super::integer::CMP;
use crate::mir::{Arg, Repr, Step, Target};
use crate::x64::Cond;

/// Fewer cases than this are compared one by one.
const FEW_CASES: usize = 4;
/// A table may have this many entries for each case.
const SPARSENESS: i64 = 6;
/// A case that takes this share of the executions is tested before the others.
const DOMINANT: f32 = 0.6;
const DEFAULT: Target = Target::Successor(0);

impl Lowerer<'_> {
    fn compare_key(&mut self, key: Arg, value: i32) {
        self.b.x86(
            CMP.code(Source::Immediate(value.into()), false),
            &[key, imm(value)],
        );
    }

    fn test_case(&mut self, key: Arg, case: &SwitchCase) {
        self.compare_key(key, case.key);
        self.b.step(Step::Jump(
            Some(Cond::Equal),
            Target::Successor(case.successor),
        ));
    }

    fn jump_table(&mut self, key: Arg, scratch: Arg, cases: &[SwitchCase], entries: i64) {
        let first = cases[0].key;
        let mut table = vec![0; entries as usize];
        for case in cases {
            table[case.key.wrapping_sub(first) as usize] = case.successor;
        }
        let index = if first == 0 { key } else { scratch };
        if first != 0 {
            self.b
                .x86(Lea_r32_m, &[index, key.at(first.wrapping_neg())]);
        }
        self.compare_key(index, entries as i32);
        self.b.step(Step::Jump(Some(Cond::AboveOrEqual), DEFAULT));
        self.b.step(Step::JumpTable {
            index: index.id(),
            scratch: scratch.id(),
            table,
        });
    }

    pub fn switch(&mut self, block: Block, key: Temp, cases: &[SwitchCase]) {
        let key = self.value(key);
        let (key, scratch) = (self.b.read(key), self.b.scratch(Repr::I32));
        let edges = &self.graph[block].succs;
        let is_dominant =
            |case: &&SwitchCase| edges[case.successor as usize].probability > DOMINANT;
        if let [dominant] = cases.iter().filter(is_dominant).collect::<Vec<_>>()[..]
            && cases.len() >= FEW_CASES
        {
            self.test_case(key, dominant);
        }
        let mut pending = vec![(self.b.label(), cases)];
        while let Some((label, cases)) = pending.pop() {
            self.b.bind(label);
            if cases.len() < FEW_CASES {
                cases.iter().for_each(|case| self.test_case(key, case));
                self.b.step(Step::Jump(None, DEFAULT));
                continue;
            }
            let entries = i64::from(cases[cases.len() - 1].key) - i64::from(cases[0].key) + 1;
            if entries <= SPARSENESS * cases.len() as i64 {
                self.jump_table(key, scratch, cases, entries);
                continue;
            }
            let (lower, upper) = cases.split_at(cases.len() / 2);
            self.compare_key(key, upper[0].key);
            pending.push((self.b.branch(Cond::GreaterOrEqual), upper));
            pending.push((self.b.label(), lower));
        }
        self.b.end();
    }
}
