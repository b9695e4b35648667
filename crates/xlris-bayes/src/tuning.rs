//! The judgements of the search over paths. Limits of size and time stand beside their code.
//!
//! None has a unit. Powers are against the noise's or the known paths', times are in steps, and angles
//! and ranges in radians of rms phase over the surface, of which a beam is 1.8 wide.

/// The edge of a cell of the region. A user loses 2% to its cell's centre along each axis.
pub(crate) const CELL_PHASE: f64 = 0.5;
/// The edge of a cell around the region, where few paths are.
pub(crate) const OUTER_CELL_PHASE: f64 = 0.9;
/// The probability that the first path comes from outside the region.
pub(crate) const OUTSIDE_SHARE: f32 = 0.02;
/// The probability of a direct path, of an unstable phase, and of a path far above the noise.
pub(crate) const UNUSUAL: f32 = 0.1;
/// ρ, the power of the path that a scan looks for. Strong paths are found anyway.
pub(crate) const PATH_POWER: f32 = 0.35;
/// ρ of a path far above the noise.
pub(crate) const STRONG_PATH_POWER: f32 = 3.0;
/// The rounds in which most first paths are found. After them the path is taken to be ever weaker.
pub(crate) const PATIENCE: f32 = 4.0;
/// By this factor each later round makes an unstable phase likelier.
pub(crate) const DRIFT_GROWTH: f32 = 1.3;
/// The share of a path's power that its cell leaves unexplained.
pub(crate) const MISMATCH: f32 = 0.01;
/// The power to which a scan's likelihood is raised, so that it settles on no mere likeness.
pub(crate) const TEMPERING: f32 = 0.8;
/// A squared error of this many variances may be a glitch, and counts for little more than that.
pub(crate) const GLITCH: f32 = 14.0;
/// ν of the fit's Student-t errors.
pub(crate) const TAILS: f64 = 5.0;
/// ln of the odds at which a scan's path is fitted.
pub(crate) const SURE_ODDS: f32 = 3.0;
/// The share of the scan's posterior that one beam must serve by then.
pub(crate) const SURE_SHARE: f32 = 0.9;
/// A path stays while |α|² is this many times its own variance.
pub(crate) const SIGNIFICANCE: f64 = 5.0;
/// The probability of one more path.
pub(crate) const ECHO_PROBABILITY: f32 = 0.4;
/// The probability that an echo lies where a wall, the floor or the ceiling would put it.
pub(crate) const MIRROR_SHARE: f32 = 0.5;
/// The share of the missing power that its strongest path holds.
pub(crate) const LEADING_ECHO: f64 = 0.2;
/// A probe refines the fit if that removes this share of the loss that the next path would.
pub(crate) const REFINING_WORTH: f64 = 0.15;
/// Once one more path would win less than this share, half of the probes serve the estimate.
pub(crate) const SETTLED: f64 = 0.005;
/// The weight of a gain's variance against that of a cell's, in what a probe tries to learn.
pub(crate) const GAIN_INTEREST: f32 = 0.2;
/// How much of an error a probe mixes into the channel's own beam, where it reads only an amplitude.
pub(crate) const FLANK: f32 = 0.7;
/// The probability that nothing is missing beside the known paths.
pub(crate) const CLEAN_SHARE: f64 = 0.33;
/// One probe in so many is a repeat, and more while a stop waits for them.
pub(crate) const PILOTS_A_REPEAT: f64 = 16.0;
/// The search stops once it expects to fall short of `stop_at` by no more than this.
pub(crate) const SHORTFALL: f64 = 0.004;
/// The probability that a site's map is of no use for a user.
pub(crate) const STRAY_SHARE: f32 = 0.1;
/// An image of the map joins the fit once its mean squared phase is below this.
pub(crate) const SURE_IMAGE: f64 = 1.0;
/// The probability that a user of unknown speed moves by less than a wavelength a step.
pub(crate) const SLOW_SHARE: f64 = 0.4;
/// The probabilities in a step of a sharp turn, and of a user who is somewhere else altogether.
pub(crate) const TURN: f64 = 0.02;
pub(crate) const JUMP: f64 = 0.003;
/// The probabilities in a step that a blockage begins, and that one ends.
pub(crate) const BLOCK: f64 = 0.02;
pub(crate) const CLEAR: f64 = 0.1;
/// The probability in a step that a gain leaps, or changes its Doppler.
pub(crate) const FADE: f64 = 0.03;
/// Below this share of its usual power, a path is blocked or heard on a side lobe, and has not faded.
pub(crate) const FAINTEST: f64 = 0.4;
/// The share of a step's power that the usual power takes in.
pub(crate) const LEVEL_RATE: f64 = 0.02;
/// The deviation of the logarithm of a user's acceleration in a step.
pub(crate) const ACCELERATION_WALK: f64 = 0.15;
/// The least acceleration, so that a user who stands still can set out.
pub(crate) const LEAST_ACCELERATION: f64 = 0.003;
/// How far an echo's direction may wander in a step.
pub(crate) const WANDER: f64 = 0.04;
