//! The geometry against closed forms.

use xlris_geometry::{Cascade, Complex32, Field, Grid, Layout, Point, Span, Surface};

fn overlap(a: &[Complex32], b: &[Complex32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a.conj() * b).sum::<Complex32>().norm() / a.len() as f32
}

fn paper_grid() -> Grid {
    Grid::cartesian(Span::between(-50.0, 50.0), Span::between(-30.0, 30.0), Span::at(0.0), 1.0)
        .unwrap()
}

fn layout(surface: Surface, grid: Grid) -> Layout {
    Layout::new(surface, Point::new(20.0, 20.0, 0.0), grid, Cascade::Sum).unwrap()
}

#[test]
fn near_response_tends_to_plane_wave() {
    let surface = Surface::new(128, 4, 30.0, 0.5).unwrap();
    let overlaps = [2.0, 20.0, 200.0, 20_000.0].map(|range| {
        let p = Point::new(0.48 * range, 0.8 * range, -0.36 * range);
        overlap(&surface.spherical(p), &surface.plane_wave(-0.48, 0.36))
    });
    assert!(overlaps.is_sorted() && overlaps[0] < 0.5 && overlaps[3] > 0.999_99, "{overlaps:?}");
}

#[test]
fn rayleigh_distances_are_the_presets() {
    assert!((Surface::new(128, 4, 30.0, 0.5).unwrap().rayleigh_distance_m() - 80.6).abs() < 0.05);
    assert!(
        (Surface::new(32, 16, 0.149_896_229, 0.5).unwrap().rayleigh_distance_m() - 1186.0).abs()
            < 1e-6
    );
}

#[test]
fn a_focused_beam_collects_every_element() {
    let layout = layout(Surface::new(12, 5, 28.0, 0.5).unwrap(), paper_grid());
    let p = Point::new(0.2, 0.4, 0.1);
    let reading: Complex32 =
        layout.focus_on(p).iter().zip(layout.cascade_to(p, Field::Near)).map(|(w, c)| w * c).sum();
    assert!((reading.norm_sqr() - 60.0).abs() < 1e-3);
}

#[test]
fn mirror_users_share_a_codeword() {
    let representatives =
        layout(Surface::new(128, 4, 30.0, 0.5).unwrap(), paper_grid()).representatives();
    for (index, &representative) in representatives.iter().enumerate() {
        let (s_x, s_y) = (index % 100, index / 100);
        assert_eq!(representative as usize, s_y.max(59 - s_y) * 100 + s_x);
    }
}

#[test]
fn a_single_row_cannot_tell_height_from_depth() {
    let grid =
        Grid::cartesian(Span::at(1.0), Span::between(0.0, 2.0), Span::between(0.0, 2.0), 1.0)
            .unwrap();
    assert_eq!(
        layout(Surface::new(8, 1, 30.0, 0.5).unwrap(), grid).representatives(),
        [0, 1, 1, 3]
    );
}

#[test]
fn users_of_a_sector_are_uniform_over_its_area() {
    let grid =
        Grid::polar(Span::between(0.0, 90.0), Span::between(0.0, 10.0), Span::at(1.0), 10.0, 1.0)
            .unwrap();
    let p = grid.uniform_point([1.0, 0.25, 0.3]);
    assert!((p - Point::new(5.0, 0.0, 1.0)).norm() < 1e-9);
}

#[test]
fn impossible_geometry_is_refused_by_key() {
    let boxed = |x, step| Grid::cartesian(x, Span::at(0.0), Span::at(0.0), step);
    assert_eq!(Surface::new(1, 1, 30.0, 0.5).unwrap_err().key, "columns");
    assert_eq!(Surface::new(4, 4, f64::NAN, 0.5).unwrap_err().key, "carrier_ghz");
    assert_eq!(boxed(Span::between(0.0, 1.0), 0.3).unwrap_err().key, "step_m");
    assert_eq!(boxed(Span::between(0.0, 1.0), 1e-300).unwrap_err().key, "step_m");
    assert_eq!(boxed(Span::between(1.0, 0.0), 0.5).unwrap_err().key, "x_m");
    let centred = Surface::new(3, 3, 30.0, 0.5).unwrap();
    let on_element = Layout::new(
        centred,
        Point::new(0.0, 1.0, 0.0),
        boxed(Span::at(0.0), 1.0).unwrap(),
        Cascade::Sum,
    );
    assert_eq!(on_element.unwrap_err().key, "y_m");
}
