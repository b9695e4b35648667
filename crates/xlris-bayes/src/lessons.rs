//! What training users teach: where their paths come from, and whether paths describe them at all.

use num_complex::Complex32;
use xlris_base::{Invalid, Matrix, add_scaled, argmax, inner, power, ranked};

use crate::hypotheses::Hypotheses;
use crate::pack::LANES;
use crate::prior::{CellPrior, mixture};

/// More training users than this teach little more, and are left out.
pub const MOST_TRAINING_USERS: usize = 1024;
/// A user's paths are taken until they are this many, or hold less than this share of its power.
const PATHS_A_USER: usize = 6;
const LEAST_SHARE: f32 = 0.02;
/// The shares of the prior that training users may get. Users that were held out choose among them.
const TRUSTS: [f32; 4] = [0.0, 0.5, 0.8, 0.95];
/// One in this many users is held out.
const HELD_OUT: usize = 4;
/// A path stands for directions within about this many radians of rms phase: a beam width.
const BLUR: f32 = 1.5;
/// The training users whose echoes stand for those of a user with like paths.
const NEIGHBOURS: usize = 8;
/// Paths can be refined beyond their cells, so examples must explain this much more of the power.
const EXAMPLES_LEAD: f32 = 0.1;

/// One path of a training user.
#[derive(Clone, Copy, Debug)]
struct TrainingPath {
    cell: usize,
    /// Its share of the user's power.
    share: f32,
}

/// The priors that a site's training users give.
#[derive(Debug)]
pub struct Lessons {
    /// Each user's paths, the strongest first.
    users: Vec<Vec<TrainingPath>>,
    /// The share of a prior that they get, and geometry does not.
    trust: f32,
    /// How often a path comes from about each cell.
    echoes: Vec<f32>,
    pub(crate) first: CellPrior,
    /// The channels at norm 1, if they predict one another better than paths do.
    pub(crate) examples: Option<Matrix>,
}

impl Lessons {
    /// From the cascaded `channels` of training users, a row of N for each.
    pub fn new(hypotheses: &Hypotheses, channels: &Matrix) -> Result<Self, Invalid> {
        let elements = hypotheses.site.elements();
        if channels.width() != elements {
            let problem = format!("needs one value for each of {elements} elements");
            return Err(Invalid::new("channels", problem));
        }
        let mut examples = Matrix::zeros(0, elements);
        for channel in channels.rows().take(MOST_TRAINING_USERS) {
            let scale = power(channel).sqrt().recip();
            if scale.is_normal() {
                examples.push(&channel.iter().map(|value| value * scale).collect::<Vec<_>>());
            }
        }
        let users: Vec<_> = examples.rows().map(|channel| paths_of(hypotheses, channel)).collect();

        let geometric = CellPrior::of_user(hypotheses).shares;
        let trust = best_trust(hypotheses, &geometric, &users);
        let strongest = density(hypotheses, users.iter().flat_map(|paths| paths.first()).copied());
        let is_irregular = examples_lead(&examples, &users) > EXAMPLES_LEAD;
        Ok(Self {
            echoes: density(hypotheses, users.iter().flatten().copied()),
            first: CellPrior::new(mixture([(1.0 - trust, geometric), (trust, strongest)])),
            examples: if is_irregular { Some(examples) } else { None },
            users,
            trust,
        })
    }

    /// The `geometric` prior of one more path, with the other paths of training users who have paths
    /// near the `found` directions (u, v).
    pub(crate) fn of_echo(
        &self,
        hypotheses: &Hypotheses,
        geometric: CellPrior,
        found: &[[f32; 2]],
    ) -> CellPrior {
        /// What a user counts for, for each path that it lacks.
        const UNLIKE: f32 = 0.01;
        let scales = scales(hypotheses);
        let nearness = |lesson: &TrainingPath, to: [f32; 2]| {
            bell(direction(hypotheses, lesson.cell), to, scales)
        };
        let mut likeness = Vec::with_capacity(self.users.len());
        for paths in &self.users {
            let shared =
                |&to: &[f32; 2]| paths.iter().map(|path| nearness(path, to)).fold(UNLIKE, f32::max);
            likeness.push(found.iter().map(shared).product::<f32>().sqrt());
        }
        let mut others = Vec::new();
        for user in ranked(&likeness, NEIGHBOURS) {
            for path in &self.users[user] {
                let known = found.iter().map(|&to| nearness(path, to)).fold(0.0, f32::max);
                others.push(TrainingPath {
                    share: path.share * likeness[user] * (1.0 - known),
                    ..*path
                });
            }
        }
        // Echoes are more various than first paths, so geometry keeps more.
        let part = self.trust / 3.0;
        CellPrior::new(mixture([
            (1.0 - 2.0 * part, geometric.shares),
            (part, self.echoes.clone()),
            (part, density(hypotheses, others.into_iter())),
        ]))
    }
}

/// Matching pursuit: takes the cell that holds most of the channel out of it, again and again.
fn paths_of(hypotheses: &Hypotheses, channel: &[Complex32]) -> Vec<TrainingPath> {
    let aperture = &hypotheses.aperture;
    let mut rest = aperture.in_window(channel);
    let whole = power(&rest).max(f32::MIN_POSITIVE);
    let mut paths = Vec::new();
    while paths.len() < PATHS_A_USER {
        let conjugate: Vec<Complex32> = rest.iter().map(Complex32::conj).collect();
        let row = hypotheses.row(&aperture.illuminated(&conjugate));
        let powers = row.iter().flat_map(|group| (0..LANES).map(|lane| group.get(lane).norm_sqr()));
        let cell = argmax(powers);
        let response = aperture.elements.response(&hypotheses.cell(cell).source, aperture.window);
        let path = aperture.illuminated(&response);
        let gain = inner(&path, &rest) / power(&path).max(f32::MIN_POSITIVE);
        let share = gain.norm_sqr() * power(&path) / whole;
        if share < LEAST_SHARE {
            break;
        }
        add_scaled(&mut rest, -gain, &path);
        paths.push(TrainingPath { cell, share });
    }
    paths
}

/// The trust under which the strongest paths of the held-out users are likeliest.
fn best_trust(hypotheses: &Hypotheses, geometric: &[f32], users: &[Vec<TrainingPath>]) -> f32 {
    let mut taught = Vec::new();
    let mut held_out = Vec::new();
    for (number, path) in users.iter().flat_map(|paths| paths.first()).enumerate() {
        if number % HELD_OUT == HELD_OUT - 1 { &mut held_out } else { &mut taught }.push(*path);
    }
    let learned = density(hypotheses, taught.into_iter());
    // Cells overlap, so each prior is judged by its mass around a path.
    let mut scores = [0.0; TRUSTS.len()];
    for path in held_out {
        let around = blurred(hypotheses, path.cell);
        let mass = |prior: &[f32]| around.iter().zip(prior).map(|(a, b)| a * b).sum::<f32>();
        let masses = [mass(geometric), mass(&learned)];
        for (score, trust) in scores.iter_mut().zip(TRUSTS) {
            *score += ((1.0 - trust) * masses[0] + trust * masses[1] + f32::MIN_POSITIVE).ln();
        }
    }
    TRUSTS[argmax(scores)]
}

/// How much more of a held-out user's power the likest other user explains than its strongest paths do.
fn examples_lead(examples: &Matrix, users: &[Vec<TrainingPath>]) -> f32 {
    /// The same pilots find about this many paths, or examples.
    const PARTS: usize = 3;
    const MOST_HELD_OUT: usize = 32;
    let held_out = (0..users.len()).step_by(users.len().div_ceil(MOST_HELD_OUT).max(1));
    let count = held_out.len().max(1);
    let mut lead = 0.0;
    for user in held_out {
        let mut rest = examples.row(user).to_vec();
        for _ in 0..PARTS {
            let mut overlaps: Vec<Complex32> =
                examples.rows().map(|other| inner(other, &rest)).collect();
            overlaps[user] = Complex32::ZERO;
            let likest = xlris_base::strongest(&overlaps);
            add_scaled(&mut rest, -overlaps[likest], examples.row(likest));
        }
        lead +=
            1.0 - power(&rest) - users[user].iter().take(PARTS).map(|path| path.share).sum::<f32>();
    }
    lead / count as f32
}

/// The paths' shares, each spread over the cells around it. It sums to 1, unless there are none.
fn density(hypotheses: &Hypotheses, paths: impl Iterator<Item = TrainingPath>) -> Vec<f32> {
    let mut density = vec![0.0; hypotheses.len()];
    let sizes = hypotheses.shares(0.5);
    for path in paths {
        let mut around = blurred(hypotheses, path.cell);
        for (around, size) in around.iter_mut().zip(&sizes) {
            *around *= size;
        }
        let scale = path.share / around.iter().sum::<f32>().max(1e-30);
        for (density, around) in density.iter_mut().zip(around) {
            *density += scale * around;
        }
    }
    mixture([(1.0, density)])
}

/// Each cell's nearness in direction to one of them.
fn blurred(hypotheses: &Hypotheses, cell: usize) -> Vec<f32> {
    let centre = direction(hypotheses, cell);
    let scales = scales(hypotheses);
    let [across, _, up] = &hypotheses.directions;
    across.iter().zip(up).map(|(&u, &v)| bell([u, v], centre, scales)).collect()
}

fn direction(hypotheses: &Hypotheses, cell: usize) -> [f32; 2] {
    [hypotheses.directions[0][cell], hypotheses.directions[2][cell]]
}

fn scales(hypotheses: &Hypotheses) -> [f32; 2] {
    let [across, up, _] = hypotheses.aperture.resolution.scales(&hypotheses.cell(0).source);
    [across as f32 / BLUR, up as f32 / BLUR]
}

/// (1 + distance²)⁻³, whose tails leave no direction impossible.
#[inline(always)]
fn bell(a: [f32; 2], b: [f32; 2], scales: [f32; 2]) -> f32 {
    let across = (a[0] - b[0]) * scales[0];
    let up = (a[1] - b[1]) * scales[1];
    let spread = 1.0 + across * across + up * up;
    (spread * spread * spread).recip()
}
