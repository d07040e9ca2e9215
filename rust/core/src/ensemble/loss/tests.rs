use super::*;

fn evaluate(loss: &dyn Loss, y: f64, raw: &[f64]) -> (f64, Vec<GradientPair>) {
    let mut gradients = vec![GradientPair { residual: 0.0, hessian: 0.0 }; raw.len()];
    let mut losses = [0.0];
    loss.evaluate(LossBatch {
        y: &[y],
        raw,
        gradients: &mut gradients,
        losses: &mut losses,
        simd: Simd::best(),
    })
    .unwrap();
    (losses[0], gradients)
}

/// `textbook` is the loss whose derivatives are meant, and the reported one is `scale` times that.
fn check(loss: &dyn Loss, n_labels: u32, scale: f64, textbook: impl Fn(f64, &[f64]) -> f64) {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let y = if n_labels == 0 { 4.0 * rng.f64() } else { rng.u32(..n_labels).into() };
        let raw: Vec<f64> = (0..loss.n_scores()).map(|_| 6.0 * rng.f64() - 3.0).collect();
        let (value, gradients) = evaluate(loss, y, &raw);
        assert!((value - scale * textbook(y, &raw)).abs() < 1e-12);
        for (score, gradient) in gradients.iter().enumerate() {
            let moved = |by: f64| {
                let mut raw = raw.clone();
                raw[score] += by;
                textbook(y, &raw)
            };
            assert!((gradient.residual + (moved(1e-6) - moved(-1e-6)) / 2e-6).abs() < 1e-6);
            let hessian = (moved(1e-4) - 2.0 * moved(0.0) + moved(-1e-4)) / 1e-8;
            assert!(loss.curvature() == Curvature::None || (gradient.hessian - hessian).abs() < 1e-4);
        }
    }
}

#[test]
fn losses_and_derivatives_are_the_textbook_ones() {
    check(&Squared, 0, 2.0, |y, raw| 0.5 * (y - raw[0]).powi(2));
    check(&Quantile::absolute_error(), 0, 1.0, |y, raw| (y - raw[0]).abs());
    check(&Quantile::new(0.2), 0, 1.0, |y, raw| (0.2 * (y - raw[0])).max(0.8 * (raw[0] - y)));
    check(&Poisson, 5, 2.0, |y, raw| raw[0].exp() - y - y * raw[0] + if y > 0.0 { y * y.ln() } else { 0.0 });
    check(&Gamma, 0, 2.0, |y, raw| y / raw[0].exp() - 1.0 + raw[0] - y.ln());
    check(&Binomial, 2, 2.0, |y, raw| raw[0].exp().ln_1p() - y * raw[0]);
    check(&Exponential, 2, 1.0, |y, raw| (-(2.0 * y - 1.0) * raw[0]).exp());
    check(&Multinomial { n_classes: 4 }, 4, 1.0, |y, raw| {
        raw.iter().map(|raw| raw.exp()).sum::<f64>().ln() - raw[y as usize]
    });
}

#[test]
fn huber_turns_at_the_quantile_of_the_errors() {
    let scores = RawScores::new(&crate::Targets::values(vec![1.0, -2.0, 3.0, 9.0]), vec![0.0; 4], 1).unwrap();
    let mut huber = Huber::new(0.5);
    huber.start_stage(&scores, &[0, 1, 2, 3]).unwrap();
    check(&huber, 0, 1.0, |y, raw| match (y - raw[0]).abs() {
        error @ ..=2.0 => 0.5 * error * error,
        error => 2.0 * (error - 1.0),
    });
}
