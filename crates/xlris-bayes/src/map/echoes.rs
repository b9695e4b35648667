//! Finds the reflectors behind the echoes of users at known places, the strongest first.
//!
//! One echo from p that seems to come from q proposes the plane that mirrors p onto q, or a scatterer
//! at q. The other users' echoes then confirm it or not, as in RANSAC.

use xlris_geometry::Point;

use super::reflectors::{Mirror, Reflectors, Scatterer, default_loss_db};

/// Echoes further than this share of their length from a proposal say nothing of it.
const WIDEST: f64 = 0.1;
/// Single precision places a source to about this share of its length.
const FINEST: f64 = 1e-5;
/// The least ln of a proposal's likelihood over chance.
const CONVINCING: f64 = 7.0;
/// The echoes that propose in each round, the most rounds, and the most reflectors to find.
const SEEDS: usize = 24;
const ROUNDS: usize = 48;
const MOST_FOUND: usize = 32;
/// Once so many of the strongest echoes have proposed in vain, the rest is taken to be diffuse.
const MOST_BARREN: usize = 128;

/// One path of a user at a known place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Echo {
    pub user: usize,
    pub place: Point,
    pub source: Point,
    pub power: f64,
    /// Of its user's power.
    pub share: f64,
}

/// A new reflector, with the echoes that confirm it.
struct Proposal {
    mirror: Option<Mirror>,
    scatterer: Option<Scatterer>,
    share: f64,
}

/// The reflectors, with their errors but not yet their losses.
pub(super) fn reflectors_of(mut left: Vec<Echo>) -> Reflectors {
    let mut found = Reflectors::default();
    left.sort_by(|a, b| b.share.total_cmp(&a.share));
    // Echoes whose proposals have failed. They may still confirm those of others.
    let mut barren = 0;
    take_explained(&found, &[], &mut left);
    for _ in 0..ROUNDS {
        let seeds = &left[barren..left.len().min(barren + SEEDS)];
        let proposals = seeds.iter().filter_map(|seed| propose(&found, seed, &left));
        let Some(best) = proposals.max_by(|a, b| a.share.total_cmp(&b.share)) else {
            barren += seeds.len();
            if barren > MOST_BARREN {
                break;
            }
            continue;
        };
        found.mirrors.extend(best.mirror);
        found.scatterers.extend(best.scatterer);
        let newest = if best.mirror.is_some() { found.mirrors.len() } else { found.count() } - 1;
        let mut tried: Vec<Echo> = left.drain(..barren).collect();
        for route in found.routes().iter().filter(|route| route.contains(&newest)) {
            take_explained(&found, route, &mut tried);
            take_explained(&found, route, &mut left);
        }
        barren = tried.len();
        left.splice(..0, tried);
        if found.count() == MOST_FOUND {
            break;
        }
    }
    found
}

/// Takes the echoes that came by a `route` out of `left`.
pub(super) fn take_explained(
    found: &Reflectors,
    route: &[usize],
    left: &mut Vec<Echo>,
) -> Vec<Echo> {
    const DEVIATIONS: f64 = 5.0;
    /// The line of sight has no fit to tell its error. An echo this close to it is as good as the same.
    const LINE_OF_SIGHT_SLACK: f64 = 0.02;
    let image = found.image(route);
    let slack = if route.is_empty() { LINE_OF_SIGHT_SLACK } else { 10.0 * FINEST };
    let is_explained = |echo: &mut Echo| {
        let miss = image.of(echo.place) - echo.source;
        let slack_m2 = slack * slack * echo.source.dot(echo.source);
        miss.dot(miss) <= (DEVIATIONS * image.error_m).powi(2) + slack_m2
    };
    left.extract_if(.., is_explained).collect()
}

/// A mirror or a scatterer by itself, or else a mirror that is only met before or after a known one.
fn propose(found: &Reflectors, seed: &Echo, left: &[Echo]) -> Option<Proposal> {
    let alone = propose_mirror(seed, left, |echo| [echo.place, echo.source]);
    alone.or_else(|| propose_scatterer(seed, left)).or_else(|| {
        found.mirrors.iter().find_map(|&known| {
            let after = propose_mirror(seed, left, |echo| [known.reflect(echo.place), echo.source]);
            let before =
                propose_mirror(seed, left, |echo| [echo.place, known.reflect(echo.source)]);
            // The new mirror's image in the known one fits as well, but no ray meets it.
            [(after, [0, 1]), (before, [1, 0])].into_iter().find_map(|(proposal, route)| {
                let mirrors = vec![known, proposal.as_ref()?.mirror?];
                let pair = Reflectors { mirrors, scatterers: Vec::new() };
                if pair.trace(&route, seed.place, |_, _| ()) { proposal } else { None }
            })
        })
    })
}

/// The plane that mirrors the first of each echo's `ends` onto the second.
fn propose_mirror(
    seed: &Echo,
    left: &[Echo],
    ends: impl Fn(&Echo) -> [Point; 2],
) -> Option<Proposal> {
    let fit = |echoes: &[Echo]| {
        let [from, to] = ends(seed);
        let mut normal = Point::ORIGIN;
        let mut middle = Point::ORIGIN;
        for [a, b] in echoes.iter().map(&ends) {
            normal = normal + (b - a) * (b - a).dot(to - from).signum();
            middle = middle + (a + b) * (0.5 / echoes.len() as f64);
        }
        let normal = <[f64; 3]>::from(normal.direction()).map(rounded);
        let offset_m = rounded(Point::from(normal).dot(middle));
        Mirror { normal, offset_m, loss_db: default_loss_db(), error_m: 0.0 }
    };
    let miss = |mirror: &Mirror, echo: &Echo| {
        let [from, to] = ends(echo);
        mirror.reflect(from) - to
    };
    let (mirror, share, miss_m) = confirmed(seed, left, fit, miss)?;
    Some(Proposal {
        mirror: Some(Mirror { error_m: rounded(miss_m / 2.0), ..mirror }),
        scatterer: None,
        share,
    })
}

fn propose_scatterer(seed: &Echo, left: &[Echo]) -> Option<Proposal> {
    let fit = |echoes: &[Echo]| {
        echoes.iter().fold(Point::ORIGIN, |sum, echo| sum + echo.source)
            * (1.0 / echoes.len() as f64)
    };
    let (point, share, miss_m) = confirmed(seed, left, fit, |point, echo| *point - echo.source)?;
    let error_m = rounded(miss_m / 3f64.sqrt());
    let scatterer = Scatterer {
        position_m: <[f64; 3]>::from(point).map(rounded),
        loss_db: default_loss_db(),
        error_m,
    };
    Some(Proposal { mirror: None, scatterer: Some(scatterer), share })
}

/// To a micrometre, so that a map's file reads well. Adding 0 turns −0 into 0.
fn rounded(metres: f64) -> f64 {
    (metres * 1e6).round() / 1e6 + 0.0
}

/// What `fit` makes of the echoes that confirm the seed's own fit, with their share of the power and
/// the rms `miss` of one that was left out.
///
/// By chance, the M echoes within `WIDEST` would miss by any distance alike, and λ = M·ρ of them by
/// less than the share ρ of it. That n do so has the Poisson evidence n·ln(n/λ) − n + λ.
fn confirmed<T>(
    seed: &Echo,
    left: &[Echo],
    fit: impl Fn(&[Echo]) -> T,
    miss: impl Fn(&T, &Echo) -> Point,
) -> Option<(T, f64, f64)> {
    let guess = fit(&[*seed]);
    let square = |point: Point| point.dot(point);
    let mut near = Vec::new();
    for echo in left {
        let widest_m2 = WIDEST * WIDEST * square(echo.source);
        let miss_m2 = square(miss(&guess, echo));
        // Users who stand together have like echoes, whatever sends them.
        if miss_m2 < widest_m2 && 4.0 * square(echo.place - seed.place) > widest_m2 {
            near.push(((miss_m2 / widest_m2).sqrt().max(FINEST / WIDEST), *echo));
        }
    }
    near.sort_by(|a, b| a.0.total_cmp(&b.0));
    let evidence = |count: usize| {
        let by_chance = near.len() as f64 * near[count - 1].0;
        let count = count as f64;
        if count > by_chance { count * (count / by_chance).ln() - count + by_chance } else { 0.0 }
    };
    let count = (1..=near.len()).max_by(|&a, &b| evidence(a).total_cmp(&evidence(b)))?;
    if evidence(count) < CONVINCING {
        return None;
    }
    let echoes: Vec<Echo> = near[..count].iter().map(|(_, echo)| *echo).chain([*seed]).collect();
    let best = fit(&echoes);
    let misses_m2: f64 = echoes.iter().map(|echo| square(miss(&best, echo))).sum();
    // Left out of a mean of n, an echo would miss by n/(n − 1) times as much.
    let miss_m = (misses_m2 * echoes.len() as f64).sqrt() / count as f64;
    Some((best, echoes.iter().map(|echo| echo.share).sum(), miss_m))
}
