//! What `describe` and `run` say of a site, and the picture of it.

use std::fs::File;

use npyz::WriterBuilder;
use num_complex::Complex64;

use crate::Desk;

const ARRAY: &str = "
evaluation = { snr_db = 10, trials = 4 }
scheme = [{ kind = 'perfect' }]
[scenario]
carrier_ghz = 100
transmitter = 'array'
surface = { columns = 512, rows = 1 }
users.angle_deg = [-10, 10]
users.range_m = [20, 30]
";

fn header(table: &str) -> String {
    table.lines().next().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn only_a_step_that_is_coarser_than_the_beam_is_warned_of() {
    let desk = Desk::new();
    desk.write("default.toml", ARRAY);
    let text = desk.ok("describe default.toml");
    assert!(text.contains("mean focus is 0.9") && !text.contains("warning"), "{text}");
    desk.write("coarse.toml", format!("{ARRAY}users.step_deg = 1"));
    assert!(desk.ok("describe coarse.toml").contains("coarser than the beam"));
}

#[test]
fn a_picture_replaces_only_an_unchanged_picture() {
    let desk = Desk::new();
    desk.write("array.toml", ARRAY);
    desk.init("room", "room.toml");
    desk.ok("describe array.toml --out site.svg");
    desk.ok("describe array.toml --out site.png");
    desk.ok("describe room.toml --out site.svg");
    for label in ["walls", "base station", "surface", "near-field boundary"] {
        assert!(desk.read("site.svg").contains(label), "{label}");
    }
    assert!(std::fs::read(desk.path("site.png")).unwrap().starts_with(b"\x89PNG"));

    let edited = desk.read("site.svg").replace("walls", "Wände");
    desk.write("site.svg", &edited);
    desk.assert_refused("describe room.toml --out site.svg", "changed since");
    assert_eq!(desk.read("site.svg"), edited);
    desk.assert_refused("describe room.toml --out room.toml", "no .svg or .png");
}

#[test]
fn the_table_and_the_notes_have_what_the_study_has() {
    let desk = Desk::new();
    desk.write("snr.toml", ARRAY);
    let expected = "scheme snr_db efficiency ± gap_db pilots rounds effective_rate";
    assert_eq!(header(&desk.ok("run snr.toml")), expected);
    let report = desk.read("results/snr/report.html");
    assert!(report.contains("SNR is 1") && report.contains("The site"));

    let link = "link = { tx_power_dbm = [0, 10], noise_dbm = -90 }\nusers.step_m = 1e-6";
    desk.write("link.toml", ARRAY.replace("snr_db = 10", "user_count = 2") + link);
    let expected = "scheme tx_power_dbm efficiency ± gap_db received_dbm pilots rounds sum_rate";
    assert_eq!(header(&desk.ok("run link.toml")), expected);
    assert!(desk.read("results/link/figure1.svg").contains("transmit power (dBm)"));
    let report = desk.read("results/link/report.html");
    assert!(!report.contains("SNR is 1") && report.contains("The link budget sets the noise"));
}

#[test]
fn users_without_positions_cannot_be_binned() {
    let desk = Desk::new();
    desk.write("own.toml", ARRAY.replace("trials = 4", "trials = 20"));
    desk.ok("export own.toml channels --out channels.npz");
    let figure = "[[figure]]\nx = 'user_range_m'\ny = 'rate'";
    desk.write("back.toml", format!("{ARRAY}[channels]\nfile = 'channels.npz'\n{figure}"));
    desk.assert_refused("run back.toml", "nothing says where this study's users are");
}

/// A line of sight in free space to users on the normal, with or without their positions.
fn write_paths(desk: &Desk, ranges_m: &[f64], with_positions: bool) {
    let users = ranges_m.len() as u64;
    let wavelength_m = 0.299_792_458 / 100.0;
    let gains = ranges_m.iter().map(|range| wavelength_m / (4.0 * std::f64::consts::PI * range));
    let gains: Vec<Complex64> = gains.map(Complex64::from).collect();
    let delays: Vec<f64> = ranges_m.iter().map(|range| range / 299_792_458.0).collect();
    let positions: Vec<f64> = ranges_m.iter().flat_map(|&range| [0.0, range, 0.0]).collect();

    let mut archive = zip::ZipWriter::new(File::create(desk.path("paths.npz")).unwrap());
    add_array(&mut archive, "gains", &[users, 1], &gains);
    add_array(&mut archive, "delays_s", &[users, 1], &delays);
    add_array(&mut archive, "directions", &[users, 1, 3], &[0.0, 1.0, 0.0].repeat(ranges_m.len()));
    if with_positions {
        add_array(&mut archive, "positions", &[users, 3], &positions);
    }
    archive.finish().unwrap();
}

fn add_array<T: npyz::AutoSerialize + Copy>(
    archive: &mut zip::ZipWriter<File>,
    name: &str,
    shape: &[u64],
    values: &[T],
) {
    archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
    let options = npyz::WriteOptions::<T>::new().default_dtype().shape(shape);
    let mut writer = options.writer(archive).begin_nd().unwrap();
    writer.extend(values.iter().copied()).unwrap();
    writer.finish().unwrap();
}

#[test]
fn traced_users_are_binned_and_drawn_where_their_file_puts_them() {
    let desk = Desk::new();
    let rest = "link = { tx_power_dbm = 0, noise_dbm = -90 }
        [paths]\nfile = 'paths.npz'
        [[figure]]\nx = 'user_range_m'\ny = 'received_dbm'";
    desk.write("traced.toml", ARRAY.replace("snr_db = 10, trials = 4", "user_count = 2") + rest);
    // All lie beyond the scenario's region, which therefore cannot set the bins.
    let ranges_m = [40.0, 40.0, 80.0, 80.0].repeat(6);
    write_paths(&desk, &ranges_m, true);
    desk.ok("run traced.toml");
    assert_eq!(desk.numbers("results/traced/figure1.csv", "user_range_m"), [40.0, 80.0]);
    let received = desk.numbers("results/traced/figure1.csv", "received_dbm");
    assert!((received[0] - received[1] - 6.02).abs() < 0.01, "{received:?}");
    desk.ok("describe traced.toml --out site.svg");
    assert!(desk.read("site.svg").contains("12 test users"));

    write_paths(&desk, &ranges_m, false);
    desk.assert_refused("run traced.toml", "nothing says where this study's users are");
}
