//! The channel against the paper's equations.

use num_complex::{Complex32, Complex64};
use xlris_channel::random::{Purpose, Streams};
use xlris_channel::{ChannelModel, Fading, Impairments, Multipath, Receiver};
use xlris_geometry::{Cascade, Field, Grid, Layout, Point, Span, Surface};

fn model(cascade: Cascade, multipath: Multipath, impairments: Impairments) -> ChannelModel {
    let grid = Grid::cartesian(
        Span::between(-5.0, 5.0),
        Span::between(-3.0, 3.0),
        Span::between(0.0, 1.0),
        1.0,
    )
    .unwrap();
    let layout = Layout::new(
        Surface::new(10, 3, 3.0, 0.5).unwrap(),
        Point::new(2.0, 2.0, 0.0),
        grid,
        cascade,
    )
    .unwrap();
    ChannelModel::new(layout, multipath, impairments).unwrap()
}

fn streams() -> Streams {
    Streams::new(7, Purpose::Test)
}

/// A unit-norm response, in `f64` and without the crate's own phasors.
fn steering(array: &Surface, p: Point, field: Field) -> Vec<Complex64> {
    let length = |element: Point| match field {
        Field::Near => (p - element).norm(),
        Field::Far => {
            let offset = element - array.element(0);
            -(p.x * offset.x + p.z * offset.z) / p.norm()
        }
    };
    let modulus = (array.elements() as f64).sqrt().recip();
    (0..array.elements())
        .map(|n| {
            Complex64::from_polar(
                modulus,
                -std::f64::consts::TAU * length(array.element(n)) / array.wavelength_m(),
            )
        })
        .collect()
}

fn widen(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

#[test]
fn fast_channel_equals_equation_one_with_g_formed_in_full() {
    for (cascade, field) in [
        (Cascade::Difference, Field::Near),
        (Cascade::Sum, Field::Near),
        (Cascade::Difference, Field::Far),
    ] {
        let model = model(
            cascade,
            Multipath { field, weak_path_power: 0.5, ..Multipath::default() },
            Impairments::default(),
        );
        let (surface, base_station) = (model.layout().surface(), model.layout().base_station());
        let antennas = surface.base_station_array();
        for trial in 0..5 {
            let paths = model.paths(streams(), trial, 0);
            let mut g = vec![vec![Complex64::ZERO; 30]; 512];
            for (l, path) in paths.incoming.iter().enumerate() {
                let source = if l == 0 { Point::default() } else { path.point };
                let (t, a) = (
                    steering(&antennas, source - base_station, field),
                    steering(surface, path.point, field),
                );
                for (row, t) in g.iter_mut().zip(t) {
                    for (entry, a) in row.iter_mut().zip(&a) {
                        *entry += widen(path.gain)
                            * t
                            * if cascade == Cascade::Sum { *a } else { a.conj() };
                    }
                }
            }
            let w = steering(&antennas, Point::default() - base_station, field);
            let fast = model.channel(streams(), trial, 0).cascaded;
            // y = wᴴ·G·diag(φ)·h_k is linear in φ, so one element at a time covers every beam.
            for n in 0..30 {
                let h_k: Complex64 = paths
                    .outgoing
                    .iter()
                    .map(|path| widen(path.gain) * steering(surface, path.point, field)[n])
                    .sum();
                let y: Complex64 = w.iter().zip(&g).map(|(w, row)| w.conj() * row[n] * h_k).sum();
                assert!((y * 30f64.sqrt() - widen(fast[n])).norm() < 1e-5);
            }
        }
    }
}

#[test]
fn users_of_a_trial_share_the_first_hop_only() {
    let model = model(Cascade::Sum, Multipath::default(), Impairments::default());
    let (first, second) = (model.paths(streams(), 3, 0), model.paths(streams(), 3, 1));
    assert_eq!(first.incoming, second.incoming);
    assert_ne!(first.outgoing, second.outgoing);
}

#[test]
fn a_channel_has_unit_mean_power_with_or_without_fading() {
    for fading in [Fading::Rayleigh, Fading::None] {
        let model = model(
            Cascade::Sum,
            Multipath { fading, ..Multipath::default() },
            Impairments::default(),
        );
        let power = |trial| {
            model.channel(streams(), trial, 0).cascaded.iter().map(Complex32::norm_sqr).sum::<f32>()
        };
        assert!(((0..5000).map(power).sum::<f32>() / 5000.0 - 1.0).abs() < 0.08);
    }
}

#[test]
fn impairments_have_their_stated_size() {
    let impairments = Impairments {
        dead_share: 0.2,
        base_station_error_m: 0.5,
        direct_path_db: Some(-10.0),
        ..Impairments::default()
    };
    let model = model(
        Cascade::Sum,
        Multipath { fading: Fading::None, ..Multipath::default() },
        impairments,
    );
    let channel = model.channel(streams(), 0, 0);
    assert_eq!(channel.strongest.iter().filter(|c| c.norm() == 0.0).count(), 6);
    assert!((channel.direct.norm_sqr() - 3.0).abs() < 1e-4);
    assert!(
        ((model.paths(streams(), 0, 0).incoming[0].point - model.layout().base_station()).norm()
            - 0.5)
            .abs()
            < 1e-6
    );
    assert_eq!(channel.user, model.ideal().channel(streams(), 0, 0).user);
}

#[test]
fn a_reading_depends_on_its_slot_and_not_on_the_batching() {
    let impairments = Impairments { phase_drift_deg: 10.0, ..Impairments::default() };
    let (mut whole, mut parts) = ([Complex32::ONE; 100], [Complex32::ONE; 100]);
    Receiver::new(&impairments, streams(), 0, 0).read(0, 0.5, &mut whole);
    let mut receiver = Receiver::new(&impairments, streams(), 0, 0);
    receiver.read(0, 0.5, &mut parts[..7]);
    receiver.read(7, 0.5, &mut parts[7..]);
    assert_eq!(whole, parts);
}
