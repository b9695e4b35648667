//! The built-in kinds. They use only what the crate offers to an outsider's.

mod command;
mod estimation;
mod inference;
#[cfg(feature = "resnet")]
mod learned;
mod polar;
#[cfg(feature = "resnet")]
mod resnet;
mod search;
mod shared;
mod survey;

use crate::Registry;

/// The publications that the kinds follow. `docs/schemes.md` says where they depart.
const SOURCES: &[(&[&str], &str)] = &[
    (&["fbt", "pnbt", "improved-pnbt"], "Liu, Pan et al., arXiv 2211.15910"),
    (&["polar-sweep", "omp"], "Cui and Dai, arXiv 2108.07581"),
    (&["two-phase"], "Zhang, Wu and You, arXiv 2209.14798"),
    (&["dft-range"], "Wu, You, Li and Zhang, arXiv 2309.11872"),
    (&["multi-resolution"], "Li, Xu and Zhang, arXiv 2509.16035 and 2509.16055"),
    (&["rainbow"], "Cui, Dai, Wang, Zhou and Ge, arXiv 2205.03543"),
    (&["least-squares"], "Jensen and de Carvalho, arXiv 1909.09440"),
    (&["parametric-ml"], "Haghshenas, Ramezani, Magarini and Björnson, arXiv 2308.10668"),
    (&["greedy"], "Pei et al., arXiv 2103.00534"),
    (&["csm"], "Ren et al., doi:10.1109/TWC.2022.3217679, and Lai et al., arXiv 2305.18998"),
    (&["bayes", "random-probes", "gaussian", "joint"], "xlris itself, whose manual derives it"),
];

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self::empty();
        search::register(&mut registry);
        polar::register(&mut registry);
        estimation::register(&mut registry);
        inference::register(&mut registry);
        #[cfg(feature = "resnet")]
        learned::register(&mut registry);
        registry.repeatable = registry.kinds.keys().cloned().collect();
        for (kinds, source) in SOURCES {
            kinds.iter().for_each(|kind| registry.cite(kind, source));
        }
        command::register(&mut registry);
        registry
    }
}
