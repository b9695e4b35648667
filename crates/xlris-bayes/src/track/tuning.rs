//! The tracker's judgements, in one place. Limits and minor settings stand beside their code.
//!
//! None has a unit: times are in steps, and lengths in radians of rms phase over the surface.

pub(super) struct TrackerTuning {
    /// The probability, in each step, of a sharp turn, and of a user who is somewhere else altogether.
    /// More of the second finds a user sooner after a long blockage, and later after a short one.
    pub turn: f64,
    pub stray: f64,
    /// The probability, in each step, that a blockage begins and that one ends.
    pub block: f64,
    pub clear: f64,
    /// The probability that the path's gain is far from its mean in one stage.
    pub fade: f64,
    /// The deviation of ln agitation in one step, which is how fast the user's manner is learned.
    pub agitation_walk: f64,
    /// The least agitation, so that a user who stands still can set out.
    pub least_agitation: f64,
    /// A particle that is outside the region by its own range loses this factor of weight in a step.
    /// It decides the range where readings do not show it, and weighs little against them.
    pub region_pull: f64,
    /// No particle is narrowed below this. A beam that is off by it loses 0.6%.
    pub finest: f64,
    /// The share of a signal's power that counts as noise, where samples are dense and where sparse.
    pub mismatch: [f64; 2],
    /// The share of each stage's lesson that the levels take in.
    pub learning_rate: f64,
    /// The doubt in the path's gain that each stage without the user adds.
    pub doubt: f64,
}

pub(super) const TUNING: TrackerTuning = TrackerTuning {
    turn: 0.02,
    stray: 0.003,
    block: 0.02,
    clear: 0.1,
    fade: 0.03,
    agitation_walk: 0.15,
    least_agitation: 0.003,
    region_pull: 20.0,
    finest: 0.08,
    mismatch: [0.005, 0.2],
    learning_rate: 0.12,
    doubt: 0.005,
};
