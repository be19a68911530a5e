//! The one description of the data, which every format makes, and Python and the library too.

use std::sync::{Arc, OnceLock};

use super::{Beams, Equivalence, Geo, GivenWidth, Metric, Order, Quantity, Spacing, Surface, Uneven, metres_per};

use crate::engine::text::printable;
use crate::engine::{Axes, Error, Result, Shape};

pub const MERIDIANS_DIFFER: &str =
    "the first and the last column are one meridian, but their values differ; the first is used";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dimension {
    /// Empty for the one row of data that has only one dimension.
    pub name: String,
    /// The number of indices that are selected.
    pub len: usize,
    pub spacing: Option<Spacing>,
    /// Whether one index of several is chosen.
    pub is_sliced: bool,
    /// Whether it counts a colour picture's channels.
    pub is_colour: bool,
    /// Whether a microscope's file names it as something else than z, such as a channel, a time or a position.
    pub is_no_depth: bool,
}

impl Dimension {
    /// With no coordinates.
    pub fn new(name: impl Into<String>, len: usize) -> Self {
        Self { name: name.into(), len, ..Self::default() }
    }

    pub fn is_named_as_time(name: &str) -> bool {
        const NAMES: [&str; 9] = ["t", "frame", "step", "hour", "day", "date", "month", "season", "year"];
        let name = name.to_lowercase();
        name.contains("time") || NAMES.contains(&name.trim_end_matches('s'))
    }

    /// Where its slices lie, if they are not evenly spaced.
    pub fn uneven(&self) -> Option<&Arc<Uneven>> {
        self.spacing.as_ref()?.uneven.as_ref()
    }

    #[cfg(feature = "program")]
    pub fn even_spacing(&self) -> Option<&Spacing> {
        self.spacing.as_ref().filter(|spacing| spacing.uneven.is_none())
    }
}

/// A metric, with notices about it.
type Measured = Option<(Arc<Metric>, Vec<String>)>;

#[derive(Clone, Default)]
pub struct Domain {
    /// The slowest first. The last two are the rows and the columns of a slice.
    pub dimensions: Vec<Dimension>,
    pub geo: Geo,
    /// What the file says that the values are.
    pub quantity: Quantity,
    /// Whether the field is the first component of a vector, and the second is to be smoothed too, on the same cells.
    pub has_partner: bool,
    /// Of the image, also where the field is its noise.
    pub beams: Beams,
    /// Whether it is the noise of an image that has been smoothed before.
    pub is_correlated: bool,
    /// Whether the source gives each cell a weight.
    pub is_weighted: bool,
    /// Whether the map's x runs across the rows, as in a file that stores (lon, lat).
    pub is_transposed: bool,
    /// Whether it lies on no map, beside fields that do. x and y are then theirs.
    pub is_off_map: bool,
    /// One of those fields, whose blocks it then follows.
    pub map_beside: Option<Arc<Domain>>,
    /// Whether it is a built-in pattern, whose edges are part of the problem.
    pub is_pattern: bool,
    /// The dimensions of the field that has the most, where several fields are smoothed together.
    pub beside: Vec<Dimension>,
    /// These are cached: they are slow to compute, and the TUI resolves many requests for one domain.
    surface: OnceLock<Arc<Result<Surface>>>,
    metric: OnceLock<Result<Measured>>,
    orders: OnceLock<Result<Axes<Order>>>,
}

impl Domain {
    /// `dimensions` has two at least.
    pub fn new(dimensions: Vec<Dimension>, geo: Geo) -> Self {
        Self { dimensions, geo, ..Self::default() }
    }

    /// A bare field.
    pub fn of_shape(shape: Shape) -> Self {
        Self::new(vec![Dimension::new("y", shape.rows), Dimension::new("x", shape.cols)], Geo::default())
    }

    /// A built-in pattern.
    #[cfg(feature = "program")]
    pub fn of_pattern(shape: Shape) -> Self {
        Self { is_pattern: true, ..Self::of_shape(shape) }
    }

    pub fn leading(&self) -> &[Dimension] {
        &self.dimensions[..self.dimensions.len() - 2]
    }

    /// Where the columns and the rows are among the dimensions.
    pub fn map(&self) -> Axes<usize> {
        Axes { x: self.dimensions.len() - 1, y: self.dimensions.len() - 2 }
    }

    /// Of a slice.
    pub fn shape(&self) -> Shape {
        let Axes { x, y } = self.map().map(|axis| self.dimensions[axis].len);
        Shape::new(y, x)
    }

    /// `width` in the steps of dimension number `axis`; in mean ones, where it has a unit and they are uneven.
    pub fn steps_along(&self, axis: usize, width: &GivenWidth) -> Result<f64> {
        let Dimension { name, spacing, len, .. } = &self.dimensions[axis];
        let (name, unit) = (printable(name), printable(&width.unit));
        let spacing = match spacing {
            _ if width.is_in_cells() => return Ok(width.value),
            Some(spacing) => spacing,
            // One cell has no neighbour, however far the width goes.
            None if *len == 1 => return Ok(0.0),
            None => return Err(Error::invalid(format!("the input gives {name} no spacing; give the width in slices"))),
        };
        let steps = match metres_per(&width.unit) {
            Some(metres) if spacing.equivalence == Some(Equivalence::Latitude) => {
                spacing.steps_in((width.value * metres / self.geo.ground.mean_radius()).to_degrees(), "deg")
            }
            _ => spacing.steps_in(width.value, &width.unit),
        };
        let spacing = printable(&spacing.to_string());
        steps.ok_or_else(|| Error::invalid(format!("{name} runs in steps of {spacing}, which {unit} does not measure")))
    }

    /// How the cells along each axis of a slice follow each other on the globe.
    pub fn orders(&self) -> Result<&Axes<Order>> {
        let of_section =
            |axis: usize| Order::of_section(self.dimensions[axis].len, self.dimensions[axis].spacing.as_ref());
        let find = || if self.geo.is_map() { self.geo.orders(self.shape()) } else { Ok(self.map().map(of_section)) };
        self.orders.get_or_init(find).as_ref().map_err(Error::clone)
    }

    /// The axes that have no ends, since they go round the globe.
    pub fn closed(&self) -> Axes<bool> {
        self.orders().map_or(Axes::both(false), |orders| orders.as_ref().map(Order::is_closed))
    }

    /// The same with its cells in these `orders`.
    pub fn arranged(&self, orders: &Axes<Order>) -> Self {
        let (mut dimensions, geo) = (self.dimensions.clone(), self.geo.arranged(orders));
        for (axis, order) in [(self.map().x, &orders.x), (self.map().y, &orders.y)] {
            dimensions[axis].len = order.own.len();
            dimensions[axis].spacing.iter_mut().for_each(|spacing| order.arrange(spacing));
        }
        let (surface, metric, orders) = Default::default();
        Self { dimensions, geo, surface, metric, orders, ..self.clone() }
    }

    /// The dimension that is called `name`: by its own name, or as x, y or z. It is `None` if only another field has it.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let own = |name: &str| self.dimensions.iter().position(|dimension| dimension.name == name);
        let known = || self.dimensions.iter().chain(&self.beside).map(|dimension| dimension.name.as_str());
        let map = self.map().swapped_if(self.is_transposed);
        let named =
            known().find(|&known| known == name).or_else(|| known().find(|known| known.eq_ignore_ascii_case(name)));
        match (name.to_lowercase().as_str(), named, self.z()) {
            ("x" | "y", ..) if own(name).is_none() && self.is_off_map => Ok(None),
            ("x", ..) if own(name).is_none() => Ok(Some(map.x)),
            ("y", ..) if own(name).is_none() => Ok(Some(map.y)),
            (_, Some(name), _) | ("z", None, Some(name)) => Ok(own(name)),
            (_, None, z) => {
                let mut names = vec!["x".to_owned(), "y".to_owned()];
                for known in known().map(printable) {
                    if !known.is_empty() && !names.contains(&known) {
                        names.push(known);
                    }
                }
                names.extend(z.filter(|&z| z != "z").map(|z| format!("and z for {}", printable(z))));
                Err(Error::invalid(format!("'{}', which is no axis; there are {}", printable(name), names.join(", "))))
            }
        }
    }

    /// The names by which [`find`](Self::find) gives the columns and the rows: x and y where those will do.
    #[cfg(feature = "program")]
    pub fn map_names(&self) -> Axes<String> {
        self.map().map(|axis| {
            let letter = ["x", "y"].into_iter().find(|letter| self.find(letter).is_ok_and(|found| found == Some(axis)));
            letter.map_or_else(|| self.dimensions[axis].name.clone(), String::from)
        })
    }

    /// What z means where no dimension has that name: the last leading one that has several slices and can be a depth.
    fn z(&self) -> Option<&str> {
        let deepest = if self.beside.len() > self.dimensions.len() { &self.beside } else { &self.dimensions };
        let mut leading = deepest[..deepest.len() - 2].iter().filter(|own| !own.is_colour && !own.is_no_depth);
        let stacked = leading.clone().rfind(|own| own.len > 1 || own.is_sliced);
        stacked.or(leading.next_back()).map(|dimension| dimension.name.as_str())
    }

    pub fn surface(&self) -> Result<&Surface> {
        (**self.surface.get_or_init(|| Arc::new(self.geo.surface()))).as_ref().map_err(Error::clone)
    }

    /// The metric, with notices about it. `None` where all cells are alike, or their sizes are unknown.
    pub fn metric(&self) -> Result<Option<&(Arc<Metric>, Vec<String>)>> {
        let measure = || Ok(self.geo.metric(self.surface()?)?.map(|(metric, notices)| (Arc::new(metric), notices)));
        self.metric.get_or_init(measure).as_ref().map(Option::as_ref).map_err(Error::clone)
    }
}

/// Fills gaps in the first column of `cells` from `repeats`, the same meridian as the last column has it.
/// Returns whether the two differ.
pub fn join_meridians(cells: &mut [f32], repeats: &[f32]) -> bool {
    let mut differ = false;
    for (line, &repeat) in cells.chunks_mut(cells.len() / repeats.len()).zip(repeats) {
        differ |= (line[0] - repeat).abs() > 1e-5 * repeat.abs().max(1e-3);
        if line[0].is_nan() {
            line[0] = repeat;
        }
    }
    differ
}
