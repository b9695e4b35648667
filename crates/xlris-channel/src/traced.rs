//! Users whose paths a ray tracer has found.

use xlris_base::Invalid;
use xlris_base::random::Purpose;
use xlris_geometry::Point;

use crate::model::{ChannelModel, Draw, UserCounts};
use crate::path::{Path, Paths};

/// One user's traced paths.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TracedUser {
    /// Between the surface and the user.
    pub outgoing: Vec<Path>,
    /// From the base station to the user. Only their gains and delays count.
    pub direct: Vec<Path>,
    /// Where the user is, if the tracer said.
    pub position: Option<Point>,
}

impl TracedUser {
    /// From its paths, and its position if that is known.
    pub fn new(outgoing: Vec<Path>, direct: Vec<Path>, position: Option<Point>) -> Self {
        Self { outgoing, direct, position }
    }
}

/// Lists of traced users, and the BS–RIS hop that they share.
#[derive(Clone, Debug, PartialEq)]
pub struct TracedModel {
    training: Vec<TracedUser>,
    test: Vec<TracedUser>,
    incoming: Option<Vec<Path>>,
}

impl TracedModel {
    /// Without `incoming` paths, the base station has a line of sight in free space. A test user may
    /// have no path, which is an outage on its way.
    pub fn new(
        training: Vec<TracedUser>,
        test: Vec<TracedUser>,
        incoming: Option<Vec<Path>>,
    ) -> Result<Self, Invalid> {
        let has_path = |user: &TracedUser| !user.outgoing.is_empty();
        if training.is_empty() || !training.iter().all(has_path) || !test.iter().any(has_path) {
            let problem = "needs users with a path, to train on and to test on";
            return Err(Invalid::new("paths", problem));
        }
        if incoming.as_ref().is_some_and(Vec::is_empty) {
            return Err(Invalid::new("paths", "has no path from the base station to the surface"));
        }
        Ok(Self { training, test, incoming })
    }

    /// The users of one purpose.
    pub fn users(&self, purpose: Purpose) -> &[TracedUser] {
        if purpose == Purpose::Test { &self.test } else { &self.training }
    }

    /// The traced BS–RIS hop, if there is one.
    pub fn incoming(&self) -> Option<&[Path]> {
        self.incoming.as_deref()
    }
}

impl ChannelModel for TracedModel {
    fn paths(&self, draw: &mut Draw) -> Paths {
        let user = &self.users(draw.purpose)[draw.id.row];
        // A traced path does not say which way it left the base station, so no pattern applies.
        let antenna = draw.horn.peak_gain.sqrt() as f32;
        let sent = |paths: &[Path]| paths.iter().map(|path| path.times(antenna)).collect();
        Paths {
            incoming: self.incoming().map_or_else(|| draw.line_of_sight().incoming, sent),
            outgoing: user.outgoing.clone(),
            direct: sent(&user.direct),
            starts_with_line_of_sight: false,
            position: user.position,
        }
    }

    fn antenna_paths(&self, draw: &mut Draw, offset: Point) -> Paths {
        let mut paths = self.paths(draw);
        if let Some(centre) = draw.base_station {
            for path in &mut paths.incoming {
                *path = from_antenna(*path, centre, offset, draw.wavelength_m);
            }
        }
        paths
    }

    fn counts(&self) -> Option<UserCounts> {
        Some(UserCounts { training: self.training.len(), test: self.test.len() })
    }
}

/// A path of the BS–RIS hop, from an antenna that stands `offset` from the base station's `centre`.
///
/// A trace does not say which way a path leaves the station, so it is taken to turn once: at its edge or
/// scatterer, or else in the mirror that carries the station to the path's source.
fn from_antenna(path: Path, centre: Point, offset: Point, wavelength_m: f64) -> Path {
    /// A source that is nearer to the station than this share of its range is the station itself.
    const SAME_PLACE: f64 = 0.02;
    if let Some(wavefront) = path.wavefront {
        let scatterer = path.source.direction() * wavefront.radii_m[0];
        return path.by_way_of(scatterer, centre, offset, wavelength_m);
    }
    let across = path.source - centre;
    let mut source = path.source + offset;
    if across.norm() > SAME_PLACE * centre.norm() {
        source = source - across * (2.0 * offset.dot(across) / across.dot(across));
    }
    Path { source, ..path }.times((path.source.norm() / source.norm()) as f32)
}
