//! What a link promises, and what each scheme does with it, on a sounder without noise.

use std::sync::Arc;

use xlris_codebook::{Alphabet, Complex32};
use xlris_geometry::{Cascade, Field, Grid, GridShape, Layout, Point, Span, Surface};
use xlris_schemes::bayes::{
    Bayes, BayesConfig, Hypotheses, ParametricConfig, ParametricMl, Sweeps,
};
use xlris_schemes::learned::{Predictor, Scores, Separate, Words};
use xlris_schemes::search::{Hierarchical, HierarchicalConfig, Polar, Sweep, TwoPhase};
use xlris_schemes::{
    Beam, BookId, Cost, Episodes, Error, Link, Probe, ReadingKind, Readings, Scheme, Site,
    SoundError, Sounder, TrainingSweeps,
};

fn site(alphabet: Alphabet, readings: ReadingKind) -> Site {
    let grid =
        Grid::cartesian(Span::between(-2.0, 2.0), Span::between(0.5, 3.5), Span::at(0.0), 0.1)
            .unwrap();
    let layout = Layout::new(
        Surface::new(48, 2, 10.0, 0.5).unwrap(),
        Point::new(1.0, 2.0, 0.0),
        grid,
        Cascade::Sum,
    )
    .unwrap();
    Site::new(layout, alphabet, readings)
}

fn ideal() -> Site {
    site(Alphabet::continuous(), ReadingKind::Complex)
}

struct User<'a> {
    site: &'a Site,
    channel: Vec<Complex32>,
    unit: Complex32,
    heard: Vec<Probe>,
}

impl<'a> User<'a> {
    fn at(site: &'a Site, point: Point) -> Self {
        Self {
            site,
            channel: site.geometric().unwrap().layout().cascade_to(point, Field::Near),
            unit: Complex32::ONE,
            heard: Vec::new(),
        }
    }

    fn align(&mut self, scheme: &dyn Scheme, previous: Option<Probe>) -> (Probe, Cost) {
        let mut link =
            Link::seeded(self.site, self, 1).with_budget(scheme.budget()).with_previous(previous);
        (scheme.align(&mut link).unwrap(), link.cost())
    }

    fn focus(&self, probe: &Probe) -> f32 {
        self.site.geometric().unwrap().beam(probe).response(&self.channel).norm_sqr()
            / self.channel.len() as f32
    }
}

impl Sounder for User<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        self.heard.extend_from_slice(probes);
        let signals = probes.iter().map(|probe| {
            self.site.geometric().unwrap().beam(probe).response(&self.channel) * self.unit
        });
        Ok(Readings::of(self.site.readings(), signals.collect()))
    }
}

fn users(site: &Site) -> impl Iterator<Item = User<'_>> {
    site.geometric().unwrap().layout().region().spread_points(40).map(|point| User::at(site, point))
}

fn mean_focus(site: &Site, scheme: &dyn Scheme) -> f32 {
    let focus = |mut user: User| {
        let beam = user.align(scheme, None).0;
        user.focus(&beam)
    };
    users(site).map(focus).sum::<f32>() / 40.0
}

fn bayes(site: &Site, config: BayesConfig) -> Bayes {
    Bayes::new(site, config).unwrap()
}

const USER: Point = Point::new(0.43, 1.27, 0.0);

#[test]
fn a_scheme_cannot_exceed_its_budget_or_probe_what_does_not_exist() {
    let site = ideal();
    let mut user = User::at(&site, USER);
    let mut link = Link::seeded(&site, &mut user, 1).with_budget(Some(3));
    link.sound(&[Probe::near(0), Probe::near(1)]).unwrap();
    assert!(matches!(
        link.sound(&[Probe::near(2), Probe::near(3)]),
        Err(Error::OverBudget { asked: 4, budget: 3 })
    ));
    for probe in [
        Probe::near(1200),
        Probe::Word(BookId::Far, 96),
        Probe::Beam(Beam::from_phases(&[0.0; 5]).unwrap()),
        Probe::Beam(Beam::from_phases(&[0.0; 96]).unwrap().switching_off(|element| element == 3)),
    ] {
        assert!(matches!(link.sound(&[probe]), Err(Error::BadProbe(_))));
    }
    assert_eq!((link.cost(), user.heard.len()), (Cost { pilots: 2, rounds: 1 }, 2));
}

#[test]
fn the_hardware_gets_only_its_own_phases() {
    let site = site(Alphabet::bits(1).unwrap(), ReadingKind::Complex);
    let mut user = User::at(&site, USER);
    let phases: Vec<f64> = (0..96).map(f64::from).collect();
    Link::seeded(&site, &mut user, 1)
        .sound(&[Probe::Beam(Beam::from_phases(&phases).unwrap())])
        .unwrap();
    let applied = site.geometric().unwrap().beam(&user.heard[0]);
    assert!(
        applied
            .weights()
            .iter()
            .zip(phases)
            .all(|(weight, phase)| *weight == Complex32::from(phase.cos().signum() as f32))
    );
}

#[test]
fn users_who_share_a_surface_pay_once_for_a_probe_that_all_hear() {
    let site = ideal();
    let cost = |scheme: &dyn Scheme| {
        let mut sounders: Vec<Box<dyn Sounder>> = Vec::new();
        for user in users(&site).take(3) {
            sounders.push(Box::new(user));
        }
        Episodes::start(scheme, &site, 1, 0..1, 3).step(&mut sounders).unwrap()[0].cost
    };
    assert_eq!(cost(&Sweep::of(&site, BookId::Near).unwrap()), Cost { pilots: 1200, rounds: 1 });
    assert_eq!(cost(&bayes(&site, BayesConfig::default())), Cost { pilots: 48, rounds: 16 });
    assert_eq!(
        cost(&bayes(&site, BayesConfig { together: true, ..Default::default() })),
        Cost { pilots: 16, rounds: 16 }
    );
}

#[test]
fn improved_pnbt_reuses_the_readings_that_it_has() {
    struct Fixed(Vec<f32>);
    impl Predictor for Fixed {
        fn scores(&self, users: &[Readings]) -> xlris_schemes::Result<Scores> {
            Ok(vec![self.0.clone(); users.len()].into())
        }
    }
    let site = ideal();
    let near = |best: usize, count: usize| {
        Arc::new(Fixed((0..count).map(|class| -(class as f32 - best as f32 - 0.1).abs()).collect()))
    };
    // Column 19 is among the first round's probes in every row, and column 20 in none.
    let scheme = Separate::new(&Words::every(&site, 20).unwrap(), near(19, 40), near(10, 30))
        .with_shortlist(2, 5);
    let index = site.shape().index(19, 11);
    let answer = User::at(&site, site.geometric().unwrap().layout().grid().point(index))
        .align(&scheme, None);
    assert_eq!(answer, (Probe::near(index), Cost { pilots: 60 + 5, rounds: 2 }));
}

#[test]
fn the_searches_find_a_user_without_noise() {
    let site = ideal();
    let hierarchical = Hierarchical::new(&site, HierarchicalConfig::default()).unwrap();
    assert_eq!(
        User::at(&site, USER).align(&hierarchical, None).1,
        Cost { pilots: 120 + 10, rounds: 2 }
    );
    let geometry = site.geometric().unwrap();
    let polar = Polar::new(geometry, 1.2).unwrap();
    let hypotheses = Arc::new(Hypotheses::new(geometry));
    let ml = ParametricMl::new(hypotheses, ParametricConfig::default()).unwrap();
    let sweep = mean_focus(&site, &Sweep::of(&site, BookId::Near).unwrap());
    assert!(mean_focus(&site, &hierarchical) > 0.85 * sweep && sweep > 0.85);
    assert!(mean_focus(&site, &Sweep::of(&site, BookId::Far).unwrap()) < 0.4);
    assert!(mean_focus(&site, &polar.sweep().unwrap()) > 0.65);
    assert!(mean_focus(&site, &TwoPhase::new(polar, 3).unwrap()) > 0.6);
    assert!(mean_focus(&site, &ml) > 0.85);
}

#[test]
fn overlapping_blocks_reach_half_a_block_past_their_middle() {
    let site = ideal();
    let config = HierarchicalConfig { overlap: Some(true), ..Default::default() };
    let scheme = Hierarchical::new(&site, config).unwrap();
    // The block of columns 20 to 23 and rows 8 to 11 wins, and the second round takes 5 × 5 cells.
    let middle = site.shape().index(22, 10);
    let mut user = User::at(&site, site.geometric().unwrap().layout().grid().point(middle));
    let cost = Cost { pilots: 10 * 8 + 25, rounds: 2 };
    assert_eq!(user.align(&scheme, None), (Probe::near(middle), cost));
    assert_eq!(user.heard[80], Probe::near(site.shape().index(20, 8)));
    assert_eq!(user.heard[104], Probe::near(site.shape().index(24, 12)));
}

#[test]
fn bayes_needs_neither_the_unit_nor_the_phase_of_the_readings() {
    for readings in [ReadingKind::Complex, ReadingKind::Power] {
        let site = site(Alphabet::continuous(), readings);
        let scheme = bayes(&site, BayesConfig { budget: 24, off_grid: true, ..Default::default() });
        // The last bits send some users on another course, so a mean needs many.
        const USERS: usize = 600;
        let focus_in = |unit: Complex32| {
            let mut focus = 0.0;
            for point in site.geometric().unwrap().layout().region().spread_points(USERS) {
                let mut user = User { unit, ..User::at(&site, point) };
                let beam = user.align(&scheme, None).0;
                focus += user.focus(&beam) / USERS as f32;
            }
            focus
        };
        let plain = focus_in(Complex32::ONE);
        assert!(plain > 0.95, "{plain}");
        // Units that no division removes exactly, and that turn the phase too.
        for unit in [Complex32::from_polar(3.7e-9, 1.0), Complex32::from_polar(9.1e8, -2.4)] {
            let focus = focus_in(unit);
            assert!((focus - plain).abs() < 0.01, "{unit}: {focus} against {plain}");
        }
        // A dead receiver gets some beam, and no panic.
        assert_eq!(
            User { unit: Complex32::ZERO, ..User::at(&site, USER) }.align(&scheme, None).1.pilots,
            24
        );
    }
}

#[test]
fn bayes_stops_once_it_is_sure_and_keeps_a_user_from_its_previous_beam() {
    let site = ideal();
    let scheme = bayes(&site, BayesConfig { budget: 64, stop_at: Some(0.9), ..Default::default() });
    let brief = bayes(&site, BayesConfig { budget: 2, ..Default::default() });
    let mut pilots = 0;
    let mut focuses = [0.0; 3];
    for point in site.geometric().unwrap().layout().region().spread_points(40) {
        let mut earlier = User::at(&site, Point { x: point.x + 0.02, ..point });
        let (before, cost) = earlier.align(&scheme, None);
        pilots += cost.pilots;
        focuses[0] += earlier.focus(&before) / 40.0;
        let mut user = User::at(&site, point);
        for (focus, previous) in focuses[1..].iter_mut().zip([None, Some(before)]) {
            let beam = user.align(&brief, previous).0;
            *focus += user.focus(&beam) / 40.0;
        }
    }
    let [stopped, cold, warm] = focuses;
    assert!(pilots < 40 * 12 && stopped > 0.9 && warm > cold + 0.3, "{pilots} {focuses:?}");
}

#[test]
fn a_recorded_prior_serves_dense_and_sparse_training_sweeps() {
    struct Replay(Vec<f32>);
    impl Sounder for Replay {
        fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
            let read = |probe: &Probe| {
                if let Probe::Word(_, index) = probe {
                    self.0[*index as usize]
                } else {
                    panic!("a recording has only codewords")
                }
            };
            Ok(Readings::Power(probes.iter().map(read).collect()))
        }
    }
    let sweep = |angle: f32| {
        (0..64)
            .map(|beam| 1e-9 * (0.05 + (-((beam as f32 - angle) / 4.0).powi(2)).exp()))
            .collect::<Vec<f32>>()
    };
    let site = Site::of_indices(GridShape { x: 64, y: 1 });
    for (step, probes_per_round) in [(1, 1), (8, 1), (1, 4)] {
        let sweeps = TrainingSweeps::new(
            (0..64).collect(),
            (0..64).step_by(step).map(|angle| sweep(angle as f32)).collect(),
        )
        .unwrap();
        let config = BayesConfig { budget: 12, probes_per_round, ..BayesConfig::default() };
        let scheme =
            Bayes::within_codebook(Sweeps::recorded(sweeps, site.shape()).into(), config).unwrap();
        let gain = |angle: u8| {
            let mut user = Replay(sweep(f32::from(angle) + 0.3));
            let mut link = Link::seeded(&site, &mut user, 1).with_budget(scheme.budget());
            let answer = scheme.align(&mut link).unwrap();
            assert_eq!(link.cost(), Cost { pilots: 12, rounds: 12 / probes_per_round });
            user.sound(&[answer]).unwrap().power(0) / user.0[usize::from(angle)]
        };
        let mean = (0..60).map(gain).sum::<f32>() / 60.0;
        assert!(mean > 0.93, "{step} {probes_per_round}: {mean}");
    }
}

#[test]
fn a_link_refuses_readings_that_no_receiver_gives() {
    struct Fixed(Readings);
    impl Sounder for Fixed {
        fn sound(&mut self, _: &[Probe]) -> Result<Readings, SoundError> {
            Ok(self.0.clone())
        }
    }
    let site = Site::of_indices(GridShape { x: 2, y: 1 });
    for readings in [
        Readings::Power(vec![1.0, -61.5]),
        Readings::Power(vec![1.0, f32::NAN]),
        Readings::Complex(vec![Complex32::ONE, Complex32::new(0.0, f32::INFINITY)]),
    ] {
        let refusal = Link::seeded(&site, &mut Fixed(readings), 1).sweep(BookId::Near).unwrap_err();
        assert!(refusal.to_string().contains("for probe 1"), "{refusal}");
    }
}

#[test]
fn an_own_codebook_must_fit_its_shape_and_the_surface() {
    let site = ideal();
    let with = |codewords: usize, elements: usize| {
        let beams = vec![Beam::from_phases(&vec![0.0; elements]).unwrap(); codewords];
        site.geometric().unwrap().with_codebook(beams.into(), GridShape { x: 3, y: 2 })
    };
    assert_eq!(with(6, 96).unwrap().shape().points(), 6);
    for (codewords, elements) in [(5, 96), (6, 95), (0, 96)] {
        assert_eq!(with(codewords, elements).unwrap_err().key, "codebook");
    }
}

/// It answers with its step's number, tells what its link gave it, and is lost from step 2 on.
#[derive(Default)]
struct Wanderer(std::sync::Mutex<Vec<(Option<Probe>, usize)>>);

impl Scheme for Wanderer {
    fn align(&self, link: &mut Link) -> xlris_schemes::Result<Probe> {
        self.0.lock().unwrap().push((link.previous().cloned(), link.remaining()));
        link.report(xlris_schemes::Belief::new(0.5, link.step() < 2, 0.0));
        Ok(Probe::near(link.step() as u32))
    }

    fn budget(&self) -> Option<usize> {
        Some(2)
    }

    fn first_budget(&self) -> Option<usize> {
        Some(30)
    }
}

#[test]
fn a_lost_scheme_goes_on_from_its_last_trusted_beam_and_searches_anew_after_eight_steps() {
    let site = ideal();
    let scheme = Wanderer::default();
    let mut episode = Episodes::start(&scheme, &site, 1, 0..1, 1);
    for step in 0..13 {
        episode.step(&mut [Box::new(users(&site).next().unwrap())]).unwrap();
        if step == 11 {
            episode.judge(0, Some(Probe::near(20)));
        }
    }
    let told = scheme.0.lock().unwrap();
    let from = |index| (Some(Probe::near(index)), 2);
    assert_eq!(told[..2], [(None, 30), from(0)]);
    assert!(told[2..10].iter().all(|step| *step == from(1)));
    assert_eq!(told[10..], [(None, 30), from(1), from(20)]);
}

#[test]
fn run_starts_a_schemes_session_as_a_study_does() {
    struct OnlyInSession;
    impl Scheme for OnlyInSession {
        fn align(&self, _: &mut Link) -> xlris_schemes::Result<Probe> {
            Ok(Probe::near(0))
        }
        fn start(&self) -> Option<Box<dyn xlris_schemes::Session + '_>> {
            Some(xlris_schemes::each_user(|_| Ok((Probe::near(7), ())), |(), _| Ok(Probe::near(8))))
        }
    }
    let site = ideal();
    assert_eq!(OnlyInSession.run(&mut users(&site).next().unwrap()).unwrap().beam, Probe::near(7));
}

impl xlris_schemes::Connect for User<'_> {
    fn link(&mut self) -> Link<'_> {
        Link::seeded(self.site, self, 1)
    }
}
