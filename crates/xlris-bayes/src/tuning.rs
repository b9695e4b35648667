//! The search's judgements, in one place. Limits and minor settings stand beside their code.

/// Priors are against the noise power σ² or the power of the paths found, so no unit enters.
pub(crate) struct Tuning {
    /// The edge of a cell of the region, in radians of rms phase. At 0.5 a user loses 2% to its cell's
    /// centre along each axis. Around the region, where few paths are, the edge is 1.8 times this.
    pub cell_phase: f64,
    /// The probability that the first path comes from outside the region. More finds strays sooner,
    /// and draws probes away from weak users who are where they should be.
    pub outside_share: f32,
    /// The probability of each thing that is unusual: a direct path, an unstable phase, a path far
    /// above the noise, and missing power that no scan can find.
    pub unusual: f32,
    /// ρ, the power of the path that a scan looks for, over σ². It is low since strong paths are
    /// found anyway, and narrow probes are what finds the weak ones.
    pub path_power: f32,
    /// The share of a path's power that its cell is expected to leave unexplained.
    pub mismatch: f32,
    /// The power to which a scan's likelihood is raised. Below 1 it keeps the search from settling on
    /// a cell that merely resembles the path.
    pub trust: f32,
    /// A squared error of this many variances may be a glitch, and counts for little more than that.
    pub glitch: f32,
    /// ν of the fit's Student-t errors. Few degrees of freedom shield it from paths that it lacks.
    pub tails: f64,
    /// ln of the odds at which a scan's path is fitted.
    pub sure_odds: f32,
    /// The share of the scan's posterior that one beam must serve by then.
    pub sure_share: f32,
    /// A path stays while |α|² is this many times its own variance.
    pub significance: f64,
    /// The variance of each of a path's departures from a spherical wave, until readings tell better.
    pub roughness: f64,
    /// The probability of one more path, of up to `echo_power`. Stronger ones are less likely.
    pub echo_probability: f32,
    /// The power of a typical echo over that of the paths found: a wall's loss, and a longer way.
    pub echo_power: f32,
    /// The probability that an echo is a known path's image in a wall, the floor or the ceiling.
    pub mirror_share: f32,
    /// The share of the missing power that its strongest path holds.
    pub leading_echo: f64,
    /// Among echoes, the power that is lost over what the residual shows. Probes are aimed at likely
    /// places, and each path that a scan picks absorbs more of the readings than its parameters do.
    pub hidden_power: f64,
    /// A probe refines the fit if that removes this share of the loss that the next path would.
    /// Finding a path takes about the inverse of this in pilots.
    pub refining_worth: f32,
    /// The weight of a gain's variance against that of a cell's, in what a probe tries to learn.
    pub gain_interest: f32,
}

pub(crate) const TUNING: Tuning = Tuning {
    cell_phase: 0.5,
    outside_share: 0.02,
    unusual: 0.1,
    path_power: 0.35,
    mismatch: 0.01,
    trust: 0.8,
    glitch: 14.0,
    tails: 5.0,
    sure_odds: 3.0,
    sure_share: 0.9,
    significance: 5.0,
    roughness: 0.002,
    echo_probability: 0.4,
    echo_power: 0.15,
    mirror_share: 0.5,
    leading_echo: 0.2,
    hidden_power: 2.5,
    refining_worth: 0.15,
    gain_interest: 0.2,
};
