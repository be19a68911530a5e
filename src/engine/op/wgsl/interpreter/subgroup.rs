//! The operations by which the active lanes of a subgroup share values. A subgroup is a run of adjacent lanes.

use naga::{BinaryOperator, CollectiveOperation, GatherMode, ScalarKind, SubgroupOperation};

use super::arithmetic::{binary, convert, greatest, least};
use super::machine::{Frame, Machine, Outcome, Value};

impl<'a> Machine<'a> {
    fn subgroups<'l>(&self, active: &'l [usize]) -> impl Iterator<Item = &'l [usize]> + use<'l> {
        let size = self.subgroup_size;
        active.chunk_by(move |a, b| a / size == b / size)
    }

    pub fn ballot(&self, votes: &[u32], active: &[usize]) -> Value {
        let mut value = vec![0; 4 * self.lanes];
        for subgroup in self.subgroups(active) {
            let ayes = subgroup.iter().filter(|&&lane| votes[lane] != 0);
            let bits = ayes.fold(0u128, |bits, lane| bits | 1 << (lane % self.subgroup_size));
            for (word, row) in value.chunks_mut(self.lanes).enumerate() {
                subgroup.iter().for_each(|&lane| row[lane] = (bits >> (32 * word)) as u32);
            }
        }
        value.into()
    }

    /// A lane that asks for one outside its subgroup gets its own value.
    pub fn gather(&mut self, frame: &mut Frame<'a>, mode: GatherMode, own: &[u32], active: &[usize]) -> Outcome<Value> {
        use GatherMode::*;
        let operands = match mode {
            BroadcastFirst => self.uniform(&[0]),
            QuadSwap(direction) => self.uniform(&[direction as u32 + 1]),
            Broadcast(operand)
            | Shuffle(operand)
            | ShuffleDown(operand)
            | ShuffleUp(operand)
            | ShuffleXor(operand)
            | QuadBroadcast(operand) => self.value(frame, operand)?,
        };
        let mut value = own.to_vec();
        for subgroup in self.subgroups(active) {
            for &lane in subgroup {
                let (id, operand) = (lane % self.subgroup_size, operands[lane] as usize);
                let lender = match mode {
                    BroadcastFirst => subgroup[0] % self.subgroup_size,
                    Broadcast(_) | Shuffle(_) => operand,
                    ShuffleDown(_) => id.saturating_add(operand),
                    ShuffleUp(_) => id.wrapping_sub(operand),
                    ShuffleXor(_) | QuadSwap(_) => id ^ operand,
                    QuadBroadcast(_) => id / 4 * 4 + operand % 4,
                };
                if lender < self.subgroup_size && lane - id + lender < self.lanes {
                    for (row, own) in value.chunks_mut(self.lanes).zip(own.chunks(self.lanes)) {
                        row[lane] = own[lane - id + lender];
                    }
                }
            }
        }
        Ok(value.into())
    }

    pub fn collect(
        &self,
        (operation, collective): (SubgroupOperation, CollectiveOperation),
        kind: ScalarKind,
        own: &[u32],
        active: &[usize],
    ) -> Value {
        use SubgroupOperation::*;
        let combine = |a, b| match operation {
            Add => binary(BinaryOperator::Add, kind, a, b),
            Mul => binary(BinaryOperator::Multiply, kind, a, b),
            Min => least(kind, a, b),
            Max => greatest(kind, a, b),
            All | And => a & b,
            Any | Or => a | b,
            Xor => a ^ b,
        };
        // Only sums and products have an exclusive scan.
        let identity = convert((operation == Mul).into(), ScalarKind::Uint, kind);
        let mut value = own.to_vec();
        for row in value.chunks_mut(self.lanes) {
            for subgroup in self.subgroups(active) {
                let mut total = None;
                for &lane in subgroup {
                    let with_own = total.map_or(row[lane], |total| combine(total, row[lane]));
                    let without = total.replace(with_own).unwrap_or(identity);
                    row[lane] = if collective == CollectiveOperation::ExclusiveScan { without } else { with_own };
                }
                if collective == CollectiveOperation::Reduce {
                    subgroup.iter().for_each(|&lane| row[lane] = total.unwrap_or(identity));
                }
            }
        }
        value.into()
    }
}
