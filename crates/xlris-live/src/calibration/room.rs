//! The room's mirrors, from the bearings of the paths at several places.
//!
//! A mirror T gives the bearing of T·p at each place p, plus a shift that all bearings share. The true
//! places are the stated ones, turned by the panel's tilt, and off by the tape measure's errors. The
//! evidence, by Laplace's method, decides on each mirror, on its echoes and on the sizes of the errors.
//!
//! A mirror is kept if it has echoes at three places, amplifies nothing, and has odds of 10⁴
//! against echoes that line up by chance. Places on one line from the panel hear nearly the same
//! echoes, and give few mirrors and poor ones.

use std::f64::consts::{PI, TAU};

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat, Side};
use num_complex::Complex64;
use xlris_geometry::directions::beam_widths;
use xlris_geometry::{Layout, Point};
use xlris_schemes::bayes::map::Mirror;

use super::separation::{HeardPlace, MIN_PLACES, SourceBearing, bearing_of};

/// The priors' standard deviations: of the tilt about each axis, and of a mirror's distance along each.
const TILT_RAD: f64 = 0.1;
const ROOM_M: f64 = 5.0;
/// The errors that the stated places may have.
const TAPES_M: [f64; 4] = [0.003, 0.01, 0.03, 0.1];
/// How far even a flat wall turns its echoes.
const ROUGHNESS_RAD: f64 = 0.001;
/// A wall's echoes may scatter this many times as far, where it is uneven or where paths overlap.
const INFLATIONS: [f64; 4] = [1.0, 2.5, 6.0, 15.0];
/// The odds for a mirror, against echoes that line up by chance.
const MIN_ODDS: f64 = 1e4;
/// A mirror cannot amplify, and this is room for the error of its measured loss.
const MIN_LOSS_DB: f64 = -3.0;
/// An image is sought at up to 1.02²⁰⁰, or 52, times its receiver's range.
const RANGE_RATIO: f64 = 1.02;
const RANGES: i32 = 200;
const MAX_STEPS: usize = 20;
/// For finite differences.
const NUDGE: f64 = 1e-6;

// The unknowns come in threes: these two, each place, and then each mirror's point nearest to the panel.
const TILT: usize = 0;
const SHIFT: usize = 1;
const PLACES: usize = 2;

/// The number of a place, and of a path there.
type PathId = (usize, usize);

#[derive(Clone)]
struct FittedWall {
    echoes: Vec<PathId>,
    inflation: f64,
}

#[derive(Clone)]
pub(super) struct RoomFit<'a> {
    layout: &'a Layout,
    stated: &'a [Point],
    heard: &'a [HeardPlace],
    tape_m: f64,
    walls: Vec<FittedWall>,
    unknowns: Vec<[f64; 3]>,
    covariance: Mat<f64>,
    log_evidence: f64,
}

impl<'a> RoomFit<'a> {
    /// Tries each echo as the seed of a mirror, from the strongest on. Without one there is no fit.
    pub fn of(
        layout: &'a Layout,
        stated: &'a [Point],
        heard: &'a [HeardPlace],
        is_stopped: &dyn Fn() -> bool,
    ) -> Option<Self> {
        let mut unknowns = vec![[0.0; 3]; PLACES];
        unknowns.extend(stated.iter().map(|&place| <[f64; 3]>::from(place)));
        let empty = Self {
            layout,
            stated,
            heard,
            tape_m: 0.0,
            walls: Vec::new(),
            unknowns,
            covariance: Mat::new(),
            log_evidence: 0.0,
        };
        let mut room = empty.with_best_tape()?;
        let mut free = Vec::new();
        for (number, place) in heard.iter().enumerate() {
            // A path inside the line of sight's beam may only be mending its shape.
            let is_apart = |&echo: &PathId| room.beams_apart(echo, place.paths[0].bearing) > 1.0;
            free.extend((1..place.paths.len()).map(|path| (number, path)).filter(is_apart));
        }
        free.sort_by(|&a, &b| room.share(b).total_cmp(&room.share(a)));
        for seed in free.clone() {
            if free.contains(&seed)
                && !is_stopped()
                && let Some(larger) = room.with_wall_through(seed, &free)
                && larger.log_evidence > room.log_evidence + MIN_ODDS.ln()
                && larger.loss_db(room.walls.len()) > MIN_LOSS_DB
            {
                room = larger.with_best_tape().unwrap_or(larger);
                room.claim_echoes(&mut free);
            }
        }
        (!room.walls.is_empty()).then_some(room)
    }

    /// What the hop has taken from every bearing.
    pub fn shift(&self) -> SourceBearing {
        self.unknowns[SHIFT]
    }

    /// The angle between the panel's axes and those of the stated places.
    pub fn tilt_deg(&self) -> f64 {
        Point::from(self.unknowns[TILT]).norm().to_degrees()
    }

    /// In the panel's own axes, and rounded for whoever reads them.
    pub fn mirrors(&self) -> Vec<Mirror> {
        let rounded = |value: f64| (value * 1e4).round() / 1e4;
        let mirror = |wall| Mirror {
            normal: plane_through(self.foot(wall)).normal.map(rounded),
            offset_m: rounded(self.foot(wall).norm()),
            loss_db: rounded(self.loss_db(wall).max(0.0)),
            error_m: rounded(self.error_m(wall)),
        };
        (0..self.walls.len()).map(mirror).collect()
    }

    fn receiver(&self, place: usize) -> Point {
        self.unknowns[PLACES + place].into()
    }

    fn foot(&self, wall: usize) -> Point {
        self.unknowns[PLACES + self.stated.len() + wall].into()
    }

    /// A path's bearing, without the shift.
    fn bearing(&self, (place, path): PathId) -> SourceBearing {
        (Point::from(self.heard[place].paths[path].bearing) - self.shift().into()).into()
    }

    /// An echo's power over its line of sight's.
    fn share(&self, (place, path): PathId) -> f64 {
        let paths = &self.heard[place].paths;
        (paths[path].gain / paths[0].gain).norm_sqr().into()
    }

    /// The distance of a path from a bearing that has the shift, in beam widths.
    fn beams_apart(&self, (place, path): PathId, [u, v, _]: SourceBearing) -> f64 {
        let own = self.heard[place].paths[path].bearing;
        let [across, up] = beam_widths(self.layout);
        ((own[0] - u) / across).hypot((own[1] - v) / up)
    }

    /// At each place, the `free` echo within half a beam width of the receiver's image over the
    /// `route`. Their number comes with them, less their squared distances in that unit.
    fn echoes_over(&self, route: &[Point], free: &[PathId]) -> (Vec<PathId>, f64) {
        let mut echoes = Vec::new();
        let mut score = 0.0;
        for place in 0..self.stated.len() {
            let receiver = self.receiver(place);
            let image = route.iter().fold(receiver, |p, &foot| plane_through(foot).reflect(p));
            let bearing = (Point::from(bearing_of(image)) + self.shift().into()).into();
            let own = free.iter().filter(|echo| echo.0 == place);
            let distances = own.map(|&echo| (echo, 2.0 * self.beams_apart(echo, bearing)));
            if let Some((echo, distance)) = distances.min_by(|a, b| a.1.total_cmp(&b.1))
                && distance < 1.0
                && image.y > 0.0
                && image.norm() > receiver.norm()
            {
                echoes.push(echo);
                score += 1.0 - distance * distance;
            }
        }
        (echoes, score)
    }

    /// Takes the last wall's echoes, and its double bounces, which could pass for further walls.
    fn claim_echoes(&self, free: &mut Vec<PathId>) {
        let last = self.walls.len() - 1;
        free.retain(|echo| !self.walls[last].echoes.contains(echo));
        for other in 0..last {
            for route in [[other, last], [last, other]] {
                let (echoes, _) = self.echoes_over(&route.map(|wall| self.foot(wall)), free);
                free.retain(|echo| !echoes.contains(echo));
            }
        }
    }

    /// Each range of the seed's image q gives a plane, halfway between the receiver p and q. The one
    /// that meets most other echoes is fitted, and then sheds those that it is better off without.
    fn with_wall_through(&self, seed: PathId, free: &[PathId]) -> Option<Self> {
        let [u, v, _] = self.bearing(seed);
        let receiver = self.receiver(seed.0);
        let ray = Point::new(u, (1.0 - u * u - v * v).max(NUDGE).sqrt(), v) * receiver.norm();
        let planes = (1..=RANGES).map(|step| {
            let image = ray * RANGE_RATIO.powi(step);
            let normal = (image - receiver).direction();
            let foot = normal * (normal.dot(image + receiver) / 2.0);
            (foot, self.echoes_over(&[foot], free))
        });
        let (foot, (echoes, _)) = planes.max_by(|a, b| a.1.1.total_cmp(&b.1.1))?;
        let rough = self.with_wall(foot, &echoes)?;
        let foot = rough.foot(self.walls.len());
        let mut best = self.with_wall(foot, &rough.echoes_over(&[foot], free).0)?;
        loop {
            let echoes = &best.walls[self.walls.len()].echoes;
            let without = |left: usize| [&echoes[..left], &echoes[left + 1..]].concat();
            match likeliest((0..echoes.len()).map(|left| self.with_wall(foot, &without(left)))) {
                Some(fewer) if fewer.log_evidence > best.log_evidence => best = fewer,
                _ => return Some(best),
            }
        }
    }

    /// Two echoes fix a plane, and it takes a third to test it.
    fn with_wall(&self, foot: Point, echoes: &[PathId]) -> Option<Self> {
        if echoes.len() < MIN_PLACES {
            return None;
        }
        likeliest(INFLATIONS.map(|inflation| {
            let mut larger = self.clone();
            larger.walls.push(FittedWall { echoes: echoes.to_vec(), inflation });
            larger.unknowns.push(foot.into());
            larger.fitted()
        }))
    }

    fn with_best_tape(&self) -> Option<Self> {
        likeliest(TAPES_M.map(|tape_m| Self { tape_m, ..self.clone() }.fitted()))
    }

    /// Every error e that the fit weighs, with its standard deviation σ. Priors count as errors too.
    fn errors(&self) -> Vec<(f64, f64)> {
        let mut errors = Vec::new();
        let mut add = |error: Point, deviations: [f64; 3]| {
            errors.extend(<[f64; 3]>::from(error).into_iter().zip(deviations));
        };
        let miss = |id, source| Point::from(self.bearing(id)) - bearing_of(source).into();
        add(self.unknowns[TILT].into(), [TILT_RAD; 3]);
        add(self.shift().into(), [1.0; 3]);
        for (place, &stated) in self.stated.iter().enumerate() {
            let receiver = self.receiver(place);
            add(receiver - turned(stated, self.unknowns[TILT]), [self.tape_m; 3]);
            add(miss((place, 0), receiver), self.heard[place].paths[0].deviations);
        }
        for (number, wall) in self.walls.iter().enumerate() {
            add(self.foot(number), [ROOM_M; 3]);
            for &(place, path) in &wall.echoes {
                let image = plane_through(self.foot(number)).reflect(self.receiver(place));
                let mut deviations = self.heard[place].paths[path].deviations;
                // A turn by θ changes u by θ·√(1 − u²), and v likewise.
                for (deviation, sine) in deviations[..2].iter_mut().zip(bearing_of(image)) {
                    *deviation = deviation.hypot(ROUGHNESS_RAD * (1.0 - sine * sine).sqrt());
                }
                add(miss((place, path), image), deviations.map(|own| own * wall.inflation));
            }
        }
        errors
    }

    /// Gauss–Newton on Σ (e/σ)². With J the slopes of e/σ, the evidence is Π N(e; 0, σ²) / √det(JᵀJ/2π),
    /// over the density of stray echoes for each one that a wall explains.
    fn fitted(mut self) -> Option<Self> {
        let count = 3 * self.unknowns.len();
        for _ in 0..MAX_STEPS {
            let errors = self.errors();
            let mut slopes = Mat::<f64>::zeros(errors.len(), count);
            for unknown in 0..count {
                self.unknowns.as_flattened_mut()[unknown] += NUDGE;
                for (row, (nudged, (error, deviation))) in
                    self.errors().iter().zip(&errors).enumerate()
                {
                    slopes[(row, unknown)] = (nudged.0 - error) / deviation / NUDGE;
                }
                self.unknowns.as_flattened_mut()[unknown] -= NUDGE;
            }
            let factor = (slopes.transpose() * &slopes).llt(Side::Lower).ok()?;
            self.covariance = factor.inverse();
            let whitened = Col::from_fn(errors.len(), |row| errors[row].0 / errors[row].1);
            let step = &self.covariance * (slopes.transpose() * &whitened);
            for (unknown, step) in self.unknowns.as_flattened_mut().iter_mut().zip(step.iter()) {
                *unknown -= step;
            }
            // The step is a tenth of a standard deviation.
            if (slopes * step).squared_norm_l2() < 0.01 {
                let spread: f64 = errors.iter().map(|error| (error.1 * TAU.sqrt()).ln()).sum();
                let volume: f64 = (0..count).map(|k| (TAU.sqrt() / factor.L()[(k, k)]).ln()).sum();
                self.log_evidence =
                    volume - spread - whitened.squared_norm_l2() / 2.0 - self.log_stray_density();
                return Some(self);
            }
        }
        None
    }

    /// Stray echoes lie anywhere in the unit disc of u and v, with any κ below their receiver's, give or
    /// take its noise.
    fn log_stray_density(&self) -> f64 {
        let density = |&(place, path): &PathId| {
            let paths = &self.heard[place].paths;
            let curvatures = paths[0].bearing[2].hypot(TAU.sqrt() * paths[path].deviations[2]);
            (paths.len() - 1) as f64 / (PI * curvatures)
        };
        self.walls.iter().flat_map(|wall| &wall.echoes).map(|echo| density(echo).ln()).sum()
    }

    /// The mean over a wall's echoes. An element hears a source at the range r and the angle θ with cos θ / r².
    fn loss_db(&self, wall: usize) -> f64 {
        let heard = |source: Point| source.y / source.norm().powi(3);
        let loss_db = |&echo: &PathId| {
            let receiver = self.receiver(echo.0);
            let image = plane_through(self.foot(wall)).reflect(receiver);
            10.0 * (heard(image) / heard(receiver) / self.share(echo)).log10()
        };
        let echoes = &self.walls[wall].echoes;
        echoes.iter().map(loss_db).sum::<f64>() / echoes.len() as f64
    }

    /// Half the rms error of the images of users all over the region, since an image moves twice as
    /// far as its mirror. So it counts the error of the normal and the wall's roughness too.
    fn error_m(&self, wall: usize) -> f64 {
        const USERS: usize = 32;
        let foot = self.foot(wall);
        let first = 3 * (PLACES + self.stated.len() + wall);
        let mut variance = 0.0;
        for user in self.layout.region().spread_points(USERS) {
            let image = plane_through(foot).reflect(user);
            let slopes = [0, 1, 2].map(|axis| {
                let mut nudged = <[f64; 3]>::from(foot);
                nudged[axis] += NUDGE;
                (plane_through(nudged.into()).reflect(user) - image) * NUDGE.recip()
            });
            for (i, &one) in slopes.iter().enumerate() {
                for (k, &other) in slopes.iter().enumerate() {
                    variance += one.dot(other) * self.covariance[(first + i, first + k)];
                }
            }
            variance += 2.0 * (self.walls[wall].inflation * ROUGHNESS_RAD * image.norm()).powi(2);
        }
        (variance / USERS as f64).sqrt() / 2.0
    }
}

fn likeliest<'a>(fits: impl IntoIterator<Item = Option<RoomFit<'a>>>) -> Option<RoomFit<'a>> {
    fits.into_iter().flatten().max_by(|a, b| a.log_evidence.total_cmp(&b.log_evidence))
}

/// The plane whose nearest point to the panel's centre is `foot`.
fn plane_through(foot: Point) -> Mirror {
    Mirror { normal: foot.direction().into(), offset_m: foot.norm(), loss_db: 0.0, error_m: 0.0 }
}

/// Turns a point about x, y and z, by angles in radians.
fn turned(point: Point, angles: [f64; 3]) -> Point {
    let mut point = <[f64; 3]>::from(point);
    for ([first, second], angle) in [[1, 2], [2, 0], [0, 1]].into_iter().zip(angles) {
        let plane = Complex64::new(point[first], point[second]) * Complex64::cis(angle);
        point[first] = plane.re;
        point[second] = plane.im;
    }
    point.into()
}
