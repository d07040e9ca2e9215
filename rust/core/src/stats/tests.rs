use super::*;
use crate::testing::{Problem, Shape, Weights};
use crate::workspace::Workspace;

/// One class's weight, or the weighted sum of the first value less `centre`, over some entries.
fn naive_sum(space: &Workspace, entries: &[u32], index: usize, centre: f64) -> f64 {
    let targets = &space.targets;
    let amount = |row: usize| match targets.values_of(row) {
        [] => f64::from(targets.labels[row] as usize == index),
        values => values[index] - centre,
    };
    entries.iter().map(|&entry| space.format.row(entry)).map(|row| targets.weight(row) * amount(row)).sum()
}

/// Moves the rows across one by one, in stretches and as bins, and compares both sides with plain sums.
fn check<S: Accumulator>(
    mut sums: S,
    reader: impl RowReader<Cell = S::Cell>,
    space: &Workspace,
    node: &NodeStats,
) {
    for way in 0..3 {
        sums.clear();
        for (index, stretch) in space.entries.chunks(9).enumerate() {
            match way {
                0 => stretch.iter().for_each(|&entry| sums.add_row(entry)),
                1 => sums.add_rows(stretch),
                _ => {
                    let mut bin = vec![S::Cell::default(); reader.layout().width];
                    stretch
                        .iter()
                        .for_each(|&entry| reader.add_to_bin(reader.read(entry, 1.into()), &mut bin, 0));
                    sums.add_bin(&bin);
                }
            }
            let (left, right) = space.entries.split_at(9 * index + stretch.len());
            assert_eq!(sums.counts(), [left.len() as f64, right.len() as f64]);
            for sum in 0..sums.n_sums() {
                for (got, side) in sums.sums(sum).into_iter().zip([left, right]) {
                    assert!((got - naive_sum(space, side, sum, node.centre)).abs() < 1e-9);
                }
            }
        }
        // Quantized sums subtract exactly.
        assert_eq!((sums.weights()[1], sums.sums(0)[1]), (0.0, 0.0));
    }
}

#[test]
fn accumulators_agree_with_plain_sums() {
    for weights in [Weights::Unit, Weights::Whole, Weights::Fractional] {
        for n_classes in [0, 2, 5] {
            let problem =
                Problem::new(Shape { n_rows: 100, n_classes, n_outputs: 1, weights, has_missing: false }, 1);
            problem.with_root(true, |space, node| {
                let reader = AnyReader::new(if n_classes == 0 { SumKind::Moments { with_counts: true } } else { SumKind::Classes }, space, node);
                with_moment_reader!(reader, rows => check(MomentSums::new(rows, node, 0.0), rows, space, node), else {});
                with_class_reader!(reader, rows => match n_classes {
                    2 => check(TwoClassSums::new(rows, node), rows, space, node),
                    _ => check(ClassSums::new(rows, Cube, node, &mut Vec::new()).unwrap(), rows, space, node),
                }, else {});
            });
            problem.with_root(false, |space, node| {
                let rows = SumReader::new(space);
                check(Sums::new(rows, node, &mut Vec::new()).unwrap(), rows, space, node);
            });
        }
    }
}

#[derive(Clone, Copy)]
struct Cube;

impl ClassTerm for Cube {
    fn of(self, weight: f64) -> f64 {
        weight.powi(3)
    }
}

#[test]
fn whole_weights_act_as_repeats_in_quantiles() {
    let mut rng = fastrand::Rng::with_seed(1);
    for len in 1..60 {
        let mut values: Vec<_> = (0..len)
            .map(|_| WeightedValue { value: rng.u8(..20).into(), weight: rng.u8(1..4).into() })
            .collect();
        let mut repeats: Vec<f64> =
            values.iter().flat_map(|one| vec![one.value; one.weight as usize]).collect();
        repeats.sort_by(f64::total_cmp);
        let n = repeats.len();
        assert_eq!(middle_quantile(&mut values, 0.5), (repeats[(n - 1) / 2] + repeats[n / 2]) / 2.0);
        assert_eq!(lower_quantile(&mut values, 0.25), repeats[n.div_ceil(4) - 1]);
    }
}
