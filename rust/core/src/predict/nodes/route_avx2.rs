//! [`PredictorNodes::route`] for float32 rows, eight at a time.

use std::arch::x86_64::*;

use ndarray::ArrayView2;

use super::route::{BLOCK, RowBlock, STRIDE};
use super::{NARROW_SUBSET, PAYLOAD, PredictorNodes, Subset};
use crate::predict::narrowed::Values;
use crate::simd::{PACK, Simd};

/// Whether the offset of every value fits a lane.
fn suits(rows: ArrayView2<f32>) -> bool {
    let reach = |(stride, len): (&isize, &usize)| stride.unsigned_abs().saturating_mul(*len);
    rows.strides().iter().zip(rows.shape()).map(reach).all(|reach| reach < 1 << 30)
}

impl PredictorNodes<f32> {
    /// Routes the rows and returns true, if the processor and the rows' layout allow it.
    pub fn route_avx2(
        &self,
        rows: ArrayView2<f32>,
        values: Values,
        simd: Simd,
        stopped: &mut RowBlock,
    ) -> bool {
        if !simd.has_avx2() || !suits(rows) {
            return false;
        }
        let route = match (values.has_missing, values.unrounded.is_some(), self.subsets.len() > 1) {
            (false, false, false) => route::<false, false, false>,
            (true, false, false) => route::<true, false, false>,
            (false, true, false) => route::<false, true, false>,
            (true, true, false) => route::<true, true, false>,
            (_, false, true) => route::<true, false, true>,
            (_, true, true) => route::<true, true, true>,
        };
        // SAFETY: the processor has these instructions.
        unsafe { route(self, rows, values.unrounded, stopped) };
        true
    }
}

/// All bits are set in the lanes whose threshold carries a subset that sends their code right.
#[target_feature(enable = "avx2")]
#[inline]
fn sends_right(tree: &PredictorNodes<f32>, thresholds: __m256, codes: __m256) -> __m256i {
    let splat = |value: u32| _mm256_set1_epi32(value as i32);
    let mark = splat(NARROW_SUBSET);
    let subsets = _mm256_sub_epi32(_mm256_max_epu32(_mm256_castps_si256(thresholds), mark), mark);
    let n_bits = _mm256_sllv_epi32(splat(32), _mm256_and_si256(subsets, splat((1 << Subset::SIZE_BITS) - 1)));
    let bits = _mm256_min_epu32(_mm256_cvttps_epi32(codes), _mm256_sub_epi32(n_bits, splat(1)));
    let firsts = _mm256_srli_epi32::<{ Subset::SIZE_BITS as i32 }>(subsets);
    let places = _mm256_add_epi32(firsts, _mm256_srli_epi32::<5>(bits));
    // SAFETY: the thresholds are the tree's, and each bit lies within its subset's words.
    let words = unsafe { _mm256_i32gather_epi32::<4>(tree.subsets.as_ptr().cast(), places) };
    let are_set = _mm256_srai_epi32::<31>(_mm256_sllv_epi32(words, _mm256_andnot_si256(bits, splat(31))));
    _mm256_and_si256(are_set, _mm256_castps_si256(_mm256_cmp_ps::<_CMP_ORD_Q>(codes, codes)))
}

/// Eight rows, with the nodes that they stand at and those nodes' features.
struct Vector {
    rows: __m256i,
    places: __m256i,
    features: __m256i,
}

/// Makes the comparisons of some lanes again, without rounding.
#[cold]
#[target_feature(enable = "avx2")]
fn settle(
    tree: &PredictorNodes<f32>,
    unrounded: &ArrayView2<f64>,
    vector: Vector,
    lanes: i32,
    right: __m256i,
) -> __m256i {
    let [rows, places, features, mut right] =
        [vector.rows, vector.places, vector.features, right].map(bytemuck::cast::<_, [u32; 8]>);
    for lane in (0..8).filter(|lane| lanes >> lane & 1 == 1) {
        let value = unrounded[(rows[lane] as usize, features[lane] as usize)];
        let threshold = tree.exact_thresholds[places[lane] as usize];
        if !threshold.is_nan() {
            right[lane] = u32::from(value > threshold).wrapping_neg();
        }
    }
    bytemuck::cast(right)
}

#[target_feature(enable = "avx2,popcnt")]
fn route<const MISSING: bool, const ROUNDED: bool, const SUBSETS: bool>(
    tree: &PredictorNodes<f32>,
    rows: ArrayView2<f32>,
    unrounded: Option<ArrayView2<f64>>,
    stopped: &mut RowBlock,
) {
    assert!(rows.nrows() <= BLOCK && rows.ncols() == tree.n_features && tree.n_features > 0 && suits(rows));
    let (nodes, bits, splat) =
        (tree.nodes.as_ptr(), tree.feature_bits as i32, |value: i32| _mm256_set1_epi32(value));
    let [row_stride, feature_stride] = [0, 1].map(|axis| splat(rows.strides()[axis] as i32));
    let (mut n_walking, mut n_stopped, mut stride) = (rows.nrows(), 0, tree.first_stride);
    let mut walking = RowBlock::new();
    walking.rows[n_walking..n_walking + 8].fill(0);
    let (indices, places) = (walking.rows.as_mut_ptr(), walking.places.as_mut_ptr());
    // SAFETY: a block has slack for a vector at any count up to `BLOCK`. Every lane that is loaded, spare
    // ones included, holds a row of the block and a node that is 0 or came from a link.
    unsafe {
        let load = |from: *const u32| _mm256_loadu_si256(from.cast());
        // Whole nodes come in faster one by one than as two gathers.
        let fetch = |first: usize| {
            let node = |lane: usize| _mm_loadl_epi64(nodes.add(*places.add(first + lane) as usize).cast());
            let pair = |lane: usize| _mm_castsi128_ps(_mm_unpacklo_epi64(node(lane), node(lane + 1)));
            let (a, b) = (_mm256_set_m128(pair(4), pair(0)), _mm256_set_m128(pair(6), pair(2)));
            (_mm256_shuffle_ps::<0x88>(a, b), _mm256_castps_si256(_mm256_shuffle_ps::<0xDD>(a, b)))
        };
        while n_walking > 0 {
            for _ in 0..std::mem::replace(&mut stride, STRIDE) {
                for first in (0..n_walking.div_ceil(8)).map(|vector| 8 * vector) {
                    let (thresholds, links) = fetch(first);
                    let features = _mm256_and_si256(links, splat(!(!0 << bits)));
                    let offsets = _mm256_add_epi32(
                        _mm256_mullo_epi32(load(indices.add(first)), row_stride),
                        _mm256_mullo_epi32(features, feature_stride),
                    );
                    let values = _mm256_i32gather_ps::<4>(rows.as_ptr(), offsets);
                    let mut right = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_GT_OQ>(values, thresholds));
                    if SUBSETS {
                        right = _mm256_or_si256(right, sends_right(tree, thresholds, values));
                    }
                    if ROUNDED {
                        // A rounded value is odd. It may be on the wrong side if the threshold's bits
                        // are within 1 of its own.
                        let bits = _mm256_castps_si256(values);
                        let distance =
                            _mm256_abs_epi32(_mm256_sub_epi32(bits, _mm256_castps_si256(thresholds)));
                        let are_near = _mm256_cmpgt_epi32(splat(2), distance);
                        let in_doubt = _mm256_and_si256(are_near, _mm256_slli_epi32::<31>(bits));
                        let lanes = _mm256_movemask_ps(_mm256_castsi256_ps(in_doubt));
                        if lanes != 0
                            && let Some(unrounded) = &unrounded
                        {
                            let vector = Vector {
                                rows: load(indices.add(first)),
                                places: load(places.add(first)),
                                features,
                            };
                            right = settle(tree, unrounded, vector, lanes, right);
                        }
                    }
                    if MISSING {
                        let missing = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_UNORD_Q>(values, values));
                        let goes_right = _mm256_srai_epi32::<31>(_mm256_sllv_epi32(links, splat(31 - bits)));
                        right = _mm256_or_si256(right, _mm256_and_si256(missing, goes_right));
                    }
                    let next = _mm256_sub_epi32(_mm256_srlv_epi32(links, splat(bits + 1)), right);
                    _mm256_storeu_si256(places.add(first).cast(), next);
                }
            }
            let mut kept = 0;
            for first in (0..n_walking.div_ceil(8)).map(|vector| 8 * vector) {
                let (thresholds, rows, at) =
                    (fetch(first).0, load(indices.add(first)), load(places.add(first)));
                let are_nan = _mm256_cmp_ps::<_CMP_UNORD_Q>(thresholds, thresholds);
                let stops = _mm256_movemask_ps(_mm256_andnot_ps(thresholds, are_nan)) as usize;
                let lanes = (1 << (n_walking - first).min(8)) - 1;
                let nodes = _mm256_and_si256(_mm256_castps_si256(thresholds), splat(PAYLOAD as i32));
                let (going, staying) =
                    (load(PACK[!stops & lanes].as_ptr()), load(PACK[stops & lanes].as_ptr()));
                let put = |to: *mut u32, items, order| {
                    _mm256_storeu_si256(to.cast(), _mm256_permutevar8x32_epi32(items, order))
                };
                put(indices.add(kept), rows, going);
                put(places.add(kept), at, going);
                put(stopped.rows.as_mut_ptr().add(n_stopped), rows, staying);
                put(stopped.places.as_mut_ptr().add(n_stopped), nodes, staying);
                kept += (!stops & lanes).count_ones() as usize;
                n_stopped += (stops & lanes).count_ones() as usize;
            }
            n_walking = kept;
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};

    use crate::{Dataset, Matrix, Objective, Params, Runtime, Simd, Targets, grow};

    #[test]
    fn every_width_and_instruction_set_reaches_the_leaf_of_a_plain_walk() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (n_rows, n_features) in [(9, 1), (255, 2), (257, 5), (700, 16)] {
            let mut value = |holes: f32| if rng.f32() < holes { f32::NAN } else { rng.f32() };
            let (mut runtime, params) =
                (Runtime::default(), Params::new(Objective::SquaredError { l2: 0.0 }));
            let x = Array2::from_shape_simple_fn((n_rows, n_features), || value(0.2));
            let targets = Targets::values((0..n_rows).map(|_| value(0.0).into()).collect());
            let data = Dataset::new(Matrix::F32(x.view()), &params.ranking(n_features), &runtime).unwrap();
            let tree = grow(&data, &targets, None, &params, &runtime).unwrap();
            let near = x.mapv(|value| tree.nodes[(value * 1e6) as usize % tree.nodes.len()].threshold as f32);
            let (near, transposed) =
                (near.mapv(|value| value.min(2.0)), x.t().as_standard_layout().into_owned());
            for rows in [x.view(), near.view(), transposed.t(), x.slice(s![..;-1, ..;-1])] {
                let mut expected = Vec::new();
                for row in rows.rows() {
                    tree.descend(0, |feature| row[feature].into(), |node, _| expected.push(node as i64));
                }
                for simd in [Simd::PORTABLE, Simd::best()] {
                    runtime.simd = simd;
                    assert_eq!(tree.apply(Matrix::F32(rows), &runtime).unwrap(), expected);
                    assert_eq!(
                        tree.apply(Matrix::F64(rows.mapv(f64::from).view()), &runtime).unwrap(),
                        expected
                    );
                }
            }
        }
    }
}
