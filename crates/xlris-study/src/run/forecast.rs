//! What a study will cost, and how its work is cut to fit the memory.

use xlris_geometry::Invalid;

use crate::{Case, Job, Study, World};

/// What one core of a laptop sustains on these products.
const FLOPS_A_SECOND: f64 = 70e9;
/// The program itself, its figures, and what the allocator keeps.
const BASE_BYTES: f64 = 1e8;

/// What a study will cost with an empty cache. It is good to a factor of about two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Forecast {
    /// The most memory held at once, in bytes.
    pub memory_bytes: f64,
    /// Datasets and models in the cache, in bytes.
    pub disk_bytes: f64,
    /// Time on the clock, in seconds.
    pub seconds: f64,
}

/// The dimensions of a case.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    /// 0 without a geometry.
    pub elements: usize,
    pub codewords: usize,
    pub distinct: usize,
    codebook_bytes: usize,
}

impl Sizes {
    pub fn of(world: &World) -> Self {
        let site = world.site();
        let books = site.books().filter(|_| site.takes_beams());
        Self {
            elements: books.map_or(0, |books| books.near.elements()),
            codewords: site.shape().points(),
            distinct: books.map_or(site.shape().points(), |books| books.near.distinct().len()),
            codebook_bytes: books
                .map_or(0, |books| books.near.memory_bytes() + books.far.memory_bytes()),
        }
    }

    /// The operations of one channel's product with the near codebook.
    pub fn product_flops(self) -> f64 {
        8.0 * self.elements as f64 * self.distinct as f64
    }

    /// Users that are handled together: up to `most`, and fewer where each needs much memory.
    pub fn chunk_users(self, most: usize) -> usize {
        ((most << 17) / self.codewords.max(self.elements)).clamp(1, most)
    }

    /// Channels, their products, noise and readings.
    pub fn user_bytes(self) -> f64 {
        48.0 * self.elements as f64 + 40.0 * self.codewords as f64
    }
}

impl Case {
    pub(crate) fn chunk_trials(&self) -> usize {
        (self.sizes.chunk_users(64) / self.setting.evaluation().user_count).max(1)
    }

    /// The bytes that all threads share.
    pub(crate) fn shared_bytes(&self) -> f64 {
        BASE_BYTES + self.sizes.codebook_bytes as f64
    }

    /// The bytes that scoring holds once, and for each thread.
    fn scoring_bytes(&self) -> (f64, f64) {
        let mut seen = std::collections::HashSet::new();
        let jobs = self.all_jobs().filter(|job| seen.insert(job.key()));
        let schemes = self
            .variants
            .iter()
            .map(|variant| variant.recipe.bytes)
            .chain(jobs.map(|job| job.model_bytes()));
        let shared =
            self.variants.iter().map(|variant| variant.recipe.shared_bytes).fold(0.0, f64::max);
        let users = self.chunk_trials() * self.setting.evaluation().user_count;
        (
            self.shared_bytes() + shared + schemes.sum::<f64>(),
            users as f64 * self.sizes.user_bytes(),
        )
    }

    /// As many of `threads` as fit into the study's memory.
    pub(crate) fn workers(&self, (shared, each): (f64, f64), threads: usize) -> usize {
        (((self.setting.memory_limit_bytes() - shared) / each) as usize).clamp(1, threads)
    }

    pub(crate) fn scoring_workers(&self, threads: usize) -> usize {
        self.workers(self.scoring_bytes(), threads)
    }

    fn memory_bytes(&self, threads: usize) -> f64 {
        let jobs = self.all_jobs();
        let stages = jobs
            .map(|job| (self.shared_bytes(), job.training_bytes()))
            .chain([self.scoring_bytes()]);
        stages
            .map(|stage| stage.0 + stage.1 * self.workers(stage, threads) as f64)
            .fold(0.0, f64::max)
    }

    pub(crate) fn check_memory(&self) -> Result<(), Invalid> {
        let (needed, limit) = (self.memory_bytes(1) / 1e9, self.setting.memory_limit_bytes() / 1e9);
        if needed <= limit {
            return Ok(());
        }
        let problem = format!(
            "is {limit} and the study needs about {needed:.1} GB: raise it at the top of the file, or take a larger `step_m`, fewer elements or a smaller `batch`"
        );
        Err(Invalid::new("memory_gb", problem))
    }

    fn scoring_flops(&self) -> f64 {
        let users = self.setting.trials() as f64 * self.setting.evaluation().user_count as f64;
        let schemes: f64 = self.variants.iter().map(|variant| variant.recipe.flops).sum();
        users * (self.sizes.product_flops() + self.setting.snrs().len() as f64 * schemes)
    }
}

impl Job<'_> {
    /// What this training alone will cost on one thread, its dataset included.
    pub fn forecast(&self) -> Forecast {
        Forecast {
            memory_bytes: self.case.shared_bytes() + self.training_bytes(),
            disk_bytes: self.dataset_bytes() + 3.0 * self.model_bytes(),
            seconds: (self.dataset_flops() + self.training_flops()) / FLOPS_A_SECOND,
        }
    }
}

impl Study {
    /// What a run on `threads` threads will cost.
    pub fn forecast(&self, threads: usize) -> Forecast {
        let (jobs, mut seen) = (self.jobs(), std::collections::HashSet::new());
        let datasets: Vec<&Job> =
            jobs.iter().filter(|job| seen.insert(job.dataset_key())).collect();
        let shared_flops = self
            .cases()
            .iter()
            .map(Case::scoring_flops)
            .chain(datasets.iter().map(|job| job.dataset_flops()))
            .sum::<f64>();
        let training_flops = jobs.iter().map(Job::training_flops).sum::<f64>();
        Forecast {
            memory_bytes: self
                .cases()
                .iter()
                .map(|case| case.memory_bytes(threads))
                .fold(0.0, f64::max),
            disk_bytes: datasets
                .iter()
                .map(|job| job.dataset_bytes())
                .chain(jobs.iter().map(|job| 3.0 * job.model_bytes()))
                .sum::<f64>()
                + 0.0,
            seconds: (shared_flops / threads as f64
                + training_flops / threads.min(jobs.len()).max(1) as f64)
                / FLOPS_A_SECOND,
        }
    }
}
