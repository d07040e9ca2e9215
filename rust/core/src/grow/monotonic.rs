//! The bounds that splits on monotonic features set on the answers below them.

use crate::scan::Bounds;
use crate::tree::TreeArrays;
use crate::{Result, memory};

/// The bounds below each side of a split whose sides give these answers.
pub fn child_bounds(parent: Bounds, direction: i8, answers: [f64; 2]) -> [Bounds; 2] {
    let middle = answers[0].midpoint(answers[1]).max(parent.least).min(parent.most);
    let lower = Bounds { most: middle, ..parent };
    let upper = Bounds { least: middle, ..parent };
    match direction {
        0 => [parent; 2],
        1.. => [lower, upper],
        _ => [upper, lower],
    }
}

/// Keeps every answer within its bounds. An answer is one value, or the shares of two classes.
pub fn clip(arrays: &mut TreeArrays, directions: &[i8]) -> Result<()> {
    let mut bounds = memory::filled(Bounds::default(), arrays.nodes.len())?;
    let last = arrays.width - 1;
    for id in 0..bounds.len() {
        if let [left, right] = *arrays.children_of(id) {
            let answers = [left, right].map(|child| arrays.value(child as usize)[last]);
            let own = child_bounds(bounds[id], directions[arrays.nodes[id].feature as usize], answers);
            bounds[left as usize] = own[0];
            bounds[right as usize] = own[1];
        }
        let answer = &mut arrays.values[id * arrays.width..][..arrays.width];
        let clipped = answer[last].clamp(bounds[id].least, bounds[id].most);
        if clipped != answer[last] {
            answer[0] = 1.0 - clipped;
            answer[last] = clipped;
        }
    }
    Ok(())
}
