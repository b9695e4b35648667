//! A box-shaped room, by the images of its antennas in the walls.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_geometry::{Horn, Layout, MAX_COORDINATE_M, Point, Span};

use crate::model::{ChannelModel, Draw};
use crate::path::{Path, Paths};

const AXES: [&str; 3] = ["x_m", "y_m", "z_m"];
/// What rounding may put a point beyond a wall by, in metres.
const SLACK_M: f64 = 1e-9;

/// Six flat walls, in the surface's frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Room {
    /// The side walls, as `[low, high]` in the surface's frame.
    pub x_m: Span,
    /// The wall behind the surface, and the one that it faces.
    pub y_m: Span,
    /// The floor and the ceiling.
    pub z_m: Span,
    /// The most walls that one path meets, up to 6. Default: 2.
    #[serde(default = "Room::default_reflections")]
    pub reflections: u32,
    /// What a path loses at each wall, up to 100. Default: 6.
    #[serde(default = "Room::default_wall_loss_db")]
    pub wall_loss_db: f64,
    /// Whether the base station also reaches the user without the surface. Default: false.
    #[serde(default)]
    pub direct_path: bool,
}

impl Room {
    fn default_reflections() -> u32 {
        2
    }

    /// About concrete's at oblique angles: a relative permittivity of 5 loses 8 dB head on.
    fn default_wall_loss_db() -> f64 {
        6.0
    }

    fn walls(&self) -> [Span; 3] {
        [self.x_m, self.y_m, self.z_m]
    }

    /// Refuses the first axis along which `bounds` reach through a wall.
    fn hold(&self, what: &str, bounds: [Span; 3]) -> Result<(), Invalid> {
        for ((axis, walls), bounds) in AXES.into_iter().zip(self.walls()).zip(bounds) {
            for metres in [bounds.low, bounds.high] {
                if !(walls.low - SLACK_M..=walls.high + SLACK_M).contains(&metres) {
                    let problem = format!(
                        "runs from {} to {}, and {what} reaches {metres:.4}: make the room larger",
                        walls.low, walls.high
                    );
                    return Err(Invalid::new(&format!("room.{axis}"), problem));
                }
            }
        }
        Ok(())
    }
}

/// The line of sight and the echoes of a [`Room`], with no fading but their own.
#[derive(Clone, Debug)]
pub struct RoomModel {
    room: Room,
    /// For each image, the walls that it has been mirrored in along each axis. The antenna is first.
    images: Vec<[i32; 3]>,
}

impl RoomModel {
    /// Refuses a room that does not hold the surface, the base station and the users.
    pub fn new(layout: &Layout, room: Room) -> Result<Self, Invalid> {
        let most = within("reflections", room.reflections, 0..=6)? as i32;
        within("wall_loss_db", room.wall_loss_db, 0.0..=100.0)?;
        for (axis, walls) in AXES.into_iter().zip(room.walls()) {
            if !(walls.length() > 0.0 && walls.length() <= MAX_COORDINATE_M) {
                let problem = "needs two walls: give [low, high] in metres";
                return Err(Invalid::new(&format!("room.{axis}"), problem));
            }
        }
        let at = |point: Point| <[f64; 3]>::from(point).map(Span::at);
        for element in layout.array().points() {
            room.hold("the surface", at(element))?;
        }
        room.hold("the users' region", layout.region().bounds())?;
        match layout.base_station() {
            Some(base_station) => room.hold("the base station", at(base_station))?,
            None if room.direct_path => {
                let problem = "needs a base station, and this array radiates: remove it";
                return Err(Invalid::new("room.direct_path", problem));
            }
            None => {}
        }

        let mut images = Vec::new();
        for x in -most..=most {
            for y in -most..=most {
                images.extend((-most..=most).map(|z| [x, y, z]));
            }
        }
        images.retain(|image| bounces(*image) <= most);
        images.sort_by_key(|image| bounces(*image));
        Ok(Self { room, images })
    }

    /// The paths from `horn` at `antenna` to `receiver`, with their sources counted from the receiver.
    fn echoes(&self, antenna: Point, horn: Horn, receiver: Point, wavelength_m: f64) -> Vec<Path> {
        // A wall turns the wave's phase over.
        let reflection = -(10f32.powf(-self.room.wall_loss_db as f32 / 20.0));
        let mut paths = Vec::new();
        for &image in &self.images {
            let mut source = <[f64; 3]>::from(antenna);
            let mut axis = <[f64; 3]>::from(horn.axis);
            for (along, walls) in self.room.walls().into_iter().enumerate() {
                source[along] = mirrored(source[along], walls, image[along]);
                if image[along] % 2 != 0 {
                    axis[along] = -axis[along];
                }
            }
            let path = Path::free_space(Point::from(source) - receiver, wavelength_m);
            let horn = Horn { axis: axis.into(), ..horn };
            paths.push(Path { horn, ..path }.times(reflection.powi(bounces(image))));
        }
        paths
    }

    /// The line of sight, and the echoes that reach the surface from in front.
    fn hop(&self, antenna: Point, horn: Horn, wavelength_m: f64) -> Vec<Path> {
        let all = self.echoes(antenna, horn, Point::ORIGIN, wavelength_m);
        let in_front = all[1..].iter().filter(|echo| echo.source.y > 0.0);
        all[..1].iter().chain(in_front).copied().collect()
    }
}

impl ChannelModel for RoomModel {
    fn paths(&self, draw: &mut Draw) -> Paths {
        let mut paths = draw.line_of_sight();
        paths.outgoing = self.hop(draw.position, Horn::ISOTROPIC, draw.wavelength_m);
        if let Some(base_station) = draw.base_station {
            paths.incoming = self.hop(base_station, draw.horn, draw.wavelength_m);
            if self.room.direct_path {
                paths.direct =
                    self.echoes(base_station, draw.horn, draw.position, draw.wavelength_m);
            }
        }
        paths
    }
}

fn bounces(image: [i32; 3]) -> i32 {
    image.iter().map(|walls| walls.abs()).sum()
}

/// A coordinate's image in the `number`-th copy of the room, of which the odd ones are mirrored.
fn mirrored(metres: f64, walls: Span, number: i32) -> f64 {
    let from_low_wall = if number % 2 == 0 { metres - walls.low } else { walls.high - metres };
    if number == 0 {
        metres
    } else {
        walls.low + f64::from(number) * walls.length() + from_low_wall
    }
}
