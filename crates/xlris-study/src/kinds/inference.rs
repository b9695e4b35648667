pub(super) fn register(_: &mut crate::Registry) {}
