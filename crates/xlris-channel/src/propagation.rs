//! From a model's paths to the channel that a receiver meets.

use std::borrow::Cow;
use std::sync::Arc;

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{Part, Purpose, Streams, uniform, unit_phasor};
use xlris_base::simd::wrapped_phasor;
use xlris_base::{Invalid, Matrix, argmax, energy};
use xlris_geometry::{Amplitudes, Cascade, Field, Horn, Layout, Point, SPEED_OF_LIGHT};

use crate::base_station::BaseStationArray;
use crate::channel::Channel;
use crate::hops::Hops;
use crate::impairments::Impairments;
use crate::link_budget::LinkBudget;
use crate::model::{ChannelModel, Draw, Moment, UserCounts, UserId};
use crate::path::{Path, Paths};
use crate::render::Hop;

/// The drawn users over whom a model's mean power is taken, where no link budget sets it.
const SCALING_USERS: usize = 1024;

/// A channel model on a layout, with its level and its faults.
///
/// Under a link budget, channels are in units of the noise's amplitude, so that σ is 1. Otherwise
/// they have a mean ‖h‖² of 1.
#[derive(Clone)]
pub struct Propagation {
    layout: Layout,
    pub(crate) model: Arc<dyn ChannelModel>,
    pub(crate) field: Field,
    amplitudes: Amplitudes,
    budget: Option<LinkBudget>,
    impairments: Impairments,
    /// Where the base station's antennas stand, from its centre.
    pub(crate) antennas: Vec<Point>,
    /// The factor on the product of the hops, and on the direct path.
    scale: f32,
    /// The wave from a base station that stands where it should, which most users share.
    nominal: Option<(Path, Vec<Complex32>)>,
}

impl Propagation {
    /// On ideal hardware.
    pub fn new(
        layout: Layout,
        model: Arc<dyn ChannelModel>,
        field: Field,
        budget: Option<LinkBudget>,
    ) -> Result<Self, Invalid> {
        let amplitudes = match (budget, model.has_path_loss()) {
            (None, false) => Amplitudes::Equal,
            (None, true) => Amplitudes::Spreading,
            (Some(_), true) => Amplitudes::Aperture,
            (Some(_), false) => {
                let problem = "needs a channel model with path loss, and this one has none";
                return Err(Invalid::new("link", problem));
            }
        };
        if let Some(budget) = budget {
            budget.check()?;
        }
        let impairments = Impairments::default();
        let mut propagation = Self {
            layout,
            model,
            field,
            amplitudes,
            budget,
            impairments,
            antennas: vec![Point::ORIGIN],
            scale: 1.0,
            nominal: None,
        };
        if let Some(base_station) = propagation.layout.base_station() {
            let horn = propagation.horn(base_station);
            let path = Path { horn, ..Path::new(base_station, Complex32::ONE) };
            propagation.nominal = Some((path, propagation.wave(&path).into_owned()));
        }
        propagation.scale = propagation.level()?;
        Ok(propagation)
    }

    /// The same, with columns × rows antennas in its [`Self::hops_of`].
    pub fn with_antennas(mut self, shape: [usize; 2]) -> Result<Self, Invalid> {
        if let Some(array) = BaseStationArray::new(&self.layout, shape, self.field, false)? {
            self.antennas = array.offsets().collect();
        }
        Ok(self)
    }

    /// The same, on hardware with `impairments`.
    pub fn impaired(&self, impairments: Impairments) -> Result<Self, Invalid> {
        impairments.check()?;
        if let (Some(key), None) = (impairments.base_station_key(), self.layout.base_station()) {
            return Err(Invalid::new(
                key,
                "needs a base station, and this array radiates: remove it",
            ));
        }
        if impairments.height_error_m > 0.0 && self.model.counts().is_some() {
            let problem = "moves drawn users, and these come from a file: remove it";
            return Err(Invalid::new("height_error_m", problem));
        }
        Ok(Self { impairments, ..self.clone() })
    }

    /// The nominal geometry.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// How the hardware departs from the nominal.
    pub fn impairments(&self) -> &Impairments {
        &self.impairments
    }

    /// The link budget, if there is one.
    pub fn budget(&self) -> Option<LinkBudget> {
        self.budget
    }

    /// How many users the model has, if it holds a list of them.
    pub fn counts(&self) -> Option<UserCounts> {
        self.model.counts()
    }

    /// Where in the region a drawn user starts.
    pub fn start(&self, streams: Streams, id: UserId) -> Point {
        self.draw_start(streams, id).0
    }

    /// The start, and the user's random numbers from there on.
    fn draw_start(&self, streams: Streams, id: UserId) -> (Point, ChaCha8Rng) {
        let mut rng = streams.stream(Part::UserHop, id.user as u64, id.episode as u64);
        (self.layout.region().uniform_point(std::array::from_fn(|_| uniform(&mut rng))), rng)
    }

    /// One user's paths.
    pub fn paths(&self, streams: Streams, id: UserId) -> Paths {
        self.paths_at(streams, id, None)
    }

    pub(crate) fn paths_at(&self, streams: Streams, id: UserId, position: Option<Point>) -> Paths {
        self.model.paths(&mut self.draw(streams, id, position))
    }

    pub(crate) fn draw(&self, streams: Streams, id: UserId, position: Option<Point>) -> Draw {
        let episode = id.episode as u64;
        let region = self.layout.region();
        let (start, user_rng) = self.draw_start(streams, id);
        let position = position.unwrap_or(start);
        let base_station = self
            .layout
            .base_station()
            .map(|nominal| self.impairments.base_station(nominal, region, streams, id));
        Draw {
            id,
            purpose: streams.purpose(),
            position: self.impairments.user_position(position, streams, id),
            base_station,
            horn: base_station.map_or(Horn::ISOTROPIC, |place| self.horn(place)),
            wavelength_m: self.layout.surface().wavelength_m(),
            episode_rng: streams.stream(Part::BaseStationHop, 0, episode),
            user_rng,
        }
    }

    /// One user's channel: h = scale · incoming ⊙ outgoing ⊙ faults.
    pub fn channel(&self, streams: Streams, id: UserId) -> Channel {
        self.channel_at(streams, id, Moment::default())
    }

    /// The same for a user who has moved.
    pub fn channel_at(&self, streams: Streams, id: UserId, moment: Moment) -> Channel {
        self.render(streams, id, moment, self.is_wide()).cascade()
    }

    /// The hops of that channel, before they are multiplied.
    pub fn hops_at(&self, streams: Streams, id: UserId, moment: Moment) -> Hops {
        self.render(streams, id, moment, self.is_wide()).hops().clone()
    }

    /// f, the sum of `incoming` paths at the elements, without their calibration or faults.
    ///
    /// Over a band it is the part that comes with the strongest path's delay τ₀: each path is
    /// weighted by the tones' mean of exp(−j·2π·δ·(τ − τ₀)).
    pub fn illumination(&self, incoming: &[Path]) -> Vec<Complex32> {
        let band = self.layout.surface().band();
        let strongest = incoming.get(argmax(incoming.iter().map(|path| path.gain.norm())));
        let mut paths = Vec::new();
        for path in incoming {
            let lag_s = path.delay_s() - strongest.unwrap_or(path).delay_s();
            let turns = band.offsets_hz().map(|offset_hz| wrapped_phasor(-offset_hz * lag_s));
            paths.push(path.times(turns.sum::<Complex32>() / band.tones() as f32));
        }
        self.bs_ris_hop(&paths, false).whole.into_values()
    }

    pub(crate) fn is_wide(&self) -> bool {
        self.layout.surface().band().is_wide()
    }

    pub(crate) fn render(
        &self,
        streams: Streams,
        id: UserId,
        moment: Moment,
        with_tones: bool,
    ) -> Rendered {
        let mut paths = self.paths_at(streams, id, moment.position);
        let clear_gains = first_gains(&paths);
        if let (true, Some(blockage)) = (moment.is_blocked, self.impairments.blockage) {
            blockage.apply(&mut paths);
        }
        let surface = self.layout.surface();
        let faults = self.impairments.element_factors(surface.elements(), streams, id);
        let calibration = self.layout.calibration().map(<[_]>::to_vec);
        let mut at_carrier = Hops {
            incoming: self.bs_ris_hop(&paths.incoming, false),
            outgoing: self.hop(&paths.outgoing, false),
            scale: self.scale,
            element_factors: calibration.into_iter().chain(faults).collect(),
            direct: vec![Complex32::ZERO],
            starts_with_line_of_sight: paths.starts_with_line_of_sight,
            has_unit_line_of_sight: paths.starts_with_line_of_sight
                && self.amplitudes == Amplitudes::Equal,
        };

        let mut stray = None;
        if let Some(decibels) = self.impairments.direct_path_db {
            let focused = at_carrier.focused_amplitude() * clear_gains;
            let mut rng =
                streams.stream(Part::UserFaults, 2 * id.user as u64 + 1, id.episode as u64);
            stray = Some(unit_phasor(&mut rng) * focused * 10f32.powf(decibels as f32 / 20.0));
        }
        at_carrier.direct = self.direct(&paths, stray, false);

        let mut on_tones = None;
        if with_tones {
            on_tones = Some(Hops {
                incoming: self.bs_ris_hop(&paths.incoming, true),
                outgoing: self.hop(&paths.outgoing, true),
                element_factors: at_carrier.element_factors.clone(),
                direct: self.direct(&paths, stray, true),
                has_unit_line_of_sight: false,
                ..at_carrier
            });
        }
        Rendered { at_carrier, on_tones, paths, stray }
    }

    /// dₖ = Σ value · exp(−j·2π·δₖ·τ) over the direct paths and a `stray` one, at the carrier or `on_tones`.
    pub(crate) fn direct(
        &self,
        paths: &Paths,
        stray: Option<Complex32>,
        on_tones: bool,
    ) -> Vec<Complex32> {
        let surface = self.layout.surface();
        let mut direct = Vec::new();
        for path in &paths.direct {
            direct.push((path.at_origin(surface.wavelength_m()) * self.scale, path.delay_s()));
        }
        direct.extend(stray.map(|value| (value, straight_delay_s(paths))));
        if !on_tones {
            return vec![direct.iter().map(|(value, _)| value).sum()];
        }
        let direct_at = |offset_hz: f64| {
            direct.iter().map(|(value, delay_s)| value * wrapped_phasor(-offset_hz * delay_s)).sum()
        };
        surface.band().offsets_hz().map(direct_at).collect()
    }

    fn horn(&self, base_station: Point) -> Horn {
        match self.budget {
            Some(budget) => Horn::aimed_at_centre(base_station, budget.tx_gain_dbi),
            None => Horn::ISOTROPIC,
        }
    }

    /// A path's wave at the elements, without its gain.
    fn wave(&self, path: &Path) -> Cow<'_, [Complex32]> {
        match &self.nominal {
            Some((nominal, wave)) if *nominal == Path { gain: nominal.gain, ..*path } => {
                wave.into()
            }
            _ => path.wave(self.layout.surface(), self.field, self.amplitudes).into(),
        }
    }

    /// At the carrier, or `on_tones`.
    ///
    /// A tone δ above the carrier meets each wave as the carrier does, times exp(−j·2π·δ·rₙ/c). Gains
    /// and patterns are those of the carrier.
    pub(crate) fn hop(&self, paths: &[Path], on_tones: bool) -> Hop {
        let surface = self.layout.surface();
        let mut hop = self.filled(Complex32::ZERO, on_tones);
        for (number, path) in paths.iter().enumerate() {
            let wave = self.wave(path);
            let mut add = |tone: usize, wave: &[Complex32]| hop.add(tone, number, path.gain, wave);
            if on_tones {
                surface.band().for_each_tone(&wave, &path.delays_s(surface, self.field), add);
            } else {
                add(0, &wave);
            }
        }
        hop
    }

    pub(crate) fn bs_ris_hop(&self, paths: &[Path], on_tones: bool) -> Hop {
        if self.layout.base_station().is_none() {
            return self.filled(Complex32::ONE, on_tones);
        }
        if self.layout.cascade() == Cascade::Sum {
            return self.hop(paths, on_tones);
        }
        // The paper conjugates each wave and not its gain: Σ α·conj(a) = conj(Σ conj(α)·a).
        let conjugate = |path: &Path| Path { gain: path.gain.conj(), ..*path };
        let mut hop = self.hop(&paths.iter().map(conjugate).collect::<Vec<_>>(), on_tones);
        for row in hop.whole.rows_mut().chain(hop.first_wave.rows_mut()) {
            Cascade::Difference.apply(row);
        }
        hop
    }

    fn filled(&self, value: Complex32, on_tones: bool) -> Hop {
        let surface = self.layout.surface();
        let rows = if on_tones { surface.band().tones() } else { 1 };
        let whole = Matrix::new(surface.elements(), vec![value; rows * surface.elements()]);
        Hop { first_wave: whole.clone(), whole }
    }

    /// The scale: 1/√N for unit gains, √(Pₜ·Gᵣ/σ²) under a budget, and else what makes the mean ‖h‖² 1.
    fn level(&self) -> Result<f32, Invalid> {
        let elements = self.layout.surface().elements();
        if self.amplitudes == Amplitudes::Equal {
            return Ok((elements as f32).sqrt().recip());
        }
        if let Some(budget) = self.budget {
            // The elements of an array share the power.
            let senders = if self.layout.base_station().is_some() { 1 } else { elements };
            return Ok((budget.amplitude_over_noise() / (senders as f64).sqrt()) as f32);
        }
        let counts = self.counts().unwrap_or(UserCounts { training: SCALING_USERS, test: 0 });
        let mut total = 0.0;
        for purpose in [Purpose::Training, Purpose::Test] {
            // The level belongs to the site, so it does not follow a study's seed.
            let streams = Streams::new(0, purpose);
            for user in 0..counts.of(purpose) {
                let id = UserId::alone(user);
                let channel = self.render(streams, id, Moment::default(), false).cascade();
                total += energy(&channel.cascaded);
            }
        }
        let scale = ((counts.training + counts.test) as f64 / total).sqrt() as f32;
        if !scale.is_normal() {
            return Err(Invalid::new("scenario", "gives its users no finite channel above zero"));
        }
        Ok(scale)
    }
}

/// One user's hops at the carrier, and on the tones if they were asked for.
pub(crate) struct Rendered {
    at_carrier: Hops,
    on_tones: Option<Hops>,
    pub paths: Paths,
    /// The impairments' direct path, at the carrier.
    pub stray: Option<Complex32>,
}

impl Rendered {
    /// On the tones, where it has them.
    pub fn hops(&self) -> &Hops {
        self.on_tones.as_ref().unwrap_or(&self.at_carrier)
    }

    fn cascade(self) -> Channel {
        let at_carrier = self.at_carrier.cascade();
        Channel {
            cascaded: at_carrier.cascaded.into_values(),
            line_of_sight: at_carrier.line_of_sight.into_values(),
            direct: at_carrier.direct[0],
            position: self.paths.position,
            tones: self.on_tones.map(Hops::cascade),
        }
    }
}

/// |α₀·α₀'| of the two lines of sight, or 1 where they are not known.
fn first_gains(paths: &Paths) -> f32 {
    if !paths.starts_with_line_of_sight {
        return 1.0;
    }
    let first_gain = |hop: &[Path]| hop.first().map_or(1.0, |path| path.gain.norm());
    first_gain(&paths.incoming) * first_gain(&paths.outgoing)
}

/// The time on a straight line between the two ends, as the first path of each hop places them.
pub(crate) fn straight_delay_s(paths: &Paths) -> f64 {
    let end = |hop: &[Path]| hop.first().map_or(Point::ORIGIN, |path| path.source);
    (paths.position.unwrap_or(end(&paths.outgoing)) - end(&paths.incoming)).norm() / SPEED_OF_LIGHT
}
