//! One sparse feature as bins, in time that follows its non-zeros.

use super::groups::counting_up;
use super::{GroupContent, Groups, Histogram};
use crate::data::NonZero;
use crate::stats::{AnyReader, NodeStats, RowReader, with_row_reader};
use crate::{Result, memory};

#[derive(Default)]
pub struct SparseGrouper {
    histogram: Histogram,
    ranks: Vec<u32>,
    places: Vec<u32>,
}

impl SparseGrouper {
    /// Groups a feature's non-zeros by rank. The node's other rows form the group of the rank `zero`.
    pub fn groups(
        &mut self,
        reader: AnyReader,
        node: &NodeStats,
        nonzeros: &[NonZero],
        zero: u32,
    ) -> Result<Groups<'_>> {
        let has_zeros = (nonzeros.len() as f64) < node.count;
        let n_groups = usize::from(has_zeros) + nonzeros.chunk_by(|a, b| a.rank == b.rank).count();
        // Where no row is zero, a spare bin at the end stands for the zeros.
        self.histogram.make_room(reader.layout(), n_groups + 1)?;
        self.histogram.clear(0..n_groups + 1);
        memory::at_least(&mut self.ranks, n_groups + 1)?;
        let zero = if has_zeros { zero } else { u32::MAX };
        with_row_reader!(reader, reader => self.fill(reader, node, nonzeros, zero));
        Ok(Groups {
            ranks: &self.ranks[..n_groups],
            places: counting_up(&mut self.places, n_groups)?,
            content: GroupContent::Bins(self.histogram.bins(0..n_groups).cells),
        })
    }

    fn fill<R: RowReader>(&mut self, reader: R, node: &NodeStats, nonzeros: &[NonZero], zero: u32) {
        let width = reader.layout().width;
        let cells = self.histogram.cells_mut(reader.layout());
        let groups = nonzeros.chunk_by(|a, b| a.rank == b.rank);
        let zero_bin = groups.clone().take_while(|group| group[0].rank < zero).count();
        self.ranks[zero_bin] = zero;
        reader.write_node(node, &mut cells[zero_bin * width..][..width]);
        for (index, group) in groups.enumerate() {
            let bin = index + usize::from(index >= zero_bin);
            self.ranks[bin] = group[0].rank;
            for nonzero in group {
                reader.add_to_bin(reader.read(nonzero.entry, 1.into()), cells, bin);
                reader.add_to_bin(reader.read(nonzero.entry, (-1).into()), cells, zero_bin);
            }
        }
    }
}
