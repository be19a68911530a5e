//! What a variable's values are, by its attributes and by the names that ocean models use.

use std::collections::HashSet;

use super::coordinates;
use super::derived::is_uncertainty;
use super::header::{Declaration, Header};
use super::packing::Packing;
use crate::engine::domain::{Component, Quantity};

/// Standard names of a cell's position, size or mask, beside those that end in `_binary_mask`.
const OF_A_CELL: [&str; 11] = [
    "latitude",
    "longitude",
    "grid_latitude",
    "grid_longitude",
    "cell_area",
    "cell_thickness",
    "ocean_volume",
    "land_area_fraction",
    "sea_area_fraction",
    "model_level_number",
    "model_level_number_at_sea_floor",
];

/// Masks that are 0 on land, in ROMS, NEMO, POP, MOM and MITgcm. Names are compared in lower case.
const LAND_MASKS: &str = "mask_rho mask_u mask_v mask_psi tmask umask vmask fmask tmaskutil umaskutil vmaskutil \
    fmaskutil kmt kmu wet_u wet_v wet_c maskc maskw masks hfacc hfacw hfacs";
/// The rest of those models' grids.
const GRID_NAMES: &str = "lon_rho lat_rho lon_u lat_u lon_v lat_v lon_psi lat_psi x_rho y_rho x_u y_u x_v y_v x_psi \
    y_psi dndx dmde wetdry_mask_rho wetdry_mask_u wetdry_mask_v wetdry_mask_psi nav_lon nav_lat glamt glamu glamv \
    glamf gphit gphiu gphiv gphif e1t e1u e1v e1f e2t e2u e2v e2f e3t e3u e3v e3w e3f e3t_0 e3u_0 e3v_0 e3w_0 e3f_0 \
    gdept_0 gdepw_0 ff_f ff_t mbathy tarea uarea tlong tlat ulong ulat anglet region_mask geolon geolat areacello \
    volcello thkcello";
/// In another file these could mean anything.
const SHORT_GRID_NAMES: &str = "pm pn angle f h hraw ff dxt dyt dxu dyu ht hu htn hte hus huw wet area_t dxc dyc dxg dyg \
    ra raw ras raz";

/// Long names of a cell's size, in lower case.
const CELL_TITLES: [&str; 4] = ["cell area", "cell_area", "area of grid", "area of the grid"];

/// What is known of a file as a whole.
pub struct Conventions<'a> {
    /// The paths of the variables that give the size or the bounds of other variables' cells.
    measures: HashSet<&'a str>,
    /// Those of ancillary variables, and of the terms of a vertical coordinate.
    ancillaries: HashSet<&'a str>,
    terms: HashSet<&'a str>,
    is_ocean_model: bool,
}

fn is_among(names: &str, variable: &Declaration) -> bool {
    names.split_whitespace().any(|name| name.eq_ignore_ascii_case(variable.name()))
}

impl<'a> Conventions<'a> {
    pub fn of(header: &'a Header) -> Self {
        let all = || header.declarations.iter();
        let named = |keys: &[&str]| {
            all().flat_map(|own| keys.iter().flat_map(|key| header.named_by(own, key))).map(|own| &*own.path).collect()
        };
        let has = |names: &str| all().any(|own| is_among(names, own));
        Self {
            measures: named(&["cell_measures", "bounds", "climatology"]),
            ancillaries: named(&["ancillary_variables"]),
            terms: named(&["formula_terms"]),
            is_ocean_model: has(LAND_MASKS) || has(GRID_NAMES) || has("pm") && has("pn"),
        }
    }

    /// Whether a field that names it takes it along.
    pub fn is_companion(&self, variable: &Declaration) -> bool {
        [&self.measures, &self.ancillaries, &self.terms].iter().any(|paths| paths.contains(&*variable.path))
    }

    pub fn is_land_mask(&self, variable: &Declaration) -> bool {
        is_among(LAND_MASKS, variable)
            || self.is_ocean_model && is_among("wet", variable)
            || variable.text("standard_name") == Some("sea_binary_mask")
    }

    /// Whether it gives each cell's place, by its attributes or by the name that an ocean model has for it.
    pub fn is_position(&self, variable: &Declaration) -> bool {
        let name = variable.name().to_lowercase();
        let is_named = ["lat_", "nav_lat", "gphi", "tlat", "ulat", "geolat", "x_", "y_"]
            .iter()
            .any(|start| name.starts_with(start));
        coordinates::is_position(variable)
            || is_named && is_among(GRID_NAMES, variable)
            || variable.text("standard_name").is_some_and(|name| name.ends_with("itude") && OF_A_CELL.contains(&name))
    }

    /// Whether it gives each cell's area or volume.
    pub fn is_area(&self, variable: &Declaration) -> bool {
        let title = variable.text("long_name").unwrap_or_default().to_lowercase();
        matches!(variable.text("standard_name"), Some("cell_area" | "ocean_volume"))
            || CELL_TITLES.iter().any(|words| title.starts_with(words) || title.ends_with(words))
            || is_among("tarea uarea areacello volcello", variable)
            || self.is_ocean_model && is_among("area_t ra raw ras raz", variable)
    }

    pub fn is_mask(&self, variable: &Declaration) -> bool {
        let names = [variable.text("standard_name"), variable.text("long_name"), Some(variable.name())];
        names.into_iter().flatten().any(|name| name.to_lowercase().ends_with("mask"))
    }

    pub fn quantity(&self, variable: &Declaration) -> Quantity {
        let name = variable.text("standard_name").unwrap_or_default();
        let title = variable.text("long_name").unwrap_or_default().to_lowercase();
        let has_flags = variable.attributes.iter().any(|(key, _)| key.starts_with("flag_"));
        let is_grid = self.measures.contains(&*variable.path)
            || OF_A_CELL.contains(&name)
            || name.ends_with("_binary_mask")
            || name.starts_with("angle_of_rotation_from_east")
            || self.is_area(variable)
            || coordinates::is_position(variable)
            || is_among(LAND_MASKS, variable)
            || is_among(GRID_NAMES, variable)
            || self.is_ocean_model && is_among(SHORT_GRID_NAMES, variable);
        let coding = Packing::of(variable).coding;
        let is_integer = !coding.sample.is_float() && !coding.is_packed();
        // A modifier follows a space. A direction's standard error is a plain number.
        let is_direction = !name.contains(' ') && (name.ends_with("_direction") || name.contains("_direction_at_"));

        // ECMWF's soil and vegetation have only long names.
        let is_type = title.ends_with(" type") || title.starts_with("type of ");
        if has_flags || is_type || name == "region" || name.ends_with("_type") || name.ends_with("flag") {
            Quantity::Classes
        } else if is_grid || is_integer && (self.is_mask(variable) || variable.rank() < 2) {
            Quantity::Grid
        } else if self.ancillaries.contains(&*variable.path) && is_uncertainty(variable.name(), &variable.attributes) {
            Quantity::Uncertainty
        } else if is_direction {
            Quantity::direction(variable.text("units"))
        } else {
            component(name).or_else(|| titled_component(&title)).map_or(Quantity::Number, Quantity::Component)
        }
    }
}

/// As in `eastward_wind`, `sea_water_x_velocity` and `grid_northward_wind`.
fn component(standard_name: &str) -> Option<Component> {
    let name = standard_name.replace("grid_eastward", "x").replace("grid_northward", "y");
    let axis = |word: &str| ["x", "y", "eastward", "northward"].iter().position(|known| *known == word);
    let (axes, rest): (Vec<&str>, Vec<&str>) = name.split('_').partition(|word| axis(word).is_some());
    let is_no_vector =
        name.contains(' ') || rest.iter().any(|word| ["square", "coordinate", "magnitude"].contains(word));
    let (&[word], false) = (&axes[..], is_no_vector) else { return None };
    Some(Component { of: rest.join("_"), follows_grid: axis(word)? < 2, is_second: axis(word)? % 2 == 1 })
}

/// As in GRIB's `10 metre u wind component` and `v-component of wind`, which come with no standard name.
fn titled_component(title: &str) -> Option<Component> {
    let (axes, rest): (Vec<&str>, Vec<&str>) = title.split([' ', '-']).partition(|word| ["u", "v"].contains(word));
    let (&[axis], true) = (&axes[..], rest.contains(&"component")) else { return None };
    Some(Component { of: rest.join("_"), follows_grid: true, is_second: axis == "v" })
}
