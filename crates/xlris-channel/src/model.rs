//! What a channel model is asked, and what it answers.

use rand::rngs::ChaCha8Rng;
use xlris_base::random::Purpose;
use xlris_geometry::{Horn, Point};

use crate::path::{Path, Paths};

/// A law of propagation. It gives paths, and knows nothing of elements, faults or noise.
pub trait ChannelModel: Send + Sync {
    /// The paths of one user at one step. The same draw must give the same paths.
    fn paths(&self, draw: &mut Draw) -> Paths;

    /// The same for one antenna of the base station's array, which stands `offset` from the centre.
    fn antenna_paths(&self, draw: &mut Draw, offset: Point) -> Paths {
        let centre = draw.base_station;
        draw.base_station = centre.map(|centre| centre + offset);
        let paths = self.paths(draw);
        draw.base_station = centre;
        paths
    }

    /// Whether its gains are those between isotropic antennas. If not, a hop's mean power is 1, and
    /// a wave is equally strong at all elements.
    fn has_path_loss(&self) -> bool {
        true
    }

    /// How many users it has, if it holds a list of them and ignores [`Draw::position`].
    fn counts(&self) -> Option<UserCounts> {
        None
    }
}

/// The users of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UserCounts {
    /// Those that schemes may learn from.
    pub training: usize,
    /// Those that schemes are scored on.
    pub test: usize,
}

impl UserCounts {
    /// Those of one purpose.
    pub fn of(self, purpose: Purpose) -> usize {
        if purpose == Purpose::Test { self.test } else { self.training }
    }
}

/// One user at one step of one episode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UserId {
    /// The episode: one surface with its faults, its base station and its users.
    pub episode: usize,
    /// Which of that episode's users.
    pub user: usize,
    /// The episode's clock, from 0.
    pub step: usize,
    /// The user's place in a list of users, for a model that holds one.
    pub row: usize,
}

impl UserId {
    /// The only user of an episode, at its start.
    pub fn alone(episode: usize) -> Self {
        Self { episode, user: 0, step: 0, row: episode }
    }

    /// The index of random streams that are new at each step, such as the noise's.
    pub fn stream_index(self) -> u64 {
        (self.step as u64) << 32 | self.user as u64
    }
}

/// What changes for a moving user. The default is the episode's start.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moment {
    /// Where in the region a drawn user has got to.
    pub position: Option<Point>,
    /// Whether the impairments' blockage is there.
    pub is_blocked: bool,
}

/// All that is drawn for a user before the paths. But for the step and the position, it lasts the episode.
#[derive(Debug)]
#[non_exhaustive]
pub struct Draw {
    /// Who, and when.
    pub id: UserId,
    /// Whether this is a training user or a test user.
    pub purpose: Purpose,
    /// Where the user is: at first uniform over the region, with any error in height.
    pub position: Point,
    /// Where the base station really is, unless the elements radiate.
    pub base_station: Option<Point>,
    /// The base station's antenna.
    pub horn: Horn,
    /// The carrier's wavelength, in metres.
    pub wavelength_m: f64,
    /// Random numbers that all users of the episode share.
    pub episode_rng: ChaCha8Rng,
    /// Random numbers of this user's own.
    pub user_rng: ChaCha8Rng,
}

impl Draw {
    /// Free space on both hops, and no direct path.
    pub fn line_of_sight(&self) -> Paths {
        let mut incoming = Vec::new();
        if let Some(base_station) = self.base_station {
            let path = Path::free_space(base_station, self.wavelength_m);
            incoming.push(Path { horn: self.horn, ..path });
        }
        Paths {
            incoming,
            outgoing: vec![Path::free_space(self.position, self.wavelength_m)],
            direct: Vec::new(),
            starts_with_line_of_sight: true,
            position: Some(self.position),
        }
    }
}
