//! Fetching what comes next while a product computes.
//!
//! The weights with their moments outgrow the caches, so Adam would wait for the memory.

use super::row::PanelRow;

/// Goes through some lists of rows in equal turns.
pub(super) struct Prefetcher<'a> {
    lists: &'a [&'a [PanelRow]],
    rows_done: usize,
    rows_a_turn: usize,
}

impl<'a> Prefetcher<'a> {
    pub fn new(lists: &'a [&'a [PanelRow]], turns: usize) -> Self {
        let rows = lists.first().map_or(0, |rows| rows.len());
        Self { lists, rows_done: 0, rows_a_turn: rows.div_ceil(turns.max(1)) }
    }

    #[inline(always)]
    pub fn turn(&mut self) {
        for rows in self.lists {
            for row in rows.iter().skip(self.rows_done).take(self.rows_a_turn) {
                fetch(row);
            }
        }
        self.rows_done += self.rows_a_turn;
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn fetch(row: &PanelRow) {
    const CACHE_LINE: usize = 16;
    if let Some(simd) = pulp::x86::V1::try_new() {
        for line in row.as_chunks::<CACHE_LINE>().0 {
            simd.sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(line.as_ptr().cast());
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn fetch(_: &PanelRow) {}
