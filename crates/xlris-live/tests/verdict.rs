//! The verdict, on controllers and on a small panel whose true powers are known.

use std::ops::Range;
use std::sync::Mutex;

use num_complex::Complex32;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{complex_normal, normal, permutation, uniform, unit_phasor};
use xlris_codebook::conventions::Conventions;
use xlris_codebook::{Alphabet, best_power};
use xlris_geometry::{Cascade, Field, Grid, GridShape, Layout, Point, Span, Surface};
use xlris_live::{AlignConfig, Cause, MOST_CHECKS, Verdict, align};
use xlris_schemes::bayes::{Bayes, BayesConfig};
use xlris_schemes::search::Sweep;
use xlris_schemes::{
    Beam, Belief, BookId, Geometric, Link, Probe, ReadingKind, Readings, Scheme, Site, SoundError,
    Sounder,
};

/// A meter of whole dB, around a function from a probe and its number to dBm.
struct Meter<F> {
    dbm: F,
    sent: Vec<Probe>,
}

impl<F: FnMut(&Probe, usize) -> f32> Sounder for Meter<F> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let mut powers = Vec::new();
        for probe in probes {
            powers.push(10f32.powf((self.dbm)(probe, self.sent.len()).round() / 10.0));
            self.sent.push(probe.clone());
        }
        Ok(Readings::Power(powers))
    }
}

fn seeded(seed: u64) -> AlignConfig {
    let mut config = AlignConfig::default();
    config.seed = seed;
    config
}

fn judge(
    scheme: &dyn Scheme,
    site: &Site,
    config: &AlignConfig,
    dbm: impl FnMut(&Probe, usize) -> f32,
) -> Verdict {
    let mut meter = Meter { dbm, sent: Vec::new() };
    let verdict = align(scheme, site, &mut meter, config).unwrap();
    assert!(verdict.checks <= config.max_checks);
    assert_eq!(meter.sent.len(), verdict.cost.pilots + verdict.checks);
    verdict
}

/// The verdict on a sweep of a controller's codewords.
fn sweep(codewords: usize, seed: u64, mut dbm: impl FnMut(u32, usize) -> f32) -> Verdict {
    let site = Site::of_indices(GridShape { x: codewords, y: 1 });
    let scheme = Sweep::of(&site, BookId::Near).unwrap();
    judge(&scheme, &site, &seeded(seed), |probe, number| dbm(index_of(probe), number))
}

fn index_of(probe: &Probe) -> u32 {
    let Probe::Word(BookId::Near, index) = probe else { panic!("a controller got a free beam") };
    *index
}

/// −40 dBm at `peak`, 3 dB less at each step from there, and sidelobes 20 to 29 dB down.
fn lobe(index: u32, peak: u32) -> f32 {
    let sidelobe = -60.0 - (index * index % 10) as f32;
    sidelobe.max(-40.0 - 3.0 * (index.abs_diff(peak) as f32).powi(2))
}

fn with_noise(dbm: f32, noise_dbm: f32, rng: &mut ChaCha8Rng) -> f32 {
    let [signal, noise] = [dbm, noise_dbm].map(|dbm| 10f32.powf(dbm / 20.0));
    20.0 * (signal + complex_normal(rng) * noise).norm().log10()
}

fn count(runs: u64, mut is_so: impl FnMut(u64, &mut ChaCha8Rng) -> bool) -> usize {
    (0..runs).filter(|&seed| is_so(seed, &mut ChaCha8Rng::seed_from_u64(seed + 1000))).count()
}

#[test]
fn noise_seldom_passes_for_a_beam() {
    // Among few codewords, noise more often repeats itself as a broad beam does.
    for (codewords, most) in [(500, 1), (64, 1), (16, 3), (4, 3)] {
        let trusted = count(100, |seed, rng| {
            sweep(codewords, seed, |_, _| with_noise(-300.0, -70.0, rng)).beam.is_ok()
        });
        assert!(trusted <= most, "{trusted} of 100 with {codewords} codewords");
    }
    let named = count(100, |seed, rng| {
        sweep(64, seed, |_, _| with_noise(-300.0, -70.0, rng)).beam == Err(Cause::NoSignal)
    });
    assert!(named >= 90, "{named}");
}

#[test]
fn steady_readings_name_a_frozen_panel_a_floor_or_milliwatts() {
    let mut blamed_otherwise = 0;
    let frozen = count(100, |seed, rng| {
        let cause = sweep(64, seed, |_, _| -60.0 + 0.7 * normal(rng)).beam.unwrap_err();
        blamed_otherwise += usize::from(![Cause::Frozen, Cause::Inconclusive].contains(&cause));
        cause == Cause::Frozen
    });
    assert!(frozen >= 90 && blamed_otherwise <= 3, "{frozen}, {blamed_otherwise}");
    assert_eq!(sweep(64, 1, |_, _| -95.0).beam, Err(Cause::NoSignal));
    let milliwatts = |index, _| 10f32.powf(lobe(index, 20) / 10.0);
    assert_eq!(sweep(64, 1, milliwatts).beam, Err(Cause::Milliwatts));
}

#[test]
fn weak_links_and_broad_beams_are_trusted() {
    let weak = count(100, |seed, rng| {
        sweep(64, seed, |index, _| with_noise(lobe(index, 20), -52.0, rng)).beam.is_ok()
    });
    assert!(weak >= 95, "{weak} at an SNR of 12 dB");
    let broad = count(200, |seed, rng| {
        let dbm = |index: u32, _| -60.0 - 1.5 * index.abs_diff(5) as f32 + 0.5 * normal(rng);
        sweep(8, seed, dbm).beam.is_ok()
    });
    assert!(broad >= 185, "{broad} among beams that differ by a few dB");
}

#[test]
fn one_glitch_anywhere_does_no_harm() {
    for glitch_dbm in [0.0, -120.0] {
        for glitch in 0..64 + MOST_CHECKS {
            let dbm = |index, number| if number == glitch { glitch_dbm } else { lobe(index, 20) };
            let verdict = sweep(64, glitch as u64, dbm);
            let index = index_of(verdict.beam.as_ref().expect("a beam"));
            assert!(index.abs_diff(20) <= 1, "{glitch_dbm} at {glitch}: {verdict:?}");
            assert_eq!(verdict.power_db.round() as f32, lobe(index, 20), "{glitch}");
        }
    }
}

#[test]
fn a_late_meter_is_named_from_a_sweep() {
    let named = count(50, |seed, _| {
        let peak = 5 + seed as u32;
        let mut held = -90.0;
        let verdict = sweep(64, seed, |index, _| std::mem::replace(&mut held, lobe(index, peak)));
        if let Ok(beam) = &verdict.beam {
            assert!(index_of(beam).abs_diff(peak) <= 1, "{verdict:?}");
        }
        verdict.beam == Err(Cause::LateMeter)
    });
    assert!(named >= 40, "{named}");
}

/// Sweeps, and then answers a codeword of its own liking.
struct Stubborn(u32);

impl Scheme for Stubborn {
    fn align(&self, link: &mut Link) -> xlris_schemes::Result<Probe> {
        link.sweep(BookId::Near)?;
        Ok(Probe::near(self.0))
    }
}

#[test]
fn a_stronger_probe_takes_the_place_of_a_weak_answer() {
    let site = Site::of_indices(GridShape { x: 64, y: 1 });
    let verdict = judge(&Stubborn(22), &site, &seeded(1), |probe, _| lobe(index_of(probe), 20));
    assert_eq!(verdict.beam, Ok(Probe::near(20)));
    assert!(verdict.is_replaced && (verdict.power_db + 40.0).abs() < 0.01);
}

#[test]
fn a_search_that_stays_beside_a_flat_peak_is_trusted() {
    let site = Site::of_indices(GridShape { x: 300, y: 1 });
    let scheme = Sweep::over((20..28).map(Probe::near).collect()).unwrap();
    let dbm = |probe: &Probe, _| if (20..28).contains(&index_of(probe)) { -40.0 } else { -60.0 };
    assert!(judge(&scheme, &site, &seeded(1), dbm).beam.is_ok());
}

/// 14 × 10 elements of 2 bits at 10 GHz, fed from one side and from below.
fn panel() -> Geometric {
    let across = Span::between(-1.0, 1.0);
    let grid = Grid::cartesian(across, Span::between(1.0, 2.0), Span::between(-0.5, 0.5), 0.25);
    let surface = Surface::new(14, 10, 10.0, 0.5).unwrap();
    let layout = Layout::new(surface, Point::new(0.15, 0.2, -0.1), grid.unwrap(), Cascade::Sum);
    Geometric::new(layout.unwrap(), Alphabet::bits(2).unwrap(), ReadingKind::Power)
}

/// A receiver before [`panel`]. Amplitudes count in units of the best beam's, without a direct path.
struct MockRoom {
    site: Geometric,
    channel: Vec<Complex32>,
    /// How the panel is really wired.
    wiring: Conventions,
    direct: Complex32,
    snr_db: f32,
    /// The readings during which someone shades the panel by 20 dB.
    person: Range<usize>,
    /// The reading from which the level is other, and by how many dB.
    jump: (usize, f32),
}

impl MockRoom {
    fn new(at: Point) -> Self {
        let site = panel();
        let mut channel = site.layout().cascade_to(at, Field::Near);
        let best = best_power(site.alphabet(), &channel, Complex32::ZERO).sqrt() as f32;
        channel.iter_mut().for_each(|path| *path /= best);
        let wiring = Conventions::default();
        Self {
            site,
            channel,
            wiring,
            direct: 0.0.into(),
            snr_db: 40.0,
            person: 0..0,
            jump: (0, 0.0),
        }
    }

    fn anywhere(rng: &mut ChaCha8Rng) -> Self {
        Self::new(panel().layout().region().uniform_point([(); 3].map(|()| uniform(rng))))
    }

    fn decalibrate(&mut self, rng: &mut ChaCha8Rng) {
        self.channel.iter_mut().for_each(|path| *path *= unit_phasor(rng));
    }

    fn response(&self, probe: &Probe) -> Complex32 {
        let list = self.site.wired(probe);
        self.wiring.meant_by(&list, self.site.layout().array()).response(&self.channel)
    }

    fn loss_db(&self, probe: &Probe) -> f64 {
        let best = best_power(self.site.alphabet(), &self.channel, self.direct);
        10.0 * (best / f64::from((self.direct + self.response(probe)).norm_sqr())).log10()
    }

    /// The best beam, with so many of its elements at random that it loses about `loss_db`.
    fn spoilt_beam(&self, loss_db: f64, rng: &mut ChaCha8Rng) -> Probe {
        let kept = 10f64.powf(-loss_db / 20.0);
        let weight =
            |path: &Complex32| if uniform(rng) < kept { path.conj() } else { unit_phasor(rng) };
        Probe::Beam(Beam::phase_of(self.channel.iter().map(weight).collect()))
    }

    /// The best beam reads −40 dBm.
    fn align(&self, scheme: &dyn Scheme, config: &AlignConfig) -> Verdict {
        let mut rng = ChaCha8Rng::seed_from_u64(config.seed + 7);
        judge(scheme, &Site::Geometric(self.site.clone()), config, |probe, number| {
            let shade = if self.person.contains(&number) { 0.1 } else { 1.0 };
            let jump_db = if number >= self.jump.0 { self.jump.1 } else { 0.0 };
            let signal = self.direct + shade * self.response(probe);
            with_noise(-40.0 + 20.0 * signal.norm().log10(), -40.0 - self.snr_db, &mut rng)
                + jump_db
        })
    }
}

/// Answers these beams, one in each search, and expects a share of the best beam's power if it has one.
struct Answering(Mutex<Vec<Probe>>, Option<f64>);

impl Scheme for Answering {
    fn align(&self, link: &mut Link) -> xlris_schemes::Result<Probe> {
        if let Some(efficiency) = self.1 {
            link.report(Belief::new(efficiency, true, 99.0));
        }
        Ok(self.0.lock().unwrap().remove(0))
    }
}

fn bayes(site: &Geometric) -> Bayes {
    let config = BayesConfig { budget: 32, ..BayesConfig::default() };
    Bayes::new(&Site::Geometric(site.clone()), config).unwrap()
}

#[test]
fn a_healthy_panel_gives_its_power_its_margin_and_the_position() {
    let at = Point::new(0.5, 1.3, 0.25);
    let room = MockRoom::new(at);
    let sweep = Sweep::of(&Site::Geometric(panel()), BookId::Near).unwrap();
    for scheme in [&bayes(&room.site) as &dyn Scheme, &sweep] {
        let verdict = room.align(scheme, &seeded(1));
        assert!(room.loss_db(verdict.beam.as_ref().unwrap()) < 1.0, "{verdict:?}");
        assert!((verdict.power_db + 40.0).abs() < 1.5 && verdict.warning.is_none(), "{verdict:?}");
        // N·sinc²(π/4) is 20.5 dB.
        assert!((verdict.expected_margin_db.unwrap() - 20.6).abs() < 0.4, "{verdict:?}");
        let found = verdict.position.unwrap();
        assert!(found.dot(at) / (found.norm() * at.norm()) > 0.999, "{found:?}");
    }
}

#[test]
fn only_free_checks_follow_codewords_with_other_beams_and_bound_the_loss() {
    let room = MockRoom::new(Point::new(0.5, 1.3, 0.25));
    let site = Site::Geometric(panel());
    let sweep = Sweep::of(&site, BookId::Near).unwrap();
    let verdict = judge(&sweep, &site, &seeded(1), |probe, _| {
        -40.0 - room.loss_db(&Probe::near(index_of(probe))) as f32
    });
    assert!(verdict.beam.is_ok() && verdict.loss.unwrap().high_db.is_none(), "{verdict:?}");
    let mut config = seeded(1);
    config.free_checks = true;
    assert!(room.align(&sweep, &config).loss.unwrap().high_db.is_some());
}

#[test]
fn the_interval_holds_the_true_loss_and_no_expectation_outside_it_is_kept() {
    let mut widths_db = 0.0;
    let held = count(60, |seed, rng| {
        let mut room = MockRoom::anywhere(rng);
        room.direct = [0.0, 0.3][seed as usize % 2] * unit_phasor(rng);
        let beam = room.spoilt_beam(1.0 + 9.0 * uniform(rng), rng);
        let true_db = room.loss_db(&beam);
        let verdict = room.align(&Answering(vec![beam].into(), None), &seeded(seed));
        let loss = verdict.loss.unwrap();
        widths_db += loss.high_db.unwrap() - loss.low_db;
        (loss.low_db..loss.high_db.unwrap()).contains(&true_db)
    });
    assert!(held >= 48 && widths_db < 60.0 * 9.0, "{held} of 60, {widths_db}");

    let room = MockRoom::new(Point::new(0.5, 1.3, 0.25));
    let best = room.spoilt_beam(0.0, &mut ChaCha8Rng::seed_from_u64(1));
    for (expected, is_kept) in [(0.95, true), (0.05, false)] {
        let verdict = room.align(&Answering(vec![best.clone()].into(), Some(expected)), &seeded(1));
        assert!(verdict.beam.is_ok() && verdict.belief.is_some() == is_kept, "{verdict:?}");
    }
}

#[test]
fn a_search_that_is_sure_and_wrong_gets_a_second_try_and_is_then_refused() {
    let room = MockRoom::new(Point::new(0.5, 1.3, 0.25));
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let [poor, best] = [20.0, 0.0].map(|loss_db| room.spoilt_beam(loss_db, &mut rng));
    let verdict = room.align(&Answering(vec![poor.clone(), best].into(), Some(0.9)), &seeded(1));
    assert!(verdict.searches == 2 && room.loss_db(&verdict.beam.unwrap()) < 1.0);
    let verdict = room.align(&Answering(vec![poor.clone(), poor].into(), Some(0.9)), &seeded(1));
    assert!(verdict.beam.is_err() && verdict.belief.is_none(), "{verdict:?}");
}

#[test]
fn good_beams_pass_with_few_checks_and_poor_ones_not_under_two_troubles() {
    let mut checks = 0;
    let trusted = count(60, |seed, rng| {
        let room = MockRoom::anywhere(rng);
        let beams = vec![room.spoilt_beam(0.3, rng); 2];
        let verdict = room.align(&Answering(beams.into(), Some(0.9)), &seeded(seed));
        checks += verdict.checks;
        verdict.beam.is_ok()
    });
    assert!(trusted >= 59 && checks <= 8 * 60, "{trusted} with {checks} checks");

    let trusted = count(100, |seed, rng| {
        let mut room = MockRoom::anywhere(rng);
        let when = (12.0 * uniform(rng)) as usize;
        for &trouble in &permutation(rng, 3)[..2] {
            match trouble {
                0 => room.person = when..when + 8,
                1 => room.direct = 0.3 * unit_phasor(rng),
                _ => room.jump = (12 - when, 6.0),
            }
        }
        let beams = vec![room.spoilt_beam(14.0, rng); 2];
        let verdict = room.align(&Answering(beams.into(), Some(0.9)), &seeded(seed));
        verdict.beam.is_ok_and(|beam| room.loss_db(&beam) > 6.0)
    });
    assert!(trusted <= 1, "{trusted}");
}

#[test]
fn a_direct_path_or_a_level_that_jumps_is_no_beam() {
    let sweep = Sweep::of(&Site::Geometric(panel()), BookId::Near).unwrap();
    let mut frozen = 0;
    let trusted = count(8, |seed, rng| {
        let mut room = MockRoom::anywhere(rng);
        room.decalibrate(rng);
        room.direct = 0.5 * unit_phasor(rng);
        let verdict = room.align(&sweep, &seeded(seed));
        frozen += usize::from(verdict.beam == Err(Cause::Frozen));
        verdict.beam.is_ok()
    });
    assert_eq!([trusted, frozen], [0, 0]);

    let site = Site::of_indices(GridShape { x: 16, y: 1 });
    let sweep = Sweep::of(&site, BookId::Near).unwrap();
    for jump in 0..16 + MOST_CHECKS {
        let dbm = |_: &Probe, number| if number < jump { -61.0 } else { -55.0 };
        let beam = judge(&sweep, &site, &seeded(1), dbm).beam;
        assert!(matches!(beam, Err(Cause::Frozen | Cause::Inconclusive)), "{jump}: {beam:?}");
    }
}

#[test]
fn the_limit_of_checks_holds_and_one_too_low_for_a_test_is_refused() {
    let site = Site::of_indices(GridShape { x: 16, y: 1 });
    let sweep = Sweep::of(&site, BookId::Near).unwrap();
    let mut config = seeded(1);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for limit in 6..12 {
        config.max_checks = limit;
        let verdict = judge(&sweep, &site, &config, |_, _| with_noise(-300.0, -70.0, &mut rng));
        assert!(verdict.beam.is_err() && verdict.checks == limit, "{verdict:?}");
    }
    config.max_checks = 5;
    let mut meter = Meter { dbm: |_: &Probe, _| -60.0, sent: Vec::new() };
    let refusal = align(&sweep, &site, &mut meter, &config).unwrap_err().to_string();
    assert!(refusal.contains("max_checks") && meter.sent.is_empty(), "{refusal}");
}

#[test]
fn a_wrong_wiring_is_named_by_its_keys_and_its_beam_is_applied() {
    let mut room = MockRoom::new(Point::new(-0.5, 1.5, 0.25));
    let site = panel();
    let bayes = bayes(&site);
    let sweep = Sweep::of(&Site::Geometric(site.clone()), BookId::Near).unwrap();
    let plain = Conventions::default();
    let wirings =
        Conventions::all().into_iter().filter(|wiring| wiring.keys_from(plain).len() == 1);
    for (wiring, scheme) in wirings.zip([&sweep as &dyn Scheme, &bayes, &bayes, &bayes]) {
        room.wiring = wiring;
        // A search takes another course on another CPU, so no single seed decides.
        let mended = count(12, |seed, _| {
            let verdict = room.align(scheme, &seeded(seed));
            // A sweep's checks cannot send the other wiring's beam.
            let is_good = verdict.beam.as_ref().is_ok_and(|beam| room.loss_db(beam) < 3.0);
            let is_served = is_good || (verdict.beam.is_err() && verdict.cost.rounds == 1);
            let cause = verdict.beam.err().or(verdict.warning);
            is_served && cause == Some(Cause::Wiring(wiring.keys_from(plain)))
        });
        assert!(mended >= 9, "{wiring:?}: {mended} of 12");
    }
    for wiring in Conventions::all() {
        let list = site.with_wiring(wiring).wired(&Probe::near(3));
        assert_eq!(wiring.meant_by(&list, site.layout().array()), site.beam(&Probe::near(3)));
    }
}
