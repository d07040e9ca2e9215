use super::*;

fn impurity(objective: Objective, targets: &Targets, sums: &[f64], weight: f64) -> f64 {
    let criterion =
        objective.criterion(Setup { targets, n_rows: 10, needs_counts: false, may_skip_cuts: true }).unwrap();
    let batched = impurities(criterion.batched(), Batch::from_rows(sums, vec![weight]).unwrap()).unwrap()[0];
    assert!(targets.n_values > 0 || (criterion.class_impurity(sums, weight) - batched).abs() < 1e-15);
    batched
}

#[test]
fn impurities_are_the_textbook_ones() {
    let (classes, values) = (Targets::classes(Vec::new(), 4), Targets::values(Vec::new()));
    assert_eq!(impurity(Objective::Gini, &classes, &[4.0, 2.0, 0.0, 2.0], 8.0), 0.625);
    assert_eq!(impurity(Objective::Entropy, &classes, &[4.0, 2.0, 0.0, 2.0], 8.0), 1.5);
    assert_eq!(impurity(Objective::SquaredError { l2: 0.0 }, &values, &[6.0], 2.0), -9.0);
    assert_eq!(impurity(Objective::Poisson, &values, &[6.0], 2.0), -3.0 * 3.0_f64.ln());
    assert_eq!(impurity(Objective::Poisson, &values, &[0.0], 2.0), f64::INFINITY);
}

#[test]
fn a_concave_impurity_lies_within_its_bounds() {
    let setup = Setup {
        targets: &Targets::classes(Vec::new(), 2),
        n_rows: 10,
        needs_counts: false,
        may_skip_cuts: true,
    };
    let bounds = concave_bounds::ConcaveBounds::new(&entropy::Entropy::new(setup, Selection::Gain)).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let classes = [rng.f64().powi(8) + 1e-7, rng.f64().powi(8) + 1e-7];
        let cost: f64 = classes.iter().map(|class| -class * (class / (classes[0] + classes[1])).log2()).sum();
        let within = bounds.cost(classes);
        assert!(
            within.lower <= cost && cost <= within.upper && within.upper - within.lower < 1e-3 * cost + 1e-11
        );
    }
}
