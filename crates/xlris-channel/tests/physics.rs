//! The channel against the paper's equations, physical optics and explicit sums.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use num_complex::{Complex32, Complex64};
use xlris_base::random::{Purpose, Streams};
use xlris_base::{energy, power, widen};
use xlris_channel::{
    Channel, ChannelModel, Draw, Impairments, LinkBudget, Moment, Multipath, MultipathModel, Path,
    Paths, Propagation, Receiver, Room, RoomModel, Scattering, UserId, render,
};
use xlris_geometry::{
    Amplitudes, Array, Band, Cascade, Field, Grid, Layout, Point, SPEED_OF_LIGHT, Span, Surface,
    Wavefront,
};

const BASE_STATION: Point = Point::new(2.0, 2.0, 0.0);
const STEADY: Scattering = Scattering::Steady { weak_path_power: 0.001 };

fn layout(cascade: Cascade) -> Layout {
    let x_m = Span::between(-5.0, 5.0);
    let grid = Grid::cartesian(x_m, Span::between(1.0, 4.0), Span::between(0.0, 1.0), 1.0);
    Layout::new(Surface::new(10, 3, 3.0, 0.5).unwrap(), BASE_STATION, grid.unwrap(), cascade)
        .unwrap()
}

fn drawn(cascade: Cascade, field: Field, law: Multipath) -> Propagation {
    let model = MultipathModel::new(&layout(cascade), law, field, false).unwrap();
    Propagation::new(layout(cascade), Arc::new(model), field, None).unwrap()
}

fn with_scattering(scattering: Scattering) -> Propagation {
    drawn(Cascade::Sum, Field::Near, Multipath { scattering, ..Multipath::PAPER })
}

fn streams() -> Streams {
    Streams::new(7, Purpose::Test)
}

fn first_channel(propagation: &Propagation) -> Channel {
    propagation.channel(streams(), UserId::alone(0))
}

/// A unit-norm response, in `f64` and without the crate's own phasors.
fn steering(surface: &Surface, p: Point, field: Field) -> Vec<Complex64> {
    let length = |element: Point| match field {
        Field::Near => (p - element).norm(),
        Field::Far => -p.dot(element - surface.array().element(0)) / p.norm(),
    };
    let modulus = (surface.elements() as f64).sqrt().recip();
    let phasor =
        |element| Complex64::from_polar(modulus, -TAU * length(element) / surface.wavelength_m());
    surface.array().points().map(phasor).collect()
}

/// G = Σ α·t·aᵀ, from the base station's 512 antennas to the elements.
fn full_first_hop(
    layout: &Layout,
    antennas: &Surface,
    paths: &Paths,
    field: Field,
) -> Vec<Vec<Complex64>> {
    let mut g = vec![vec![Complex64::ZERO; 30]; 512];
    for (number, path) in paths.incoming.iter().enumerate() {
        let source = if number == 0 { Point::ORIGIN } else { path.source };
        let a = steering(layout.surface(), path.source, field);
        for (row, t) in g.iter_mut().zip(steering(antennas, source - BASE_STATION, field)) {
            for (entry, a) in row.iter_mut().zip(&a) {
                let a = if layout.cascade() == Cascade::Sum { *a } else { a.conj() };
                *entry += widen(path.gain) * t * a;
            }
        }
    }
    g
}

#[test]
fn fast_channel_equals_equation_one_with_g_formed_in_full() {
    let antennas = Surface::new(32, 16, 3.0, 0.5).unwrap();
    let law =
        Multipath { scattering: Scattering::Rayleigh { weak_path_power: 0.5 }, ..Multipath::PAPER };
    for (cascade, field) in [
        (Cascade::Difference, Field::Near),
        (Cascade::Sum, Field::Near),
        (Cascade::Difference, Field::Far),
    ] {
        let propagation = drawn(cascade, field, law);
        // One antenna leaves the paths' own gains.
        let bare = drawn(cascade, field, Multipath { base_station_array: [1, 1], ..law });
        let surface = propagation.layout().surface();
        let w = steering(&antennas, Point::ORIGIN - BASE_STATION, field);
        for episode in 0..5 {
            let paths = bare.paths(streams(), UserId::alone(episode));
            let g = full_first_hop(propagation.layout(), &antennas, &paths, field);
            let fast = propagation.channel(streams(), UserId::alone(episode)).cascaded;
            // y = wᴴ·G·diag(φ)·h_k is linear in φ, so one element at a time covers every beam.
            for n in 0..30 {
                let wave =
                    |path: &Path| widen(path.gain) * steering(surface, path.source, field)[n];
                let h_k: Complex64 = paths.outgoing.iter().map(wave).sum();
                let y: Complex64 = w.iter().zip(&g).map(|(w, row)| w.conj() * row[n] * h_k).sum();
                assert!((y * 30f64.sqrt() - widen(fast[n])).norm() < 1e-5);
            }
        }
    }
}

#[test]
fn users_of_an_episode_share_the_first_hop_only() {
    let propagation = with_scattering(STEADY);
    let first = propagation.paths(streams(), UserId::alone(3));
    let second = propagation.paths(streams(), UserId { user: 1, ..UserId::alone(3) });
    assert_eq!(first.incoming, second.incoming);
    assert_ne!(first.outgoing, second.outgoing);
}

#[test]
fn a_channel_has_unit_mean_power_under_every_law() {
    let rician = Scattering::Rician { k_factor_db: 0.0 };
    for (scattering, paths) in
        [(Multipath::PAPER.scattering, 3), (STEADY, 3), (rician, 4), (rician, 1)]
    {
        let law = Multipath { paths, scattering, base_station_array: [1, 1] };
        let propagation = drawn(Cascade::Sum, Field::Near, law);
        let power =
            |episode| power(&propagation.channel(streams(), UserId::alone(episode)).cascaded);
        assert!(((0..5000).map(power).sum::<f32>() / 5000.0 - 1.0).abs() < 0.08, "{law:?}");
    }
}

#[test]
fn an_elements_amplitude_is_rician_with_the_stated_factor() {
    for paths in [1, 5] {
        let scattering = Scattering::Rician { k_factor_db: 6.0 };
        let propagation =
            drawn(Cascade::Sum, Field::Near, Multipath { paths, scattering, ..Multipath::PAPER });
        let mut fourth_moment = 0.0;
        for episode in 0..8000 {
            let paths = propagation.paths(streams(), UserId::alone(episode)).outgoing;
            let hop =
                render(&paths, propagation.layout().surface(), Field::Near, Amplitudes::Equal);
            fourth_moment += hop[7].norm_sqr().powi(2) / 8000.0;
        }
        let k = 10f32.powf(0.6);
        assert!((fourth_moment - (2.0 + 4.0 * k + k * k) / (1.0 + k).powi(2)).abs() < 0.06);
    }
}

#[test]
fn impairments_have_their_stated_size() {
    let ideal = with_scattering(STEADY);
    let impairments = Impairments {
        dead_share: 0.2,
        base_station_error_m: 0.5,
        direct_path_db: Some(-10.0),
        ..Impairments::default()
    };
    let impaired = ideal.impaired(impairments).unwrap();
    let channel = first_channel(&impaired);
    assert_eq!(channel.line_of_sight.iter().filter(|c| c.norm() == 0.0).count(), 6);
    assert!((channel.direct.norm_sqr() - 3.0).abs() < 1e-4);
    let moved = impaired.paths(streams(), UserId::alone(0)).incoming[0].source;
    assert!(((moved - BASE_STATION).norm() - 0.5).abs() < 1e-6);
    assert_eq!(channel.position, first_channel(&ideal).position);
}

#[test]
fn a_random_base_station_is_anywhere_in_the_region() {
    let impairments = Impairments { random_base_station: true, ..Impairments::default() };
    let propagation = with_scattering(STEADY).impaired(impairments).unwrap();
    let place = |episode| propagation.paths(streams(), UserId::alone(episode)).incoming[0].source;
    assert!((0..400).all(|episode| (1.0..=4.0).contains(&place(episode).y)));
    let mean_square = (0..400).map(|episode| place(episode).x.powi(2)).sum::<f64>() / 400.0;
    assert!((mean_square - 25.0 / 3.0).abs() < 1.2, "{mean_square}");
    assert_eq!(propagation.layout().base_station(), Some(BASE_STATION));
}

#[test]
fn a_reading_depends_on_its_slot_and_not_on_the_batching() {
    let impairments = Impairments { phase_drift_deg: 10.0, ..Impairments::default() };
    let mut whole = [Complex32::ONE; 100];
    let mut parts = whole;
    Receiver::new(&impairments, streams(), UserId::alone(0)).read(0, 0.5, &mut whole);
    let mut receiver = Receiver::new(&impairments, streams(), UserId::alone(0));
    receiver.read(0, 0.5, &mut parts[..7]);
    receiver.read(7, 0.5, &mut parts[7..]);
    assert_eq!(whole, parts);
}

#[test]
fn rays_render_as_a_sum_over_their_image_points_on_every_tone() {
    let lattice = Surface::new(24, 6, 28.0, 0.5).unwrap();
    let bent = |p: Point| Point { y: -p.x * p.x, ..p };
    let points: Vec<Point> = lattice.array().points().map(bent).collect();
    let surface =
        Surface::of(Array::at(&points, 6, 3e-5).unwrap(), Band::new(28.0, 2.0, 3).unwrap());
    let images =
        [Point::new(0.2, 0.5, -0.1), Point::new(-3.0, 7.0, 2.0), Point::new(40.0, 9.0, -3.0)];
    let green = |distance_m: f64, wavelength_m: f64| {
        Complex64::from_polar(distance_m.recip(), -TAU * distance_m / wavelength_m)
    };
    let ray = |image: Point| {
        let gain = green(image.norm(), surface.wavelength_m());
        let gain = Complex32::new(gain.re as f32, gain.im as f32);
        Path::of_ray(gain, image.norm() / SPEED_OF_LIGHT, image.direction(), surface.wavelength_m())
    };
    for tone in surface.tones() {
        let rendered = render(&images.map(ray), &tone, Field::Near, Amplitudes::Spreading);
        for (element, value) in points.iter().zip(rendered) {
            let wave = |image: &Point| green((*image - *element).norm(), tone.wavelength_m());
            assert!((images.iter().map(wave).sum::<Complex64>() - widen(value)).norm() < 1e-5);
        }
    }
}

struct FreeSpace;

impl ChannelModel for FreeSpace {
    fn paths(&self, draw: &mut Draw) -> Paths {
        draw.line_of_sight()
    }
}

const BUDGET: LinkBudget =
    LinkBudget { tx_power_dbm: 10.0, tx_gain_dbi: 19.7, rx_gain_dbi: 3.0, noise_dbm: -90.0 };

fn at(user: Point) -> Grid {
    Grid::cartesian(Span::at(user.x), Span::at(user.y), Span::at(user.z), 1.0).unwrap()
}

/// What a user at the layout's one place receives, over Pₜ·Gₜ·Gᵣ and in dB: focused, and with Γ = 1.
fn path_gains_db(layout: Layout, field: Field, budget: LinkBudget) -> [f64; 2] {
    let propagation = Propagation::new(layout, Arc::new(FreeSpace), field, Some(budget)).unwrap();
    let channel = first_channel(&propagation).cascaded;
    let focused: f64 = channel.iter().map(|h| widen(*h).norm()).sum();
    let mirrored = channel.iter().map(|h| widen(*h)).sum::<Complex64>().norm();
    let sent_db = budget.tx_power_dbm + budget.tx_gain_dbi + budget.rx_gain_dbi;
    [focused, mirrored].map(|amplitude| budget.noise_dbm + 20.0 * amplitude.log10() - sent_db)
}

#[test]
fn far_away_a_focused_beam_follows_the_radar_equation() {
    let surface = Surface::new(32, 16, 28.0, 0.4).unwrap();
    let transmitter = Point::new(-30.0, 40.0, 10.0);
    let user = Point::new(50.0, 20.0, -5.0);
    let area_m2 = 512.0 * (0.4 * surface.wavelength_m()).powi(2);
    let cosines = transmitter.direction().y * user.direction().y;
    let expected =
        area_m2.powi(2) * cosines / (4.0 * PI * transmitter.norm() * user.norm()).powi(2);
    for field in [Field::Near, Field::Far] {
        let layout = Layout::new(surface.clone(), transmitter, at(user), Cascade::Sum).unwrap();
        assert!((path_gains_db(layout, field, BUDGET)[0] - 10.0 * expected.log10()).abs() < 0.01);
    }
}

#[test]
fn a_very_large_surface_is_a_mirror() {
    let surface = Surface::new(256, 256, 28.0, 0.5).unwrap();
    let transmitter = Point::new(-0.3, 0.9, 0.0);
    let user = transmitter * 2.0 + Point::new(1.2, 0.0, 0.0);
    let friis = surface.wavelength_m() / (4.0 * PI * (transmitter.norm() + user.norm()));
    let layout = Layout::new(surface, transmitter, at(user), Cascade::Sum).unwrap();
    let mirrored_db = path_gains_db(layout, Field::Near, BUDGET)[1];
    assert!((mirrored_db - 20.0 * friis.log10()).abs() < 0.2, "{mirrored_db}");
}

#[test]
fn an_array_shares_its_power_and_has_the_gain_of_its_aperture() {
    let surface = Surface::new(16, 8, 28.0, 0.5).unwrap();
    let user = Point::new(30.0, 40.0, 0.0);
    let expected = 128.0 * surface.array().element_area_m2() * 0.8 / (4.0 * PI * 2500.0);
    let budget = LinkBudget { tx_gain_dbi: 0.0, ..BUDGET };
    let gains_db =
        path_gains_db(Layout::radiating(surface, at(user)).unwrap(), Field::Near, budget);
    assert!((gains_db[0] - 10.0 * expected.log10()).abs() < 0.01);
}

/// What a base station's array adds to a focused beam, in dB.
fn array_gain_db(place: Point, shape: [usize; 2], field: Field) -> f64 {
    let surface = Surface::new(60, 2, 30.0, 0.5).unwrap();
    let layout = Layout::new(surface, place, at(Point::new(1.0, 4.0, 0.0)), Cascade::Sum).unwrap();
    let [one, many] = [[1, 1], shape].map(|base_station_array| {
        let law = Multipath { paths: 1, scattering: STEADY, base_station_array };
        let model = Arc::new(MultipathModel::new(&layout, law, field, true).unwrap());
        let budget = LinkBudget { tx_gain_dbi: 0.0, ..BUDGET };
        let propagation = Propagation::new(layout.clone(), model, field, Some(budget)).unwrap();
        energy(&first_channel(&propagation).cascaded)
    });
    10.0 * (many / one).log10()
}

#[test]
fn far_away_a_base_stations_array_gains_the_number_of_its_antennas() {
    for (place, field) in [(BASE_STATION * 100.0, Field::Near), (BASE_STATION, Field::Far)] {
        assert!((array_gain_db(place, [16, 4], field) - 10.0 * 64f64.log10()).abs() < 0.01);
    }
}

#[test]
fn nearby_a_base_stations_array_gains_the_largest_singular_value_of_its_hop() {
    let place = Point::new(0.3, 0.8, 0.1);
    let surface = Surface::new(60, 2, 30.0, 0.5).unwrap();
    let column = |antenna: Point| {
        let entry = |element: Point| {
            let towards = antenna - element;
            let amplitude = towards.direction().y.sqrt() / towards.norm();
            Complex64::from_polar(amplitude, -TAU * towards.norm() / surface.wavelength_m())
        };
        surface.array().points().map(entry).collect::<Vec<_>>()
    };
    let antennas = Surface::new(32, 1, 30.0, 0.5).unwrap();
    let g: Vec<_> = antennas.array().points().map(|offset| column(place + offset)).collect();
    let g = faer::Mat::from_fn(120, 32, |n, m| g[m][n]);
    let of_one: f64 = column(place).iter().map(Complex64::norm_sqr).sum();
    let expected_db = 10.0 * (g.singular_values().unwrap()[0].powi(2) / of_one).log10();
    assert!(expected_db < 10.0 * 32f64.log10() - 5.0, "{expected_db}");
    let gain_db = array_gain_db(place, [32, 1], Field::Near);
    assert!((gain_db - expected_db).abs() < 0.02, "{gain_db} against {expected_db}");
}

/// One path between the surface and the user.
struct Only(Path);

impl ChannelModel for Only {
    fn paths(&self, draw: &mut Draw) -> Paths {
        let mut paths = draw.line_of_sight();
        paths.outgoing = vec![self.0];
        paths
    }
}

/// Where the shortest way between two points meets a line, by bisection on its slope.
fn fermat_point(from: Point, to: Point, on_edge: Point, edge: Point) -> Point {
    let mut ends_m = [-100.0, 100.0];
    for _ in 0..60 {
        let middle_m = f64::midpoint(ends_m[0], ends_m[1]);
        let point = on_edge + edge * middle_m;
        let slope = ((point - from).direction() + (point - to).direction()).dot(edge);
        ends_m[usize::from(slope > 0.0)] = middle_m;
    }
    on_edge + edge * ends_m[0]
}

#[test]
fn an_edges_wave_takes_the_shortest_way_to_each_element_on_every_tone() {
    let array = Surface::new(48, 24, 28.0, 0.5).unwrap().array().clone();
    let surface = Surface::of(array, Band::new(28.0, 2.0, 3).unwrap());
    // The wave has come 4 m before it spreads from a scatterer, and then bends round an oblique edge.
    let scatterer = Point::new(3.0, 2.0, 1.0);
    let edge = Point::new(0.48, -0.36, 0.8);
    let vertex = |element| fermat_point(scatterer, element, Point::new(-0.2, 0.6, 0.0), edge);
    let radii_m = |element: Point| {
        let shorter_m = (vertex(element) - element).norm();
        [shorter_m, shorter_m + (vertex(element) - scatterer).norm()]
    };
    let at_centre_m = radii_m(Point::ORIGIN);
    let source = vertex(Point::ORIGIN).direction() * (4.0 + at_centre_m[1]);
    let mut path = Path::new(source, Complex32::ONE);
    path.wavefront = Some(Wavefront { radii_m: at_centre_m, edge });

    let layout = Layout::new(surface.clone(), BASE_STATION, at(source), Cascade::Sum).unwrap();
    let propagation =
        Propagation::new(layout, Arc::new(Only(path)), Field::Near, Some(BUDGET)).unwrap();
    let hop = propagation.hops_at(streams(), UserId::alone(0), Moment::default()).outgoing.whole;
    for (tone, row) in surface.tones().zip(hop.rows()) {
        for (element, value) in surface.array().points().zip(row) {
            let [shorter_m, longer_m] = radii_m(element);
            let spreading = at_centre_m[0] * at_centre_m[1] / (shorter_m * longer_m);
            let aperture = PI * (vertex(element) - element).direction().y;
            let turns = -(4.0 + longer_m) / tone.wavelength_m();
            let expected = Complex64::from_polar((spreading * aperture).sqrt(), TAU * turns);
            assert!((widen(*value) - expected).norm() < 1e-4, "{value} against {expected}");
        }
    }
}

#[test]
fn a_scatterers_wave_is_its_own_sphere_with_the_whole_delay() {
    let surface = Surface::new(48, 4, 28.0, 0.5).unwrap();
    let scatterer = Point::new(0.3, 0.4, 0.0);
    let earlier_m = 1000.25 * surface.wavelength_m();
    let mut path = Path::new(scatterer.direction() * (0.5 + earlier_m), Complex32::ONE);
    path.wavefront = Some(Wavefront { radii_m: [0.5; 2], edge: Point::ORIGIN });
    for amplitudes in [Amplitudes::Equal, Amplitudes::Spreading, Amplitudes::Aperture] {
        let [given, sphere] = [path, Path::new(scatterer, -Complex32::I)]
            .map(|path| render(&[path], &surface, Field::Near, amplitudes));
        assert!(given.iter().zip(sphere).all(|(given, sphere)| (given - sphere).norm() < 1e-5));
    }
}

#[test]
fn a_channel_is_the_product_of_its_hops_and_its_faults() {
    let impairments = Impairments { phase_error_deg: 30.0, ..Impairments::default() };
    let propagation = with_scattering(STEADY).impaired(impairments).unwrap();
    let hops = propagation.hops_at(streams(), UserId::alone(0), Moment::default());
    let paths = propagation.paths(streams(), UserId::alone(0));
    let [incoming, outgoing] = [paths.incoming, paths.outgoing]
        .map(|hop| render(&hop, propagation.layout().surface(), Field::Near, Amplitudes::Equal));
    assert_eq!(hops.incoming.whole.values(), incoming);
    assert_eq!(hops.outgoing.whole.values(), outgoing);
    for (n, h) in first_channel(&propagation).cascaded.iter().enumerate() {
        let product = hops.scale * incoming[n] * outgoing[n] * hops.element_factors[0][n];
        assert!((h - product).norm() < 1e-6);
    }
}

const ROOM: Room = Room {
    x_m: Span::between(-6.0, 7.0),
    y_m: Span::between(0.0, 5.0),
    z_m: Span::between(-1.0, 2.0),
    reflections: 1,
    wall_loss_db: 20.0,
    direct_path: true,
};

#[test]
fn a_rooms_echoes_come_from_the_images_in_its_walls() {
    let user = Point::new(1.0, 3.0, 0.5);
    let layout =
        Layout::new(Surface::new(10, 3, 3.0, 0.5).unwrap(), BASE_STATION, at(user), Cascade::Sum)
            .unwrap();
    let wavelength_m = layout.surface().wavelength_m();
    let model = Arc::new(RoomModel::new(&layout, ROOM).unwrap());
    let propagation = Propagation::new(layout, model, Field::Near, Some(BUDGET)).unwrap();
    let paths = propagation.paths(streams(), UserId::alone(0));

    // The wall behind the surface sends it nothing.
    let images =
        [[-13.0, 3.0, 0.5], [1.0, 3.0, -2.5], [1.0, 3.0, 3.5], [1.0, 7.0, 0.5], [13.0, 3.0, 0.5]];
    assert_eq!(paths.outgoing[0].source, user);
    assert_eq!(paths.outgoing.len(), 1 + images.len());
    for (path, image) in paths.outgoing[1..].iter().zip(images.map(Point::from)) {
        let expected = -0.1 * wavelength_m / (4.0 * PI * image.norm());
        assert!(
            (path.source - image).norm() < 1e-9
                && (widen(path.gain) / expected - 1.0).norm() < 1e-6
        );
    }
    // A horn's image points at the image of the surface's centre.
    let from_floor = paths.incoming.iter().find(|path| path.source.z < 0.0).unwrap();
    let aim = (Point::new(0.0, 0.0, -2.0) - from_floor.source).direction();
    assert!((from_floor.horn.axis - aim).norm() < 1e-9);
    assert!(paths.direct.len() == 7 && paths.direct[0].source == BASE_STATION - user);
}

#[test]
fn a_room_has_unit_mean_power_and_must_hold_its_users() {
    let layout = layout(Cascade::Sum);
    let model = Arc::new(
        RoomModel::new(&layout, Room { reflections: 2, wall_loss_db: 6.0, ..ROOM }).unwrap(),
    );
    let propagation = Propagation::new(layout.clone(), model, Field::Near, None).unwrap();
    let power = |episode| power(&propagation.channel(streams(), UserId::alone(episode)).cascaded);
    assert!(((0..2000).map(power).sum::<f32>() / 2000.0 - 1.0).abs() < 0.1);
    let narrow = Room { x_m: Span::between(-4.0, 7.0), ..ROOM };
    assert_eq!(RoomModel::new(&layout, narrow).unwrap_err().key, "room.x_m");
}
