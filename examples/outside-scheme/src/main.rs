//! The whole `xlris` command, with a scheme of your own beside the built-in ones:
//!
//!     cargo run --release --bin outside-scheme -- run examples/outside-scheme/study.toml

use serde::{Deserialize, Serialize};
use xlris_schemes::{Invalid, Link, Probe, Result, Scheme};
use xlris_study::{Recipe, Registry};

/// Sweeps one row of the grid, and then the column of its strongest codeword.
#[derive(Clone, Serialize, Deserialize)]
struct Cross {
    row: usize,
}

impl Scheme for Cross {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let shape = link.site().shape();
        let row: Vec<Probe> = (0..shape.x).map(|x| Probe::near(shape.index(x, self.row))).collect();
        let x = link.sound(&row)?.strongest();
        let column: Vec<Probe> = (0..shape.y).map(|y| Probe::near(shape.index(x, y))).collect();
        let y = link.sound(&column)?.strongest();
        link.record("rows_away", y.abs_diff(self.row) as f64);
        Ok(column[y].clone())
    }
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    registry.register("cross", |cross: &mut Cross, context| {
        let rows = context.site().shape().y;
        if cross.row >= rows {
            return Err(Invalid::new("row", format!("is {}: give a row below {rows}", cross.row)));
        }
        Ok(Recipe::ready(cross.clone()).with_own_metrics())
    });
    // It depends on its keys and its readings alone, so its scores may be cached.
    registry.declare_repeatable("cross");
    xlris::main(&registry)
}
