//! What a scheme keeps through an episode.

use crate::error::Result;
use crate::link::Link;
use crate::probe::Probe;

/// What a scheme keeps through one episode: one surface with its faults, and its users.
pub trait Session {
    /// One step. Finds a beam for each of the episode's users, who come in the same order every time.
    fn align(&mut self, links: &mut [Link]) -> Result<Vec<Probe>>;
}

/// The session of a scheme that follows each of its users by itself.
///
/// `find` serves a user's first step and starts its track. `follow` serves each later one.
pub fn each_user<'a, Track: 'a>(
    find: impl Fn(&mut Link) -> Result<(Probe, Track)> + 'a,
    follow: impl Fn(&mut Track, &mut Link) -> Result<Probe> + 'a,
) -> Box<dyn Session + 'a> {
    Box::new(EachUser { find, follow, tracks: Vec::new() })
}

struct EachUser<Find, Follow, Track> {
    find: Find,
    follow: Follow,
    tracks: Vec<Track>,
}

impl<Find, Follow, Track> Session for EachUser<Find, Follow, Track>
where
    Find: Fn(&mut Link) -> Result<(Probe, Track)>,
    Follow: Fn(&mut Track, &mut Link) -> Result<Probe>,
{
    fn align(&mut self, links: &mut [Link]) -> Result<Vec<Probe>> {
        let mut beams = Vec::with_capacity(links.len());
        for (user, link) in links.iter_mut().enumerate() {
            if let Some(track) = self.tracks.get_mut(user) {
                beams.push((self.follow)(track, link)?);
            } else {
                let (beam, track) = (self.find)(link)?;
                self.tracks.push(track);
                beams.push(beam);
            }
        }
        Ok(beams)
    }
}
