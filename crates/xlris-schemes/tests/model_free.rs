//! `greedy` and `csm`, on channels that have nothing to do with the site's geometry.

use xlris_base::random::{Part, Purpose, Streams, complex_normals, unit_phasor};
use xlris_codebook::{Alphabet, Complex32, best_power};
use xlris_geometry::{Cascade, Grid, Layout, Point, Span, Surface};
use xlris_schemes::estimation::LeastSquares;
use xlris_schemes::model_free::{Csm, Greedy};
use xlris_schemes::{Link, Probe, ReadingKind, Readings, Scheme, Site, SoundError, Sounder};

const COLUMNS: usize = 8;
const ROWS: usize = 6;
const ELEMENTS: usize = COLUMNS * ROWS;
const USERS: u64 = 12;

fn site(alphabet: Alphabet, readings: ReadingKind) -> Site {
    let grid = Grid::cartesian(Span::at(0.0), Span::at(1.0), Span::at(0.0), 0.1).unwrap();
    let surface = Surface::new(COLUMNS, ROWS, 10.0, 0.5).unwrap();
    let layout = Layout::new(surface, Point::new(1.0, 2.0, 0.0), grid, Cascade::Sum).unwrap();
    Site::new(layout, alphabet, readings)
}

fn alphabets() -> Vec<Alphabet> {
    vec![
        Alphabet::continuous(),
        Alphabet::bits(1).unwrap(),
        Alphabet::bits(2).unwrap(),
        Alphabet::bits(3).unwrap(),
        Alphabet::bits(1).unwrap().switchable(),
        Alphabet::table(&[270.0, 90.0]).unwrap(),
        Alphabet::table(&[0.0, 250.0, 100.0]).unwrap(),
        Alphabet::lossy(&[0.0, 160.0], &[0.9, 0.7]).unwrap(),
        Alphabet::lossy(&[0.0, 0.0], &[1.0, 0.0]).unwrap(),
    ]
}

struct User<'a> {
    site: &'a Site,
    channel: &'a [Complex32],
}

impl Sounder for User<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let hardware = self.site.geometric().unwrap();
        let signals = probes.iter().map(|probe| hardware.beam(probe).response(self.channel));
        Ok(Readings::of(self.site.readings(), signals.collect()))
    }
}

fn scattered(user: u64) -> Vec<Complex32> {
    complex_normals(&mut Streams::new(1, Purpose::Test).stream(Part::UserHop, user, 0), ELEMENTS)
}

/// A phase for each column times a phase for each row, as a far user has.
fn separable(user: u64) -> Vec<Complex32> {
    let mut rng = Streams::new(1, Purpose::Test).stream(Part::UserHop, user, 0);
    let lines: Vec<Complex32> = (0..COLUMNS + ROWS).map(|_| unit_phasor(&mut rng)).collect();
    (0..ELEMENTS).map(|element| lines[element / ROWS] * lines[COLUMNS + element % ROWS]).collect()
}

fn mean_efficiency(site: &Site, scheme: &dyn Scheme, draw: fn(u64) -> Vec<Complex32>) -> f64 {
    let hardware = site.geometric().unwrap();
    let mut sum = 0.0;
    for number in 0..USERS {
        let channel = draw(number);
        let mut user = User { site, channel: &channel };
        let mut link = Link::seeded(site, &mut user, number).with_budget(scheme.budget());
        let beam = hardware.beam(&scheme.align(&mut link).unwrap());
        let best = best_power(hardware.alphabet(), &channel, Complex32::ZERO);
        sum += f64::from(beam.response(&channel).norm_sqr()) / best;
    }
    sum / USERS as f64
}

#[test]
fn both_come_near_the_best_beam_of_any_hardware_without_a_direct_path() {
    for alphabet in alphabets() {
        let site = site(alphabet.clone(), ReadingKind::Power);
        let greedy = Greedy::new(site.geometric().unwrap(), 20 * ELEMENTS).unwrap();
        let efficiency = mean_efficiency(&site, &greedy, scattered);
        assert!(efficiency > 0.85, "greedy has {efficiency} with {alphabet:?}");
        let efficiency = mean_efficiency(&site, &Csm::new(40 * ELEMENTS, 3).unwrap(), scattered);
        assert!(efficiency > 0.7, "csm has {efficiency} with {alphabet:?}");
    }
}

#[test]
fn one_pass_of_columns_and_rows_nearly_solves_a_separable_channel() {
    let site = site(Alphabet::continuous(), ReadingKind::Complex);
    let greedy = Greedy::new(site.geometric().unwrap(), 1 + 3 * (COLUMNS + ROWS)).unwrap();
    let efficiency = mean_efficiency(&site, &greedy, separable);
    assert!(efficiency > 0.8, "{efficiency}");
}

#[test]
fn csm_in_one_group_needs_a_direct_path() {
    let site = site(Alphabet::bits(2).unwrap(), ReadingKind::Power);
    let efficiency = mean_efficiency(&site, &Csm::new(40 * ELEMENTS, 1).unwrap(), scattered);
    assert!(efficiency < 0.2, "{efficiency}");
}

#[test]
fn any_budget_is_kept_and_greedy_answers_with_the_strongest_setting_that_it_read() {
    for alphabet in alphabets() {
        let site = site(alphabet.clone(), ReadingKind::Complex);
        let hardware = site.geometric().unwrap();
        let channel = scattered(0);
        let align = |scheme: &dyn Scheme| {
            let mut user = User { site: &site, channel: &channel };
            let mut link = Link::seeded(&site, &mut user, 0).with_budget(scheme.budget());
            link.listen();
            let answer = site.admit(&scheme.align(&mut link).unwrap()).unwrap();
            let powers = link.take_heard().iter().map(|(_, reading)| reading.power(0)).collect();
            (hardware.beam(&answer).response(&channel).norm_sqr(), powers)
        };
        for budget in 1..8 {
            let (answered, read): (f32, Vec<f32>) = align(&Greedy::new(hardware, budget).unwrap());
            let strongest = read.iter().copied().fold(0.0, f32::max);
            assert!(answered >= 0.999 * strongest, "{budget} with {alphabet:?}");
            assert_eq!(align(&Csm::new(budget, 3).unwrap()).1.len(), budget);
        }
    }
}

#[test]
fn the_sounder_never_gets_a_long_round_at_once() {
    struct Counter(usize);
    impl Sounder for Counter {
        fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
            self.0 = self.0.max(probes.len());
            Ok(Readings::Complex(vec![Complex32::ONE; probes.len()]))
        }
    }
    let site = site(Alphabet::bits(1).unwrap(), ReadingKind::Complex);
    let least_squares = LeastSquares::new(site.geometric().unwrap(), None).unwrap();
    for scheme in [&least_squares as &dyn Scheme, &Csm::new(4 * ELEMENTS, 1).unwrap()] {
        let mut counter = Counter(0);
        let mut link = Link::seeded(&site, &mut counter, 0).with_budget(scheme.budget());
        scheme.align(&mut link).unwrap();
        assert_eq!((link.cost().rounds, link.remaining()), (1, 0));
        assert_eq!(counter.0, xlris_schemes::PROBES_AT_ONCE);
    }
}
