//! A near-field codebook, and how close its best codeword comes to the best beam:
//!
//!     cargo run --release --package codebook-alone

use xlris_codebook::{Alphabet, Codebook, Complex32, Matrix, best_power};
use xlris_geometry::{Cascade, Grid, Invalid, Layout, Point, Span, Surface};

fn main() -> Result<(), Invalid> {
    let surface = Surface::new(64, 4, 30.0, 0.5)?;
    let users =
        Grid::cartesian(Span::between(-2.0, 2.0), Span::between(2.0, 6.0), Span::at(0.0), 0.05)?;
    let layout = Layout::new(surface, Point::new(2.0, 2.0, 0.0), users, Cascade::Sum)?;
    let states = Alphabet::bits(2)?;
    let book = Codebook::near(&layout, &states);

    // h = f ⊙ a(p), for a user at p.
    let wave = layout.surface().spherical(Point::new(0.71, 3.33, 0.0));
    let channel: Vec<Complex32> =
        wave.iter().zip(layout.bs_ris_channel()).map(|(a, f)| a * f).collect();

    let index = book.labels(&Matrix::new(channel.len(), channel.clone()))[0];
    let signal: Complex32 =
        book.beam(index).weights().iter().zip(&channel).map(|(w, h)| w * h).sum();
    let efficiency = f64::from(signal.norm_sqr()) / best_power(&states, &channel, Complex32::ZERO);
    println!("Codeword {index} of {} has the efficiency {efficiency:.3}", book.len());
    Ok(())
}
