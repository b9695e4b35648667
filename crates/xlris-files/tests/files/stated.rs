//! What an array file states of its site is checked against the study's.

use num_complex::Complex32;
use xlris_files::conventions::Conventions;
use xlris_files::export::{ArrayValues, Format, NamedArray, description};
use xlris_files::{ChannelsConfig, CodebookConfig};
use xlris_geometry::Surface;

use crate::{MEMORY_BYTES, assert_refused, exported, folder_with, layout_of};

/// The site of [`layout_of`], as an export describes it.
const SITE: &str = r#"{"scenario":{"carrier_ghz":28.0,"base_station_m":[-1.0,1.5,0.3],"cascade":"sum","surface":{"pitch_wavelengths":0.5}}}"#;

fn load(format: Format, name: &'static str, more: &[NamedArray], site: &str) -> Result<(), String> {
    let mut arrays =
        vec![NamedArray::new(name, &[2, 6], ArrayValues::Complex(vec![Complex32::I; 12]))];
    arrays.extend_from_slice(more);
    arrays.extend(description(Conventions::default(), [3, 2], site.to_owned()));
    let bytes = exported(format, &arrays);
    let layout = layout_of(Surface::new(3, 2, 28.0, 0.5).unwrap());
    let file = format!("a.{format:?}").into();
    if name == "channels" {
        let config = ChannelsConfig { file, ..ChannelsConfig::default() };
        config
            .load(folder_with(&config.file, &bytes).path(), &layout, false, MEMORY_BYTES)
            .map(drop)
    } else {
        let config = CodebookConfig { file, ..CodebookConfig::default() };
        config.load(folder_with(&config.file, &bytes).path(), &layout, MEMORY_BYTES).map(drop)
    }
    .map_err(|error| error.problem)
}

#[test]
fn an_export_of_another_site_is_refused_where_its_numbers_depend_on_that() {
    let foci = [NamedArray::new("positions", &[2, 3], ArrayValues::Real(vec![1.5; 6]))];
    for (own, other, message) in [
        ("28.0", "3.5", "a carrier of 3.5 GHz"),
        ("-1.0,", "1.0,", "`base_station_m = [1, 1.5, 0.3]`"),
        ("[-1.0,1.5,0.3]", "null", "`transmitter = \"array\"`"),
        ("sum", "difference", "`cascade`"),
        ("0.5}", "0.25}", "pitches of 0.25"),
    ] {
        let site = SITE.replace(own, other);
        for format in [Format::Npz, Format::Mat, Format::Csv] {
            assert_eq!(load(format, "codebook", &foci, SITE), Ok(()));
            assert_refused(load(format, "codebook", &foci, &site), message);
            // Plane waves know no base station, and no carrier but in the pitch.
            assert_eq!(load(format, "codebook", &[], &site).is_err(), own == "0.5}");
            if format != Format::Csv {
                assert_eq!(load(format, "channels", &[], SITE), Ok(()));
                assert_refused(load(format, "channels", &[], &site), message);
            }
        }
    }
}

#[test]
fn any_array_file_may_state_its_carrier() {
    let stating = |array, name, hz| {
        load(
            Format::Npz,
            array,
            &[NamedArray::new(name, &[], ArrayValues::Real(vec![hz]))],
            "own notes",
        )
    };
    for array in ["channels", "codebook"] {
        assert_eq!(stating(array, "carrier_hz", 28e9), Ok(()));
        assert_refused(stating(array, "carrier_hz", 27e9), "a carrier of 27 GHz");
        assert_refused(stating(array, "carrier_hz", 28.0), "not one frequency in Hz");
    }
    assert_refused(stating("channels", "frequencies_hz", 27e9), "in `frequencies_hz`");
}
