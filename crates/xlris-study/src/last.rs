//! Making something once for all the cases in a row that share it.

use std::sync::{Mutex, PoisonError};

use xlris_base::Invalid;

/// The value that was made last, with all that it depends on as its key.
pub(crate) struct Last<K, V>(Mutex<Option<(K, V)>>);

impl<K, V> Default for Last<K, V> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<K: PartialEq, V: Clone> Last<K, V> {
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V, Invalid>) -> Result<V, Invalid> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, value)) = &*last
            && *known == key
        {
            return Ok(value.clone());
        }
        // The last one is dropped first, so that two are never held at once.
        *last = None;
        Ok(last.insert((key, make()?)).1.clone())
    }
}
