//! Every export and import at every kind of site.

use num_complex::Complex64;
use xlris::export::What;
use xlris_study::Metric::{Efficiency, Gain, Rate};

use super::{
    COLUMNS, ON_OR_OFF, OVERSIZED, PLAIN, ROWS, UNEQUAL_STATES, complex, desk, relative_error,
    sites,
};

const ELEMENTS: usize = COLUMNS * ROWS;
/// That of the sites with a link budget. The others get the SNR that matches it.
const NOISE_MW: f64 = 1e-10;

fn reading(codeword: &[Complex64], channel: &[Complex64]) -> Complex64 {
    codeword.iter().zip(channel).map(|(coefficient, h)| coefficient * h).sum()
}

/// The site's head, with the same noise whether or not it has a link budget.
fn with_noise(head: &str) -> String {
    let snr = if head.contains("link") { "" } else { "evaluation.snr_db = 100\n" };
    format!("{head}{snr}scenario.score = 'channel'\n")
}

#[test]
fn exported_channels_and_codewords_give_the_rate_that_a_run_reports() {
    let desk = desk();
    for (name, head) in sites() {
        let head = with_noise(&head);
        let arrays = desk.export(&head, What::Channels).unwrap();
        let channels = complex(&arrays, "channels");
        let mut direct = complex(&arrays, "direct");
        assert_eq!(direct.is_empty(), !head.contains("direct"), "{name}");
        direct.resize(channels.len() / ELEMENTS, Complex64::ZERO);
        let book = complex(&desk.export(&head, What::FarCodebook).unwrap(), "codebook");

        let mut rate = 0.0;
        for (channel, direct_path) in channels.chunks(ELEMENTS).zip(&direct) {
            let power = |codeword| (reading(codeword, channel) + direct_path).norm_sqr();
            let best_mw = book.chunks(ELEMENTS).map(power).fold(0.0, f64::max);
            rate += (1.0 + best_mw / NOISE_MW).log2() / direct.len() as f64;
        }
        let reported = desk.means(&format!("{head}scheme = [{{ kind = 'far-sweep' }}]"), Rate)[0];
        // In its noise the sweep may pick a codeword that is a little weaker.
        assert!((-0.01..1e-3).contains(&(reported - rate)), "{name}: {reported} and {rate}");
    }
}

#[test]
fn a_dataset_holds_the_readings_of_the_exported_channels() {
    let desk = desk();
    for (name, mut head) in sites() {
        if name == OVERSIZED {
            assert!(desk.export(&head, What::Dataset).unwrap_err().contains("near codebook"));
            assert!(desk.export(&head, What::NearCodebook).unwrap_err().contains("`step_m`"));
            continue;
        }
        let readings = complex(&desk.export(&head, What::Dataset).unwrap(), "readings");
        assert!(
            readings.iter().all(|reading| reading.is_finite() && reading.norm() > 0.0),
            "{name}"
        );
        if !head.contains("paths.file") {
            continue;
        }
        // The same users then train and test.
        head += "paths.test_file = 'users.npz'\n";
        if head.contains("direct") {
            head += "paths.test_direct_file = 'direct.npz'\n";
        }
        head = head.replace("evaluation.trials = 6", "");
        let arrays = desk.export(&head, What::Channels).unwrap();
        let direct = complex(&arrays, "direct");
        let book = complex(&desk.export(&head, What::NearCodebook).unwrap(), "codebook");
        // Of 32 codewords, every 20th is only this one.
        let probe = &book[19 * ELEMENTS..][..ELEMENTS];
        let mut expected = Vec::new();
        for (user, channel) in complex(&arrays, "channels").chunks(ELEMENTS).enumerate() {
            expected.push(reading(probe, channel) + direct.get(user).copied().unwrap_or_default());
        }
        let readings = complex(&desk.export(&head, What::Dataset).unwrap(), "readings");
        assert!(relative_error(&readings, &expected) < 1e-4, "{name}");
    }
}

#[test]
fn an_exported_codebook_comes_back_as_the_same_beams() {
    let desk = desk();
    for (number, (name, head)) in sites().into_iter().enumerate() {
        let what = if name == OVERSIZED { "far-codebook" } else { "near-codebook" };
        let kind = if name == OVERSIZED { "far-sweep" } else { "sweep" };
        let head = with_noise(&head);
        let own = desk.means(&format!("{head}scheme = [{{ kind = '{kind}' }}]"), Efficiency);
        desk.write("study.toml", &head);
        // Two states half a turn apart have no imaginary part, and must still be read as weights.
        for file in [format!("{number}.csv"), format!("{number}.mat")] {
            desk.ok(&format!("export study.toml {what} --out {file}"));
            let keys = format!("codebook.file = '{file}'\nscheme = [{{ kind = 'sweep' }}]");
            let imported = desk.means(&format!("{head}{keys}"), Efficiency);
            assert!((own[0] - imported[0]).abs() < 1e-4, "{name}, {file}: {own:?}, {imported:?}");
        }
    }
}

#[test]
fn exported_channels_come_back_beside_any_layout() {
    let desk = desk();
    for (number, (name, head)) in sites().into_iter().enumerate() {
        desk.write("study.toml", &head);
        let export = format!("export study.toml channels --out {number}.npz");
        desk.ok(&export);
        desk.ok(&export);
        let codebook = format!("export study.toml far-codebook --out {number}.npz");
        desk.assert_refused(&codebook, "an export of something else");

        let keys = format!("channels.file = '{number}.npz'\nscheme = [{{ kind = 'far-sweep' }}]");
        let text = format!("{head}{keys}");
        if head.contains("link") || head.contains("paths.file") {
            assert!(desk.parse(&text).err().unwrap().contains("channels"), "{name}");
        } else if name == OVERSIZED {
            assert!(desk.means(&text, Efficiency)[6] > 0.2);
        } else {
            assert!(desk.means(&text, Gain)[6] > 0.2, "{name}");
        }
    }
}

#[test]
fn what_a_file_could_not_say_of_the_hardware_is_refused() {
    let desk = desk();
    desk.write("unequal.toml", format!("{PLAIN}{UNEQUAL_STATES}"));
    let line = "export unequal.toml near-codebook --phase-sign minus --out a.npz";
    desk.assert_refused(line, "`state_amplitudes`");

    desk.write("off.toml", format!("{PLAIN}{ON_OR_OFF}"));
    desk.assert_refused(
        "export off.toml near-codebook --values phases --out a.npz",
        "elements off",
    );
    desk.ok("export off.toml near-codebook --out a.npz");
    let error = desk.parse(&format!("{PLAIN}codebook.file = 'a.npz'")).err().unwrap();
    assert!(error.contains("cannot switch elements off"), "{error}");
}

#[test]
fn an_export_is_checked_against_the_site_of_every_case() {
    let desk = desk();
    desk.write("study.toml", PLAIN);
    for (what, table) in [("channels", "channels"), ("near-codebook", "codebook")] {
        desk.ok(&format!("export study.toml {what} --out {table}.mat"));
        let text = format!("{PLAIN}{table}.file = '{table}.mat'");
        assert_eq!(desk.parse(&text).unwrap().warnings(), [""; 0]);
        let error = desk.parse(&text.replace("carrier_ghz = 28", "carrier_ghz = [28, 3.5]")).err();
        assert!(error.unwrap().contains("a carrier of 28 GHz"));
    }
}
