//! The built-in kinds. They use only what the crate offers to an outsider's.

mod command;
mod estimation;
mod inference;
#[cfg(feature = "resnet")]
mod learned;
mod model_free;
mod neighbours;
mod polar;
#[cfg(feature = "resnet")]
mod resnet;
mod search;
mod shared;
mod sources;
mod survey;

use crate::registry::Registry;

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self::empty();
        search::register(&mut registry);
        polar::register(&mut registry);
        estimation::register(&mut registry);
        inference::register(&mut registry);
        model_free::register(&mut registry);
        neighbours::register(&mut registry);
        #[cfg(feature = "resnet")]
        learned::register(&mut registry);
        for kind in registry.kind_names() {
            registry.declare_repeatable(&kind);
        }
        sources::cite(&mut registry);
        command::register(&mut registry);
        registry
    }
}
