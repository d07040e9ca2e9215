//! A tree as the bytes of a saved model. All numbers are little-endian.
//!
//! Each version of the format has a file. Its layout stays as it is, whatever becomes of [`super::Node`].

mod version_1;
mod version_2;

pub use version_1::Version1Tree;

#[cfg(test)]
mod tests {
    use crate::testing::{Problem, Shape, Weights};
    use crate::{Objective, Params, Runtime, Tree};

    #[test]
    fn bytes_hold_every_field_and_damage_is_an_error() {
        for (objective, n_classes, weights) in
            [(Objective::Gini, 3, Weights::Unit), (Objective::Poisson, 0, Weights::Fractional)]
        {
            let problem =
                Problem::new(Shape { n_rows: 60, n_classes, n_outputs: 1, weights, has_missing: true }, 1);
            let tree = problem.grow(&Params::new(objective), &Runtime::default()).collapse([]).unwrap();
            let bytes = tree.to_bytes().unwrap();
            let read = |bytes: &[u8]| Tree::from_bytes(bytes, tree.width, tree.n_features);
            assert_eq!(format!("{:?}", *read(&bytes).unwrap()), format!("{:?}", *tree));
            for place in 0..bytes.len() {
                assert!(read(&bytes[..place]).is_err());
                let mut damaged = bytes.clone();
                damaged[place] ^= 0xA5;
                if let Ok(other) = read(&damaged) {
                    assert_eq!(other.apply(problem.matrix(), &Runtime::default()).unwrap().len(), 60);
                }
            }
        }
    }
}
