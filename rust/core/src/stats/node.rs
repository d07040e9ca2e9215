//! The sums of a whole node, as its search needs them.

use super::medians::MedianOrder;
use super::{BinLayout, Cell, Cells, Moments, Noise, Sides};
use crate::Result;
use crate::workspace::{Span, Workspace};

#[derive(Clone, Default)]
pub struct NodeStats {
    pub count: f64,
    pub weight: f64,
    /// The weight of each of `classes`, or else the sum of each quantized value.
    pub sums: Vec<f64>,
    /// What was subtracted from the first value.
    pub centre: f64,
    /// The classes that have a place in a bin, and each class's place.
    pub classes: Vec<u32>,
    pub class_places: Vec<u32>,
    /// Gains that are closer than this are tied.
    pub tolerance: f64,
    /// No split can gain more than this.
    pub max_gain: f64,
    /// Set only for [`super::NodeValues::Medians`].
    pub medians: Vec<MedianOrder>,
    /// Set only where a feature pays for its many levels.
    pub noise: Noise,
}

impl NodeStats {
    /// Gives places to these classes only, so that bins are no wider than the node needs.
    #[inline]
    pub fn place_classes(&mut self, classes: impl Iterator<Item = u32>, n_classes: usize) {
        self.classes.clear();
        classes.for_each(|class| self.classes.push(class));
        self.class_places.resize(n_classes, 0);
        for (place, &class) in self.classes.iter().enumerate() {
            self.class_places[class as usize] = place as u32;
        }
    }

    /// Adds up a node's quantized rows, once its classes have been placed. `weight` and `class_weights` are
    /// the node's own, which serve where quantization does not change them.
    pub fn add_up(&mut self, space: &Workspace, span: &Span, weight: f64, class_weights: &[f64]) {
        self.count = span.rows.len() as f64;
        self.weight = weight;
        self.sums.clear();
        if space.has_whole_counts() {
            self.sums.extend(self.classes.iter().map(|&class| class_weights[class as usize]));
        } else if space.targets.n_values == 0 {
            self.add_up_classes(space, span);
        } else {
            self.add_up_values(space, span);
        }
    }

    /// [`Self::add_up`] from the bins of one feature, which hold moments. Their sums are exact, and so the same.
    pub fn add_up_moments(&mut self, cells: Cells, layout: BinLayout, n_rows: usize) {
        let mut total = Moments::default();
        for bin in f64::unwrap(cells).chunks_exact(layout.width) {
            let own = Moments::of_bin(bin);
            total.weight += own.weight;
            total.sum += own.sum;
        }
        self.count = n_rows as f64;
        self.weight = total.weight;
        self.sums.clear();
        self.sums.push(total.sum);
    }

    fn add_up_classes(&mut self, space: &Workspace, span: &Span) {
        self.sums.resize(self.classes.len(), 0.0);
        for row in space.rows(span) {
            space.targets.for_each_class(row, |class| {
                self.sums[self.class_places[class] as usize] += space.quantized[row]
            });
        }
        self.weight = self.sums.iter().take(space.targets.n_classes[0]).sum();
    }

    fn add_up_values(&mut self, space: &Workspace, span: &Span) {
        let quantized = &space.quantized[..];
        match space.targets.quantized_width() {
            1 => self.sums.extend(space.sum(span, |row| [quantized[row]])),
            2 => self.sums.extend(space.sum(span, |row| quantized.as_chunks::<2>().0[row])),
            width => self.sums.extend(
                (0..width).flat_map(|column| space.sum(span, |row| [quantized[row * width + column]])),
            ),
        }
        if space.targets.weights.is_some() {
            self.weight = self.sums.remove(0);
        }
    }

    /// Puts the rows in order of each output, whose medians are given.
    pub fn sort_targets(&mut self, space: &Workspace, span: &Span, medians: &[f64]) -> Result<()> {
        self.medians.resize_with(medians.len(), MedianOrder::default);
        for (output, order) in self.medians.iter_mut().enumerate() {
            order.sort(space, span, output, medians[output])?;
        }
        Ok(())
    }

    /// The node without the rows on the left of a cut.
    pub fn right_of(&self, cut: &dyn Sides) -> Self {
        let sums = (0..cut.n_sums()).map(|index| cut.sums(index)[1]).collect();
        Self { count: cut.counts()[1], weight: cut.weights()[1], sums, ..self.clone() }
    }
}
