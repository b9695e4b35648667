//! How a checked scheme is built once the work starts.

use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use xlris_base::Invalid;
use xlris_base::random::{Part, Purpose, Streams};
use xlris_schemes::bayes::Hypotheses;
use xlris_schemes::bayes::map::SiteMap;
use xlris_schemes::{Afresh, Scheme, SchemeMemory, Site, TrainingSweeps};
use xlris_sim::{Aligner, Oracle};

use crate::map_source::MappedSite;
use crate::{Experiment, MapSource, Network, Observer, Prior, Told, TrainingSpec};

type MakeScheme = dyn Fn(&BuildContext) -> xlris_schemes::Result<Arc<dyn Scheme>> + Send + Sync;

/// A scheme that is still to be built, with what it will cost.
pub struct Recipe {
    pub(crate) make: Aligner<Box<MakeScheme>>,
    pub(crate) specs: Vec<TrainingSpec>,
    pub(crate) map: Option<MapSource>,
    pub(crate) told: Told,
    pub(crate) cost: RecipeCost,
    pub(crate) is_timed: bool,
    pub(crate) has_own_metrics: bool,
}

/// What [`Recipe::costing`] takes.
pub type RecipeCost = SchemeMemory;

impl Recipe {
    /// A scheme that is cheap to build.
    pub fn ready(scheme: impl Scheme + 'static) -> Self {
        let scheme: Arc<dyn Scheme> = Arc::new(scheme);
        Self::later_of_any_type(move |_| Ok(scheme.clone()))
    }

    /// A scheme that is built when its turn comes.
    pub fn later<S: Scheme + 'static>(
        make: impl Fn(&BuildContext) -> xlris_schemes::Result<S> + Send + Sync + 'static,
    ) -> Self {
        Self::later_of_any_type(move |build| Ok(Arc::new(make(build)?)))
    }

    pub(crate) fn later_of_any_type(
        make: impl Fn(&BuildContext) -> xlris_schemes::Result<Arc<dyn Scheme>> + Send + Sync + 'static,
    ) -> Self {
        Self::of(Aligner::Scheme(Box::new(make)))
    }

    /// No scheme: the scorer, which knows the truth, answers in its place.
    pub fn by_scorer(oracle: Oracle) -> Self {
        Self::of(Aligner::Oracle(oracle)).told(Told::Truth)
    }

    fn of(make: Aligner<Box<MakeScheme>>) -> Self {
        let cost = RecipeCost::default();
        Self {
            make,
            specs: Vec::new(),
            map: None,
            told: Told::Layout,
            cost,
            is_timed: true,
            has_own_metrics: false,
        }
    }

    /// Has these models trained first, or taken from the cache: see [`BuildContext::networks`].
    pub fn training(self, specs: Vec<TrainingSpec>) -> Self {
        Self { specs, ..self }.told(Told::TrainingUsers)
    }

    /// Has the site's map made first, or taken from the cache: see [`BuildContext::map`].
    pub fn mapped(self, map: Option<MapSource>) -> Self {
        Self { told: map.as_ref().map_or(self.told, MapSource::told), map, ..self }
    }

    /// Says what the scheme knows beyond the layout, for the results' column `told`.
    pub fn told(self, told: Told) -> Self {
        Self { told, ..self }
    }

    /// Hides each step's beam from the next, so that the scheme searches from nothing every time.
    pub fn afresh(self) -> Self {
        let Aligner::Scheme(make) = self.make else { return self };
        let make: Box<MakeScheme> = Box::new(move |build| Ok(Arc::new(Afresh(make(build)?))));
        Self { make: Aligner::Scheme(make), ..self }
    }

    /// Says what memory the scheme takes.
    pub fn costing(self, cost: RecipeCost) -> Self {
        Self { cost, ..self }
    }

    /// Lets figures name the metrics that the scheme [records](xlris_schemes::Link::record), which
    /// only a run tells. They become columns without this too.
    pub fn with_own_metrics(self) -> Self {
        Self { has_own_metrics: true, ..self }
    }

    /// Keeps a [time forecast](crate::Timing) from building and running the scheme. One that starts a
    /// program, connects to a server or touches hardware must say so.
    pub fn untimed(self) -> Self {
        Self { is_timed: false, ..self }
    }
}

/// What a scheme may be built from. It holds nothing about the test users.
pub struct BuildContext<'a> {
    pub(crate) experiment: &'a Experiment,
    pub(crate) seed: u64,
    pub(crate) networks: Vec<Network>,
    pub(crate) mapped: Option<Arc<MappedSite>>,
    pub(crate) observer: &'a Arc<dyn Observer>,
}

impl BuildContext<'_> {
    /// What schemes may know.
    pub fn site(&self) -> &Site {
        self.experiment.site()
    }

    /// Random numbers for choices that hold for all users.
    pub fn rng(&self) -> ChaCha8Rng {
        Streams::new(self.seed, Purpose::Design).stream(Part::Scheme, 0, 0)
    }

    /// The models of [`Recipe::training`], in its order.
    pub fn networks(&self) -> &[Network] {
        &self.networks
    }

    /// The map of [`Recipe::mapped`], if that has a source.
    pub fn map(&self) -> Option<Arc<SiteMap>> {
        Some(self.mapped.as_ref()?.map.clone())
    }

    /// The site's hypotheses with that map, which all variants with the same map share.
    pub fn hypotheses(&self) -> Result<Arc<Hypotheses>, Invalid> {
        match &self.mapped {
            Some(mapped) => Ok(mapped.hypotheses(self.site().geometric()?)),
            None => self.experiment.hypotheses(),
        }
    }

    /// The run's observer, for a scheme that waits and must notice a request to stop.
    pub fn observer(&self) -> Arc<dyn Observer> {
        self.observer.clone()
    }

    /// Whole sweeps of training users, for a prior that [`Context::prior`](crate::Context::prior)
    /// has passed.
    pub fn sweeps(&self, prior: Prior) -> Result<TrainingSweeps, Invalid> {
        self.experiment.sweeps(prior)
    }

    /// The channels of up to `wanted` training users, unless the users are a recording's.
    pub fn training_channels(&self, wanted: usize) -> Option<xlris_base::Matrix> {
        Some(self.experiment.simulator()?.training_channels(wanted))
    }

    /// The one `T` of this site, made when it is first asked for. It may depend on the site alone.
    pub fn shared<T: Send + Sync + 'static>(
        &self,
        make: impl FnOnce(&Site) -> Result<T, Invalid>,
    ) -> Result<Arc<T>, Invalid> {
        self.experiment.shared(make)
    }
}
