//! Which curve gets which colour, dash and marker.

use std::collections::{HashMap, HashSet};

use xlris_report::Style;
use xlris_study::{Results, SchemeStyle};

/// Each of these has the style of its position, in every run where no other has taken that.
const STYLED: [&str; 24] = [
    "sweep",
    "fbt",
    "pnbt",
    "improved-pnbt",
    "hierarchical",
    "fc [23]",
    "conv1d [20]",
    "joint",
    "bayes",
    "subset",
    "omp",
    "random-probes",
    "far-sweep",
    "parametric-ml",
    "polar-sweep",
    "greedy",
    "two-phase",
    "gaussian",
    "csm",
    "least-squares",
    "neighbours",
    "rainbow",
    "multi-resolution",
    "dft-range",
];

const SHAPE_PERIODS: [usize; 2] = [Style::MARKERS, Style::SHAPES];

/// The styles of one figure's `curves`, each given by its scheme's name and keys.
///
/// A scheme's first curve has the same in every figure of the `results`. Its others keep the colour,
/// unless the run has no other scheme.
pub(super) fn styles(results: &Results, curves: &[(&str, SchemeStyle)]) -> Vec<Style> {
    let mut seen = HashSet::new();
    let names = results.rows.iter().map(|row| row.scheme.as_str()).filter(|own| seen.insert(*own));
    let bound_names = results.bounds();
    let (mut bounds, mut schemes): (Vec<&str>, Vec<&str>) =
        names.partition(|name| bound_names.contains(name));

    let usual = |name: &str| STYLED.iter().position(|own| *own == name);
    schemes.sort_by_key(|name| usual(name).unwrap_or(usize::MAX));
    let mut colours = Vec::new();
    let mut shapes = Vec::new();
    let mut numbers = HashMap::new();
    for name in schemes {
        let shape = choose(usual(name), &mut shapes, &SHAPE_PERIODS);
        numbers.insert(name, (choose(Some(shape), &mut colours, &[Style::COLOURS]), shape));
    }

    // Where markers run short, further curves take those of schemes that this figure lacks.
    let is_drawn = |shape: &usize| {
        curves.iter().any(|own| numbers.get(own.0).is_some_and(|own| own.1 == *shape))
    };
    let (mut taken, absent): (Vec<usize>, Vec<usize>) = shapes.into_iter().partition(is_drawn);
    let marked = curves.iter().filter(|own| numbers.contains_key(own.0)).count();
    if marked + absent.len() <= Style::MARKERS {
        taken.extend(absent);
    }
    let mut drawn = HashSet::new();
    let mut styles = Vec::new();
    for &(name, keys) in curves {
        let is_first = drawn.insert(name);
        let style = match numbers.get(name) {
            Some(&(colour, shape)) if is_first => Style::nth(colour).with_shape(shape),
            Some(&(mut colour, _)) => {
                let shape = choose(None, &mut taken, &SHAPE_PERIODS);
                if numbers.len() == 1 {
                    colour = choose(Some(shape), &mut colours, &[Style::COLOURS]);
                }
                Style::nth(colour).with_shape(shape)
            }
            None if is_first => Style::bound(bounds.iter().take_while(|own| **own != name).count()),
            None => {
                bounds.push(name);
                Style::bound(bounds.len() - 1)
            }
        };
        styles.push(with_keys(style, keys));
    }
    styles
}

fn with_keys(style: Style, keys: SchemeStyle) -> Style {
    let style = keys.colour.map_or(style, |colour| style.with_colour(colour));
    let style = keys.marker.map_or(style, |marker| style.with_marker(marker));
    keys.dash.map_or(style, |dash| style.with_dash(dash))
}

/// The `wanted` number, or else the first, that differs from those `taken` within the shortest of
/// the `periods` that has one left.
fn choose(wanted: Option<usize>, taken: &mut Vec<usize>, periods: &[usize]) -> usize {
    for &period in periods {
        let is_free = |number: &usize| taken.iter().all(|other| other % period != number % period);
        if let Some(number) = wanted.into_iter().chain(1..=period).find(is_free) {
            taken.push(number);
            return number;
        }
    }
    wanted.unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_taken_marker_is_not_given_out_again_while_others_are_left() {
        let periods = SHAPE_PERIODS;
        let mut taken = Vec::new();
        // `bayes` and `gaussian` would have the same marker.
        let mut shapes = vec![choose(Some(8), &mut taken, &periods)];
        shapes.extend((1..Style::SHAPES).map(|_| choose(Some(17), &mut taken, &periods)));
        for period in periods {
            let mut differing: Vec<usize> =
                shapes[..period].iter().map(|own| own % period).collect();
            differing.sort_unstable();
            assert_eq!(differing, Vec::from_iter(0..period));
        }
    }
}
