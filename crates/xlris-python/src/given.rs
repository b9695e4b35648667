//! The channels that a caller gives.

use numpy::{PyReadonlyArray3, PyReadonlyArray4, PyUntypedArrayMethods};
use pyo3::prelude::*;
use xlris_base::{Complex32, Matrix};
use xlris_channel::Channel;
use xlris_files::FocusFit;
use xlris_files::conventions::{Conventions, ElementOrder, FirstColumn, FirstRow, PhaseSign};
use xlris_geometry::Layout;

use crate::arrays::values;
use crate::found::UserAnswer;

/// Only a search that does worse than this has its channels tried in other conventions.
const POOR_EFFICIENCY: f64 = 0.5;
/// They are tried on this many channels. Fewer are repeated, as the test needs some.
const TRIED_CHANNELS: usize = 32;
/// Repeated ones cannot show their scatter, and echoes may fit by chance. They do not fit this well.
const CONVINCING_FIT: f32 = 0.6;

pub struct Given {
    /// Users, steps, tones and elements.
    shape: [usize; 4],
    cascaded: Vec<Complex32>,
    /// Users × steps × tones.
    direct: Vec<Complex32>,
}

impl Given {
    pub fn new(
        channels: &PyReadonlyArray4<Complex32>,
        direct: &PyReadonlyArray3<Complex32>,
    ) -> PyResult<Self> {
        let shape = std::array::from_fn(|axis| channels.shape()[axis]);
        Ok(Self { shape, cascaded: values(channels)?, direct: values(direct)? })
    }

    pub fn users(&self) -> usize {
        self.shape[0]
    }

    pub fn steps(&self) -> usize {
        self.shape[1]
    }

    /// Tones × N values of one user at one step, counted through both.
    fn rows(&self, number: usize) -> &[Complex32] {
        let [_, _, tones, elements] = self.shape;
        &self.cascaded[number * tones * elements..][..tones * elements]
    }

    pub fn channel(&self, user: usize, step: usize) -> Channel {
        let [_, steps, count, elements] = self.shape;
        let number = user * steps + step;
        let cascaded = Matrix::new(elements, self.rows(number).to_vec());
        Channel::of_tones(cascaded, self.direct[number * count..][..count].to_vec())
    }

    /// A warning, if the search did badly and the channels fit poorly, or far better in another convention.
    pub fn convention_hint(&self, layout: &Layout, found: &[UserAnswer]) -> Option<String> {
        let scores = found.iter().filter_map(|user| user.score.as_ref());
        let total: f64 = scores.map(|(score, _)| score.efficiency).sum();
        if total >= POOR_EFFICIENCY * found.len() as f64 {
            return None;
        }
        let tried =
            (0..TRIED_CHANNELS).map(|tried| self.rows(tried * found.len() / TRIED_CHANNELS));
        let tried = Matrix::from_rows(self.rows(0).len(), tried);
        let [_, _, tones, elements] = self.shape;
        let fit = FocusFit::of(&tried, Conventions::default(), tones == elements, layout);
        let Some(better) = fit.better().filter(|better| better.fit >= CONVINCING_FIT) else {
            return Some(format!("`channels` {}", fit.doubt()?));
        };
        let conventions = better.conventions;
        let differences = [
            (conventions.phase_sign == PhaseSign::Minus, "conjugated"),
            (conventions.element_order == ElementOrder::RowByRow, "listed row by row"),
            (conventions.first_row == FirstRow::Top, "listed from the top row"),
            (
                conventions.first_column == FirstColumn::Right,
                "listed from the column of the highest x",
            ),
            (better.has_tones_last, "given with the tones as the last axis"),
        ];
        let seeming: Vec<&str> =
            differences.iter().filter(|(holds, _)| *holds).map(|(_, what)| *what).collect();
        Some(format!(
            "`channels` may be {}: read so, a beam focused into the users' region collects {:.2} \
             of their power, and as they stand {:.2}. xlris reads h @ w with no conjugate, and \
             takes the elements in the order of `site.positions_m`",
            seeming.join(" and "),
            better.fit,
            fit.as_read()
        ))
    }
}
