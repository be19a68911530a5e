//! The XML tag in which GDAL keeps a TIFF's metadata.

use anyhow::Result;
use roxmltree::{Document, Node};
use tiff::tags::Tag;

use crate::format::text::xml::escape;

pub const GDAL_METADATA: Tag = Tag::Unknown(42112);

#[derive(Clone, Default, PartialEq)]
pub struct Item {
    pub name: String,
    pub band: Option<usize>,
    pub role: Option<String>,
    pub domain: Option<String>,
    pub value: String,
}

impl Item {
    pub fn has_role(&self, roles: &[&str]) -> bool {
        self.role.as_deref().is_some_and(|role| roles.contains(&role))
    }

    /// Whether it is the item of that name about the whole file.
    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name) && self.band.is_none() && self.domain.is_none()
    }
}

pub fn parse(xml: &str) -> Result<Vec<Item>> {
    if xml.trim().is_empty() {
        return Ok(vec![]);
    }
    let item = |node: Node| {
        Some(Item {
            name: node.attribute("name")?.into(),
            band: node.attribute("sample").and_then(|band| band.parse().ok()),
            role: node.attribute("role").map(String::from),
            domain: node.attribute("domain").map(String::from),
            value: unescape(node.text().unwrap_or_default()),
        })
    };
    // GDAL lets control characters through, which XML forbids.
    let xml = xml.replace(|c: char| c < ' ' && !c.is_ascii_whitespace(), " ");
    Ok(Document::parse(xml.trim())?.descendants().filter(|node| node.has_tag_name("Item")).filter_map(item).collect())
}

/// GDAL escapes a value, and then escapes it again as XML. Other writers escape it once.
fn unescape(value: &str) -> String {
    let wrapped = format!("<a>{value}</a>");
    let document = if value.contains('<') { None } else { Document::parse(&wrapped).ok() };
    document.as_ref().and_then(|document| document.root_element().text()).unwrap_or(value).into()
}

pub fn to_xml(items: &[Item]) -> String {
    let line = |item: &Item| {
        let band = item.band.map(|band| band.to_string());
        let attributes = [
            ("name", Some(&item.name)),
            ("sample", band.as_ref()),
            ("role", item.role.as_ref()),
            ("domain", item.domain.as_ref()),
        ];
        let attribute = |(name, value): (&str, Option<&String>)| Some(format!(" {name}=\"{}\"", escape(value?)));
        let attributes: String = attributes.into_iter().filter_map(attribute).collect();
        format!("  <Item{attributes}>{}</Item>\n", escape(&escape(&item.value)))
    };
    format!("<GDALMetadata>\n{}</GDALMetadata>", items.iter().map(line).collect::<String>())
}
