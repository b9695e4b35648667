//! From a case's keys and files to what its schemes may know.

use xlris_base::Invalid;
use xlris_codebook::Beam;
use xlris_files::index_grid;
use xlris_geometry::GridShape;
use xlris_schemes::{Geometric, Site};
use xlris_sim::Scenario;

use crate::Conditions;
use crate::data::UserFile;

pub(crate) fn no_scenario() -> Invalid {
    Invalid::new("scenario", "is missing: add a [scenario] table, or a [recording]")
}

impl Conditions {
    /// What schemes may know. Keep the result: its codewords are made once, when first needed.
    pub fn site(&self) -> Result<Site, Invalid> {
        let scenario = self.checked_scenario()?;
        let geometry = scenario.map(|scenario| geometry_of(self, &scenario)).transpose()?;
        let (Some(config), Some(UserFile::Recording(recording))) =
            (self.recording(), self.data.user_file())
        else {
            return Ok(Site::Geometric(geometry.ok_or_else(no_scenario)?));
        };
        let codewords = recording.codewords();
        let Some(site) = geometry else {
            return Ok(Site::of_indices(grid_shape("recording.grid", config.grid, codewords)?));
        };

        let book = site.codebook()?;
        let shape = site.shape();
        if codewords != shape.points() || config.grid.is_some_and(|grid| grid != [shape.y, shape.x])
        {
            let problem = format!(
                "has {codewords} codewords and the scenario's codebook {} × {}: check `codewords` and \
             `grid` and the scenario's `step_m`, or remove [scenario]",
                shape.y, shape.x
            );
            return Err(Invalid::new("recording", problem));
        }
        if config.is_of_another_codebook(&self.config.directory, book) {
            let problem = "was made with another codebook than this [scenario] has: restore the \
                       scenario that it was recorded with, or record again";
            return Err(Invalid::new("recording", problem));
        }
        Ok(Site::recorded(site))
    }
}

/// The scenario's site, with the study's own codebook if it has one.
fn geometry_of(conditions: &Conditions, scenario: &Scenario) -> Result<Geometric, Invalid> {
    let site = scenario.site();
    let (Some(config), Some(beams)) = (&conditions.config.codebook, &conditions.data.codebook)
    else {
        return Ok(site);
    };

    let first_off = beams.content.iter().position(Beam::has_elements_off);
    if let (Some(index), false) = (first_off, site.alphabet().can_switch_off()) {
        let problem = format!(
            "has a weight of 0 in codeword {index} (counted from 0), and this surface cannot switch \
             elements off: give that weight a phase, or the surface `can_switch_off = true`"
        );
        return Err(Invalid::new("codebook.file", problem));
    }
    let codewords = beams.content.len();
    let shape = match conditions.recording() {
        Some(recording) if config.grid.is_none() => {
            grid_shape("recording.grid", recording.grid, codewords)?
        }
        _ => grid_shape("codebook.grid", config.grid, codewords)?,
    };
    site.with_codebook(beams.content.clone(), shape)
}

/// Two tables have a `grid`, so a refusal takes its `path`.
fn grid_shape(
    path: &str,
    grid: Option<[usize; 2]>,
    codewords: usize,
) -> Result<GridShape, Invalid> {
    index_grid(grid, codewords).map_err(|invalid| Invalid::new(path, invalid.problem))
}
