//! The XML in which an OME-TIFF gives the shape of its stack and the size of its pixels.

use roxmltree::{Document, Node};

use crate::engine::domain::{Spacing, metres_per};
use crate::engine::field::Shape;
use crate::format::model::{Dimension, Sample};
use crate::format::text::xml;

const NAMESPACE: &str = "http://www.openmicroscopy.org/Schemas/OME/2016-06";

/// The parsed XML. Only its first image is read.
pub struct Ome<'a>(Document<'a>);

impl<'a> Ome<'a> {
    pub fn parse(description: &'a str) -> Option<Self> {
        let document = Document::parse(description.trim()).ok()?;
        document.root_element().has_tag_name("OME").then_some(Self(document))
    }

    fn elements(&self, name: &'static str) -> impl Iterator<Item = Node<'_, 'a>> {
        self.0.descendants().filter(move |node| node.has_tag_name(name))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.elements("Pixels").next()?.attribute(key)
    }

    /// Slowest first.
    pub fn dimensions(&self) -> Vec<Dimension> {
        let dimension = |letter: char| {
            let (_, name) =
                [('T', "time"), ('Z', "z"), ('C', "channel")].into_iter().find(|(own, _)| *own == letter)?;
            Some(Dimension::new(name, self.get(&format!("Size{letter}"))?.parse().ok()?))
        };
        self.get("DimensionOrder").unwrap_or_default().chars().rev().filter_map(dimension).collect()
    }

    /// Along x and y, in a unit of so many metres.
    pub fn pixel_size(&self) -> Option<([f64; 2], f64)> {
        let side = |axis: char| {
            let size: f64 = self.get(&format!("PhysicalSize{axis}"))?.parse().ok()?;
            let unit = metres_per(self.get(&format!("PhysicalSize{axis}Unit")).unwrap_or("um"))?;
            (size.is_normal() && size > 0.0).then_some((size, unit))
        };
        let ((dx, unit), (dy, y_unit)) = (side('X')?, side('Y')?);
        Some(([dx, dy * (y_unit / unit)], unit))
    }

    pub fn spacing(&self, dimension: &str) -> Option<Spacing> {
        let (key, usual_unit) = match dimension {
            "z" => ("PhysicalSizeZ", "um"),
            "time" => ("TimeIncrement", "s"),
            // A stack along one dimension alone.
            "page" => return self.spacing(&self.dimensions().into_iter().find(|own| own.len > 1)?.name),
            _ => return None,
        };
        Spacing::new(self.get(key)?.parse().ok()?, self.get(&format!("{key}Unit")).unwrap_or(usual_unit))
    }

    /// The description for `pages` pages of `sample`, if those are all the planes of all its images.
    pub fn rewritten(&self, shape: Shape, pages: usize, sample: Sample) -> Option<String> {
        let planes = |pixels: Node| {
            ["SizeZ", "SizeC", "SizeT"]
                .into_iter()
                .try_fold(1usize, |count, key| count.checked_mul(pixels.attribute(key)?.parse().ok()?))
        };
        if self.elements("Pixels").try_fold(0usize, |count, pixels| count.checked_add(planes(pixels)?))? != pages {
            return None;
        }
        let change = |attribute: roxmltree::Attribute| {
            let replacement = match attribute.name() {
                "Type" => format!(r#"Type="{}""#, type_name(sample)),
                "SizeX" => format!(r#"SizeX="{}""#, shape.cols),
                "SizeY" => format!(r#"SizeY="{}""#, shape.rows),
                "SignificantBits" | "BigEndian" => String::new(),
                _ => return None,
            };
            Some((attribute.range(), replacement))
        };
        // A <UUID> would send readers to the input file for its plane.
        let links = self.elements("UUID").map(|link| (link.range(), String::new()));
        let changes = self.elements("Pixels").flat_map(|pixels| pixels.attributes()).filter_map(change);
        Some(xml::edit(self.0.input_text(), changes.chain(links).collect()))
    }

    /// A new description for some of its planes, which run over `dimensions`. It has only their shape and their scale.
    pub fn of_part(&self, shape: Shape, dimensions: &[Dimension], sample: Sample) -> Option<String> {
        let mut text = format!(r#"Type="{}" SizeX="{}" SizeY="{}""#, type_name(sample), shape.cols, shape.rows);
        let own = self.dimensions();
        if self.elements("Pixels").count() != 1 || own.len() != 3 {
            return None;
        }
        for Dimension { name, len } in own {
            // A stack along one dimension alone calls it `page`.
            let picked = dimensions.iter().find(|picked| picked.name == name || picked.name == "page" && len > 1);
            text += &format!(r#" Size{}="{}""#, name[..1].to_uppercase(), picked.map_or(1, |picked| picked.len));
        }
        for attribute in self.elements("Pixels").next()?.attributes() {
            if ["PhysicalSize", "TimeIncrement", "DimensionOrder"]
                .iter()
                .any(|start| attribute.name().starts_with(start))
            {
                text += &format!(r#" {}="{}""#, attribute.name(), xml::escape(attribute.value()));
            }
        }
        let image = format!(r#"<Image ID="Image:0"><Pixels ID="Pixels:0" {text}><TiffData/></Pixels></Image>"#);
        Some(format!(r#"<?xml version="1.0" encoding="UTF-8"?><OME xmlns="{NAMESPACE}">{image}</OME>"#))
    }
}

fn type_name(sample: Sample) -> String {
    match sample {
        Sample::F32 => "float".into(),
        Sample::F64 => "double".into(),
        integer => integer.to_string(),
    }
}
