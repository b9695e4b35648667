//! Loops whose turns may run side by side. Their results come in order, so no bit depends on that.

use rayon::prelude::*;

#[derive(Clone, Copy)]
pub(crate) enum Threads {
    /// The caller's. It takes up no other work of its pool in the meantime.
    One,
    /// Those of the caller's rayon pool.
    Pool,
}

impl Threads {
    pub(super) fn map<T: Send>(self, count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        match self {
            Self::Pool if rayon::current_num_threads() > 1 => {
                // Any thread may take over any one turn, because all wait for the last.
                (0..count).into_par_iter().with_max_len(1).map(&work as &PieceWork<T>).collect()
            }
            _ => (0..count).map(work).collect(),
        }
    }
}

/// Behind a pointer, all loops of one result share rayon's code.
type PieceWork<'a, T> = dyn Fn(usize) -> T + Sync + 'a;

/// `work` gets each item with its number.
pub(super) fn in_pool<I, T: Send>(items: I, work: impl Fn(usize, I::Item) -> T + Sync) -> Vec<T>
where
    I: IntoParallelIterator<Iter: IndexedParallelIterator>,
{
    let numbered = items.into_par_iter().enumerate();
    numbered.with_max_len(1).map(|(number, item)| work(number, item)).collect()
}
