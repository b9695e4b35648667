//! A map from the paths of training users.

use xlris_geometry::{Point, Region};

use super::echoes::{Echo, reflectors_of, take_explained};
use super::reflectors::Reflectors;
use super::shadowing::{MOST_ROUTES, Shadowing};
use super::site_map::{Arrival, MapParts};

/// More training users than this teach little more, and are left out.
pub const MOST_MAPPED_USERS: usize = 1024;
/// So are paths with less than this share of their user's power, and all but its strongest.
const LEAST_SHARE: f64 = 1e-4;
const PATHS_A_USER: usize = 32;
/// Reflectors are sought among about this many echoes, since the time grows with their square.
const SEARCHED_ECHOES: usize = 6000;

/// One training user.
#[derive(Clone, Debug, PartialEq)]
pub struct MappedUser {
    /// Where it is, if that is known.
    pub position: Option<Point>,
    /// Where each of its paths seems to come from, with its power in a unit that all users share.
    pub paths: Vec<(Point, f64)>,
}

impl MappedUser {
    /// Its position, or else the source of its shortest path, if that may be a user of the region.
    fn place(&self, region: &Region) -> Option<Point> {
        const SLACK: f64 = 0.05;
        if self.position.is_some() {
            return self.position;
        }
        let sources = self.paths.iter().map(|path| path.0);
        let first = sources.min_by(|a, b| a.norm().total_cmp(&b.norm()))?;
        let slack_m = SLACK * first.norm();
        let mut axes = region.bounds().into_iter().zip(<[f64; 3]>::from(first));
        axes.all(|(span, metres)| (span.low - slack_m..=span.high + slack_m).contains(&metres))
            .then_some(first)
    }
}

/// A route with the echoes that came by it.
struct TakenRoute {
    route: Vec<usize>,
    echoes: Vec<Echo>,
    share: f64,
}

impl MapParts {
    /// The reflectors, routes and powers that explain the paths of `users`, who come from a `region`.
    pub fn learned(users: &[MappedUser], region: &Region) -> Self {
        let users = &users[..users.len().min(MOST_MAPPED_USERS)];
        let mut places = Vec::new();
        let mut left = Vec::new();
        let mut unplaced = Vec::new();
        for user in users {
            let place = user.place(region);
            let total: f64 = user.paths.iter().map(|path| path.1).sum();
            let mut paths = user.paths.clone();
            paths.retain(|path| path.1 > LEAST_SHARE * total);
            paths.sort_by(|a, b| b.1.total_cmp(&a.1));
            for &(source, power) in paths.iter().take(PATHS_A_USER) {
                let share = power / total;
                match place {
                    Some(place) => {
                        left.push(Echo { user: places.len(), place, source, power, share })
                    }
                    None => unplaced.push((source, share)),
                }
            }
            places.extend(place);
        }

        let step = left.len().div_ceil(SEARCHED_ECHOES);
        let searched = left.iter().filter(|echo| echo.user.is_multiple_of(step));
        let mut reflectors = reflectors_of(searched.copied().collect());
        let taken = take_routes(&reflectors, &mut left);
        // A route that only one user had would have missed that user, had it been left out.
        let is_witnessed = |taken: &&TakenRoute| taken.echoes.len() > 1;
        let explained: f64 = taken.iter().filter(is_witnessed).map(|taken| taken.share).sum();
        let others = left.iter().map(|echo| (echo.source, echo.share)).chain(unplaced);
        let arrival = |(source, share)| Arrival::new(source, (share / users.len() as f64) as f32);
        Self {
            shadowing: shadowing(&mut reflectors, &taken, places),
            reflectors,
            arrivals: others.map(arrival).collect(),
            // One user in U + 1 is unlike all the others.
            unexplained: 1.0 - explained / (users.len() + 1) as f64,
            ..Self::of_mirrors(Vec::new())
        }
    }
}

/// The line of sight and the strongest other routes. Their echoes are taken out of `left`.
fn take_routes(reflectors: &Reflectors, left: &mut Vec<Echo>) -> Vec<TakenRoute> {
    let mut taken = Vec::new();
    let mut routes = reflectors.routes();
    // A vague route would take the echoes of a precise one.
    routes.sort_by_cached_key(|route| (1000.0 * reflectors.image(route).error_m) as u64);
    for route in routes {
        let echoes = take_explained(reflectors, &route, left);
        if route.is_empty() || !echoes.is_empty() {
            let share = echoes.iter().map(|echo| echo.share).sum();
            taken.push(TakenRoute { route, echoes, share });
        }
    }
    taken[1..].sort_by(|a, b| b.share.total_cmp(&a.share));
    left.extend(taken.drain(MOST_ROUTES.min(taken.len())..).flat_map(|weak| weak.echoes));
    taken
}

/// Gives each reflector its mean loss over all places, shadows included, and the factors the rest.
fn shadowing(
    reflectors: &mut Reflectors,
    taken: &[TakenRoute],
    places: Vec<Point>,
) -> Option<Shadowing> {
    // The power at one metre is the same for all paths in free space, and no path has more.
    let at_one_metre = |echo: &Echo| echo.power * echo.source.dot(echo.source);
    let unit = taken.iter().flat_map(|taken| &taken.echoes).map(at_one_metre).reduce(f64::max)?;
    for TakenRoute { route, echoes, .. } in taken {
        let &[reflector] = &route[..] else { continue };
        let gain = echoes.iter().map(at_one_metre).sum::<f64>() / (unit * places.len() as f64);
        let loss_db = (-1000.0 * gain.log10()).round().clamp(0.0, 1e4) / 100.0;
        match reflector.checked_sub(reflectors.mirrors.len()) {
            None => reflectors.mirrors[reflector].loss_db = loss_db,
            Some(scatterer) => reflectors.scatterers[scatterer].loss_db = loss_db,
        }
    }
    let mut factors = vec![0.0; places.len() * taken.len()];
    for (number, TakenRoute { route, echoes, .. }) in taken.iter().enumerate() {
        for echo in echoes {
            let factor = at_one_metre(echo) / (unit * reflectors.gain(route));
            factors[echo.user * taken.len() + number] += factor as f32;
        }
    }
    let routes = taken.iter().map(|taken| taken.route.clone()).collect();
    Some(Shadowing { routes, places, factors })
}
