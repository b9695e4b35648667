//! The calibration, on panels whose true factors are known.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{Part, Purpose, Streams, complex_normal, normal, unit_phasor};
use xlris_base::{add_scaled, inner, power};
use xlris_codebook::Alphabet;
use xlris_geometry::{Amplitudes, Cascade, Field, Grid, Horn, Layout, Point, Span, Surface};
use xlris_live::calibration::{
    Calibration, CalibrationConfig, CalibrationError, Calibrator, Survey, calibrate,
};
use xlris_schemes::{Geometric, Probe, ReadingKind, Readings, SoundError, Sounder};

const HERE: Point = Point::new(0.4, 1.0, 0.2);
const THERE: Point = Point::new(-0.5, 1.2, -0.1);

fn layout(columns: usize, rows: usize) -> Layout {
    let grid = Grid::cartesian(Span::at(0.0), Span::at(1.0), Span::at(0.0), 0.1).unwrap();
    let surface = Surface::new(columns, rows, 10.0, 0.5).unwrap();
    Layout::new(surface, Point::new(0.1, 0.5, -0.2), grid, Cascade::Sum).unwrap()
}

/// 10 × 8 elements, read in whole dB unless the readings are complex.
struct Panel {
    site: Geometric,
    factors: Vec<Complex32>,
    receiver: Point,
    /// This and the noise are amplitudes, against a random beam's.
    direct: f32,
    noise: f32,
    has_random_phase: bool,
    rng: ChaCha8Rng,
}

impl Panel {
    fn new(alphabet: Alphabet, readings: ReadingKind, phase_error_rad: f32) -> Self {
        let site = Geometric::new(layout(10, 8), alphabet, readings);
        let mut rng = Streams::new(3, Purpose::Test).stream(Part::SurfaceFaults, 0, 0);
        let mut factors = Vec::new();
        for _ in 0..site.elements() {
            let gain = 10f32.powf(normal(&mut rng) / 10.0);
            factors.push(Complex32::from_polar(gain, phase_error_rad * normal(&mut rng)));
        }
        Self {
            site,
            factors,
            receiver: HERE,
            direct: 0.5,
            noise: 0.03,
            has_random_phase: false,
            rng,
        }
    }

    fn wholly_random(alphabet: Alphabet, readings: ReadingKind) -> Self {
        Self::new(alphabet, readings, 100.0)
    }

    fn calibrator(&self) -> Calibrator {
        Calibrator::new(&self.site, CalibrationConfig::default()).unwrap()
    }

    fn survey(&mut self, receiver: Point) -> Survey {
        self.receiver = receiver;
        self.calibrator().survey(self, receiver).unwrap()
    }

    fn calibrate(&mut self) -> Result<Calibration, CalibrationError> {
        calibrate(&self.site.clone(), self, HERE, CalibrationConfig::default())
    }

    #[track_caller]
    fn assert_found(&self, calibration: &Calibration) {
        let share = share_found(calibration, &self.factors);
        assert!(share > 0.97, "{share} with {:?}", self.site.alphabet());
    }
}

impl Sounder for Panel {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let mut channel = self.site.layout().uncalibrated().cascade_to(self.receiver, Field::Near);
        xlris_base::multiply(&mut channel, &self.factors, 1.0);
        let mut signals = Vec::new();
        for probe in probes {
            let noise = complex_normal(&mut self.rng) * self.noise;
            let mut signal = self.site.beam(probe).response(&channel) + self.direct + noise;
            if self.has_random_phase {
                signal *= unit_phasor(&mut self.rng);
            }
            if self.site.readings() == ReadingKind::Power {
                signal = 10f32.powf((20.0 * signal.norm().log10()).round() / 20.0).into();
            }
            signals.push(signal * 1e-5);
        }
        Ok(Readings::of(self.site.readings(), signals))
    }
}

fn two_states() -> Alphabet {
    Alphabet::lossy(&[0.0, 160.0], &[0.9, 0.7]).unwrap()
}

fn four_states() -> Alphabet {
    Alphabet::bits(2).unwrap()
}

#[test]
fn one_place_gives_wholly_random_factors() {
    let cases = [
        (four_states(), ReadingKind::Power),
        (four_states().switchable(), ReadingKind::Power),
        (Alphabet::table(&[0.0, 100.0, 230.0]).unwrap(), ReadingKind::Power),
        (Alphabet::continuous(), ReadingKind::Power),
        (two_states(), ReadingKind::Complex),
        (Alphabet::lossy(&[0.0, 0.0], &[1.0, 0.0]).unwrap(), ReadingKind::Complex),
    ];
    for (alphabet, readings) in cases {
        for direct in [0.0, 1.0, 4.0] {
            let mut panel = Panel { direct, ..Panel::wholly_random(alphabet.clone(), readings) };
            let calibration = panel.calibrate().unwrap();
            panel.assert_found(&calibration);
            assert!(calibration.dead.is_empty(), "{:?}", calibration.dead);
        }
    }
}

#[test]
fn the_geometry_tells_the_twin_of_a_panel_that_is_roughly_as_drawn() {
    let mut panel = Panel::new(two_states(), ReadingKind::Power, 0.6);
    let calibration = panel.calibrate().unwrap();
    panel.assert_found(&calibration);
    assert!(calibration.is_twin_chosen_by_geometry);
}

#[test]
fn the_twin_of_a_random_panel_takes_a_second_place_which_may_be_misplaced() {
    let mut panel = Panel::wholly_random(two_states(), ReadingKind::Power);
    assert!(matches!(panel.calibrate(), Err(CalibrationError::Twin)));
    let close_by = [panel.survey(HERE), panel.survey(HERE + Point::new(0.01, 0.0, 0.0))];
    assert!(matches!(panel.calibrator().estimate(&close_by), Err(CalibrationError::Twin)));

    let misplaced =
        Survey { receiver: THERE + Point::new(0.08, 0.0, -0.06), ..panel.survey(THERE) };
    let surveys = [panel.survey(HERE), misplaced];
    let calibration = panel.calibrator().estimate(&surveys).unwrap();
    panel.assert_found(&calibration);
    assert!(calibration.places[1].agreement > Some(0.95));
    assert!(!calibration.is_twin_chosen_by_geometry);
}

#[test]
fn places_that_saw_different_panels_are_refused() {
    let mut panel = Panel::wholly_random(four_states(), ReadingKind::Power);
    let first = panel.survey(HERE);
    panel.factors.reverse();
    let refusal = panel.calibrator().estimate(&[first, panel.survey(THERE)]);
    assert!(matches!(refusal, Err(CalibrationError::Disagreement(at)) if at.receiver == THERE));
}

#[test]
fn dead_elements_are_listed_and_glitches_do_no_harm() {
    let mut panel = Panel::wholly_random(four_states(), ReadingKind::Power);
    let dead = [0, 17, 79];
    for element in dead {
        panel.factors[element] = Complex32::ZERO;
    }
    let mut survey = panel.survey(HERE);
    let Readings::Power(powers) = &mut survey.readings else { panic!("the meter reads powers") };
    powers[3] = 1.0;
    powers[8] = 1.0;
    powers[16] = 0.0;
    let calibration = panel.calibrator().estimate(&[survey]).unwrap();
    panel.assert_found(&calibration);
    assert_eq!(calibration.dead, dead);
    assert_eq!(calibration.places[0].glitches, 2);
    assert!(calibration.csv().contains("\n17,2,1,0.0000,0.00\n"));
}

#[test]
fn complex_readings_without_a_steady_phase_count_as_powers() {
    let mut panel = Panel::wholly_random(four_states(), ReadingKind::Complex);
    panel.has_random_phase = true;
    let calibration = panel.calibrate().unwrap();
    panel.assert_found(&calibration);
}

#[test]
fn an_earlier_calibration_plays_no_part() {
    let mut panel = Panel::wholly_random(four_states(), ReadingKind::Power);
    let calibrated = layout(10, 8).with_calibration(&panel.factors).unwrap();
    panel.site = Geometric::new(calibrated, four_states(), ReadingKind::Power);
    let calibration = panel.calibrate().unwrap();
    panel.assert_found(&calibration);
}

#[test]
fn readings_that_do_not_fix_the_factors_are_refused() {
    let mut panel = Panel { noise: 3.0, ..Panel::wholly_random(four_states(), ReadingKind::Power) };
    assert!(matches!(panel.calibrate(), Err(CalibrationError::Unpredicted { .. })));
    for level in [0.0, 1e-9] {
        let survey = Survey { receiver: HERE, readings: Readings::Power(vec![level; 640]) };
        assert!(panel.calibrator().estimate(&[survey]).unwrap_err().is_distrust());
    }
    let in_dbm = Survey { receiver: HERE, readings: Readings::Power(vec![-60.0; 640]) };
    assert!(matches!(panel.calibrator().estimate(&[in_dbm]), Err(CalibrationError::Invalid(_))));
    // The readings are predicted well, from only the part of each factor that beats with d.
    let mut panel = Panel { direct: 4.0, ..Panel::new(two_states(), ReadingKind::Power, 0.3) };
    let refusal = panel.calibrate().unwrap_err();
    assert!(matches!(refusal, CalibrationError::Uncertain { .. }), "{refusal}");
}

#[test]
fn a_size_past_the_limit_and_a_place_behind_the_panel_are_refused_before_any_probe() {
    let site = |rows| Geometric::new(layout(64, rows), four_states(), ReadingKind::Power);
    let largest = Calibrator::new(&site(64), CalibrationConfig::default()).unwrap();
    assert!(Calibrator::new(&site(65), CalibrationConfig::default()).is_err());
    assert!(largest.check_receiver(Point::new(0.0, -1.0, 0.0)).is_err());
    assert!(largest.check_receiver(Point::new(f64::NAN, 1.0, 0.0)).is_err());
}

/// A floor and a slanted wall, each by its point nearest to the panel. Both lose 6 dB.
const WALLS: [Point; 2] = [Point::new(0.0, 0.0, -0.8), Point::new(2.4, 1.0, 0.2)];
const PLACES: [Point; 5] = [
    HERE,
    Point::new(-1.5, 2.0, 0.5),
    Point::new(0.9, 2.2, -0.3),
    Point::new(-0.6, 3.1, -0.2),
    Point::new(0.3, 3.5, 0.6),
];

fn image(wall: Point, place: Point) -> Point {
    place + wall * (2.0 - 2.0 * wall.dot(place) / wall.dot(wall))
}

/// A random 16 × 16 panel, and its readings at each of the [`PLACES`], where it also hears the
/// `echoes` of that place. The places are stated in axes that are turned about y.
fn in_a_room(
    tilt_deg: f64,
    echoes: impl Fn(Point) -> Vec<(Point, f32)>,
) -> (Vec<Complex32>, Calibrator, Vec<Survey>) {
    let site = Geometric::new(layout(16, 16), four_states(), ReadingKind::Complex);
    let mut config = CalibrationConfig::default();
    config.probes = Some(768);
    let calibrator = Calibrator::new(&site, config).unwrap();
    let mut rng = Streams::new(5, Purpose::Test).stream(Part::SurfaceFaults, 0, 0);
    let factors: Vec<Complex32> = (0..site.elements()).map(|_| unit_phasor(&mut rng)).collect();
    let mut surveys = Vec::new();
    for place in PLACES {
        let mut channel = vec![Complex32::ZERO; site.elements()];
        for (source, amplitude) in [vec![(place, 1.0)], echoes(place)].concat() {
            let surface = site.layout().surface();
            let wave = surface.wave(source, Horn::ISOTROPIC, Field::Near, Amplitudes::Aperture);
            let spreading = (place.norm() / source.norm()) as f32;
            add_scaled(&mut channel, (amplitude * spreading).into(), &wave);
        }
        xlris_base::multiply(&mut channel, &factors, 1.0);
        xlris_base::multiply(&mut channel, site.layout().bs_ris_channel(), 1.0);
        let noise = 0.1 * power(&channel).sqrt();
        let read = |index| {
            site.beam(&calibrator.probe(index)).response(&channel)
                + complex_normal(&mut rng) * noise
        };
        let readings = Readings::Complex((0..calibrator.probes()).map(read).collect());
        let (sin, cos) = tilt_deg.to_radians().sin_cos();
        let Point { x, y, z } = place;
        surveys.push(Survey {
            receiver: Point::new(cos * x - sin * z, y, sin * x + cos * z),
            readings,
        });
    }
    (factors, calibrator, surveys)
}

fn share_found(calibration: &Calibration, factors: &[Complex32]) -> f32 {
    inner(&calibration.factors, factors).norm_sqr() / (power(&calibration.factors) * power(factors))
}

#[test]
fn several_places_part_the_factors_from_the_echoes_and_find_the_walls_and_the_tilt() {
    let (factors, calibrator, surveys) = in_a_room(3.0, |place| {
        let [floor, wall] = WALLS.map(|wall| image(wall, place));
        vec![(floor, -0.5), (wall, -0.5), (image(WALLS[0], wall), 0.25)]
    });
    let calibration = calibrator.estimate(&surveys).unwrap();
    assert!(share_found(&calibration, &factors) > 0.995);
    assert!(share_found(&calibrator.mean(&surveys).unwrap(), &factors) < 0.97);
    assert!((calibration.tilt_deg.unwrap() - 3.0).abs() < 0.5, "{:?}", calibration.tilt_deg);

    assert_eq!(calibration.mirrors.len(), 2, "{:?}", calibration.mirrors);
    let user = Point::new(0.0, 1.0, 0.0);
    for (mirror, wall) in calibration.mirrors.iter().zip(WALLS) {
        let error_m = (mirror.reflect(user) - image(wall, user)).norm() / 2.0;
        assert!(error_m < 3.0 * mirror.error_m && mirror.error_m < 0.06, "{error_m}, {mirror:?}");
        assert!((mirror.loss_db - 6.0).abs() < 0.5, "{mirror:?}");
    }
    assert!(calibrator.estimate(&surveys[..2]).unwrap().mirrors.is_empty());
}

#[test]
fn a_room_without_walls_has_no_mirrors_whatever_else_scatters() {
    let pole = (Point::new(-2.0, 1.5, -0.6), 0.3);
    // It moves with the receiver, as no mirror's image does.
    let tripod = |place: Point| (place + Point::new(0.7, 0.0, -1.0), 0.4);
    for count in [0, 2] {
        let (factors, calibrator, surveys) =
            in_a_room(0.0, |place| [pole, tripod(place)][..count].to_vec());
        let calibration = calibrator.estimate(&surveys).unwrap();
        assert_eq!(calibration.mirrors, []);
        assert!(share_found(&calibration, &factors) > 0.99);
    }
}

#[test]
fn strong_echoes_are_no_disagreement_but_a_mistaken_place_is() {
    let walls = [WALLS[0], Point::new(0.0, 0.0, 0.9), Point::new(-2.0, 0.0, 0.0)];
    let (factors, calibrator, mut surveys) =
        in_a_room(3.0, |place| walls.map(|wall| (image(wall, place), -0.9)).to_vec());
    assert!(matches!(calibrator.mean(&surveys), Err(CalibrationError::Disagreement { .. })));
    assert!(share_found(&calibrator.estimate(&surveys).unwrap(), &factors) > 0.99);

    surveys[2].receiver.x *= -1.0;
    let refusal = calibrator.estimate(&surveys).unwrap_err();
    assert!(matches!(refusal, CalibrationError::Disagreement { .. }), "{refusal}");
}
