//! Copies of one node's rows, as workspaces of their own.

use std::borrow::Cow;

use super::lists::{ABSENT, renumbered, renumbered_nonzeros, sorted_list};
use super::{FeatureSet, Span, Workspace};
use crate::data::radix::Sorter;
use crate::data::{Ranks, select_rows};
use crate::simd::SLACK;
use crate::{Result, Targets, memory};

impl Workspace<'_> {
    /// The targets and weights of some rows, which are enough to describe a leaf.
    pub fn copy_targets(&self, rows: &[u32]) -> Result<Self> {
        let targets = self.targets.select(rows)?;
        let format = self.format.for_rows(rows.len());
        Ok(Self {
            n_rows: rows.len(),
            ranks: Cow::Borrowed(&[]),
            dataset_rows: Some(memory::collected(rows.iter().map(|&row| self.dataset_row(row as usize)))?),
            format,
            entries: memory::collected((0..rows.len() as u32).map(|row| format.entry(row, &targets)))?,
            sorted: Vec::new(),
            nonzeros: Vec::new(),
            shared_nonzeros: None,
            quantized: select_rows(&self.quantized, self.quantized.len() / self.n_rows, rows)?,
            targets: Cow::Owned(targets),
        })
    }

    /// Everything about some rows of one node, numbered afresh. The sorted lists are those of the
    /// `presorted` features, and are left empty for `constant` ones. `entry_of` is scratch.
    pub fn copy_rows(
        &self,
        span: &Span,
        rows: &[u32],
        presorted: &[u32],
        constant: &FeatureSet,
        entry_of: &mut Vec<u32>,
    ) -> Result<Self> {
        let mut copy = self.copy_targets(rows)?;
        copy.ranks = match &self.ranks {
            Cow::Borrowed(ranks @ [Ranks::Sparse { .. }, ..]) => Cow::Borrowed(*ranks),
            ranks => Cow::Owned(memory::try_collected(ranks.iter().map(|ranks| ranks.select(rows)))?),
        };
        // Sorting a few rows costs less than picking them out of a long list.
        let sorts_afresh = rows.len() * 8 < span.rows.len();
        let entry_of = memory::at_least(entry_of, self.n_rows)?;
        if !self.sorted.is_empty() && !sorts_afresh || !self.nonzeros.is_empty() || self.shares_nonzeros() {
            if rows.len() < span.rows.len() {
                self.rows(span).for_each(|row| entry_of[row] = ABSENT);
            }
            rows.iter().zip(&copy.entries).for_each(|(&row, &entry)| entry_of[row as usize] = entry);
        }
        let (format, entry_of) = (self.format, &*entry_of);
        let new_entry = move |entry| entry_of[format.row(entry)];
        let mut sorter = Sorter::default();
        let copy_list = |(list, &feature): (&Vec<u32>, &u32)| {
            if constant.contains(feature) {
                Ok(Vec::new())
            } else if sorts_afresh {
                sorted_list(&copy.entries, copy.format, &copy.ranks[feature as usize], &mut sorter)
            } else {
                renumbered(&list[span.rows.clone()], rows.len(), new_entry)
            }
        };
        copy.sorted = memory::try_collected(self.sorted.iter().zip(presorted).map(copy_list))?;
        copy.nonzeros = match &self.shared_nonzeros {
            Some(shared) => shared.of_rows(rows, entry_of)?,
            None => renumbered_nonzeros(&self.nonzeros[span.nonzeros.clone()], new_entry)?,
        };
        Ok(copy)
    }

    /// One node's lists, with everything else shared; or `None` unless that is borrowed and never changes.
    pub fn copy_lists(&self, span: &Span, presorted: &[u32], constant: &FeatureSet) -> Result<Option<Self>> {
        let (&Cow::Borrowed(ranks), &Cow::Borrowed(targets)) = (&self.ranks, &self.targets) else {
            return Ok(None);
        };
        if !self.quantized.is_empty() || self.shares_nonzeros() {
            return Ok(None);
        }
        self.with_own_lists(span, presorted, constant, ranks, targets).map(Some)
    }

    /// One node's lists and its quantized rows, with everything else borrowed from this workspace.
    pub fn borrow_rows(
        &self,
        span: &Span,
        presorted: &[u32],
        constant: &FeatureSet,
    ) -> Result<Workspace<'_>> {
        self.with_own_lists(span, presorted, constant, &self.ranks, &self.targets)
    }

    fn with_own_lists<'s>(
        &self,
        span: &Span,
        presorted: &[u32],
        constant: &FeatureSet,
        ranks: &'s [Ranks],
        targets: &'s Targets,
    ) -> Result<Workspace<'s>> {
        let with_slack = span.rows.start..span.rows.end + SLACK;
        let copy_list = |(list, &feature): (&Vec<u32>, &u32)| {
            memory::copied(if constant.contains(feature) { &[] } else { &list[with_slack.clone()] })
        };
        Ok(Workspace {
            n_rows: self.n_rows,
            ranks: Cow::Borrowed(ranks),
            targets: Cow::Borrowed(targets),
            dataset_rows: self.dataset_rows.as_deref().map(memory::copied).transpose()?,
            format: self.format,
            entries: memory::copied(self.entries_of(span))?,
            sorted: memory::try_collected(self.sorted.iter().zip(presorted).map(copy_list))?,
            nonzeros: memory::copied(&self.nonzeros[span.nonzeros.clone()])?,
            shared_nonzeros: None,
            quantized: memory::copied(&self.quantized)?,
        })
    }
}
