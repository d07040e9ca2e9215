//! The sizes at which the engine switches from one layout or search path to another.
//!
//! None of them may show in a tree. The crate's tests lower them, so that small data sets reach both
//! sides of each.

const fn size(tuned: usize, in_tests: usize) -> usize {
    if cfg!(test) { in_tests } else { tuned }
}

/// The bits of an entry that its row, weight and class may use.
pub const ENTRY_BITS: usize = size(32, 13);
/// The most ranks that are stored in one byte.
pub const U8_RANKS: usize = size(1 << 8, 1 << 4);
/// The most ranks that are stored in two bytes.
pub const U16_RANKS: usize = size(1 << 16, 1 << 8);
/// A feature with no more ranks is always searched by histogram.
pub const ALWAYS_COUNTED_RANKS: usize = size(256, 24);
/// A feature with more ranks is never searched by histogram.
pub const MOST_COUNTED_RANKS: usize = size(1 << 14, 80);
/// The fewest rows of a node that keeps its histograms for its children.
pub const KEPT_HISTOGRAM_ROWS: usize = size(64, 8);
/// In regression, a node that draws one in this many features still counts them all, to keep its histograms.
pub const KEPT_HISTOGRAM_RATIO: usize = 4;
/// The largest whole number whose `n log n` is looked up.
pub const LOG_TABLE: usize = size(1 << 16, 100);
/// Bytes of rows that the processor's cache holds well. Larger workspaces copy their subtrees out.
pub const CACHE_BYTES: usize = size(300_000, 1_500);
/// The fewest rows of a subtree that is copied to a workspace of its own.
pub const SUBTREE_ROWS: usize = size(32, 8);
/// Cells (rows times features) of the nodes whose cuts are scored in the same batches.
pub const BATCHED_CELLS: usize = size(32_000, 400);
/// Sums in one batch: enough to hide the cost of a call into Python, and few enough for the cache.
pub const BATCH_SUMS: usize = size(24_000, 300);
/// Cells of work below which one more thread costs more to start than it saves.
pub const CELLS_PER_THREAD: usize = size(100_000, 1_000);
/// Cells of work above which a node's features are searched by several threads.
pub const PARALLEL_SEARCH_CELLS: usize = size(40_000, 600);
/// Cells of work above which a node's sorted lists are partitioned by several threads.
pub const PARALLEL_PARTITION_CELLS: usize = size(100_000, 800);
/// The fewest rows that are scanned in long blocks, with two classes.
pub const LONG_CLASS_SCAN: usize = size(512, 300);
/// The fewest rows that are scanned in long blocks, in regression.
pub const LONG_MEAN_SCAN: usize = size(2048, 300);
/// The most rows of a node whose whole subtree is grown at once.
pub const SMALL_NODE_ROWS: usize = size(64, 12);
/// The same where there are categorical features, whose lanes cost more.
pub const SMALL_CATEGORICAL_NODE_ROWS: usize = size(24, 30);
/// The most rows times features of such a node. More would not stay in the cache.
pub const SMALL_NODE_CELLS: usize = 64_000;
/// With this many features for each that a node draws, large nodes keep no non-zeros of their own.
pub const SPARSE_INDEX_RATIO: usize = size(8, 3);
/// Sparse rows with at most this many cells for each stored value are written out before they are routed.
pub const DENSE_ROUTING_RATIO: usize = size(16, 1);
/// The thresholds of one feature among which one byte ranks a value, when small trees predict.
pub const THRESHOLDS_PER_COLUMN: usize = size(255, 5);
/// The most ranks among which a small node bisects for a random cut.
pub const BISECTED_RANKS: u32 = size(64, 4) as u32;
