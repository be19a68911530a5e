//! Writes NetCDF: the fields, with the coordinates and attributes that go with them.

use std::sync::Arc;

use anyhow::Result;
use netcdf_reader::{NcAttrValue, NcAttribute, NcType};

use super::attributes::{of_numbers, of_text};
use super::file::{InputVariable, default_fill, sample};
use super::outline::{Array, Content};
use super::stream::ChunkPlan;
use super::{classic, copy, describe};
use crate::format::cf::Packing;
use crate::format::model::{Body, Description, Draft, Encoding, Sample};

const OF_VALID_RANGE: [&str; 3] = ["valid_range", "valid_min", "valid_max"];

/// NetCDF-4 stays NetCDF-4. Anything else becomes classic, unless it is compressed or of a type that is new to it.
pub fn draft(fields: &[Description]) -> Result<Draft> {
    let inputs: Option<Vec<Arc<InputVariable>>> = fields.iter().map(|field| field.metadata.native.get()).collect();
    let (mut notices, mut left_out) = (vec![], vec![]);
    let mut outline = match &inputs {
        Some(inputs) => copy::outline(fields, inputs, &mut notices, &mut left_out)?,
        None => describe::outline(fields, &mut notices)?,
    };
    let mut is_hdf5 = fields[0].storage.deflates() || inputs.as_ref().is_some_and(|inputs| inputs[0].file.is_hdf5());
    let mut encodings = vec![Encoding::plain(Sample::F32); fields.len()];
    for array in &mut outline.variables {
        let Content::Field(number) = array.content else { continue };
        let field = &fields[number];
        encodings[number] = match &inputs {
            Some(inputs) if field.keeps_type() => store_as_before(array, field, &inputs[number]),
            _ => store_anew(array, field, inputs.as_ref().map(|inputs| &*inputs[number]))?,
        };
        notices.extend(field.fill_notice(&encodings[number]));
        is_hdf5 |= inputs.is_none() && !classic::has_type(&array.dtype);
    }
    let draft = if is_hdf5 {
        let plan = ChunkPlan::new(outline, fields);
        Draft::new(Body::Streamed(encodings, Box::new(|path| plan.start(path))))
    } else {
        Draft::raw(classic::lay_out(outline, fields, encodings)?)
    };
    Ok(Draft { notices, left_out, copies_fields: inputs.is_some(), ..draft })
}

/// Gives `array` its type, and the attributes that say how to read it.
fn store_anew(array: &mut Array, field: &Description, input: Option<&InputVariable>) -> Result<Encoding> {
    let mut encoding = field.encoding(field.common_sample())?;
    array.dtype = classic::TYPES.into_iter().find(|own| sample(own) == Some(encoding.sample)).unwrap_or(NcType::Double);
    if !encoding.scaling.changes_nothing() {
        let packing = [("scale_factor", encoding.scaling.scale), ("add_offset", encoding.scaling.offset)];
        array.attributes.extend(packing.map(|(name, value)| of_numbers(name, &[value])));
    }
    // Readers take a type's default fill for missing where no other is declared.
    if encoding.fill.is_none() && !encoding.sample.is_float() {
        encoding.reserved.extend(default_fill(&array.dtype));
    }
    declare_fill(array, &encoding);
    if let Some(InputVariable { file, path }) = input {
        let declared = file.declaration(file.entry(path));
        let packing = Packing::of(declared);
        // These attributes have the type of their variable.
        let retyped = |key: &str| -> Vec<f64> {
            let [low, high] = encoding.sample.range();
            let numbers = declared.numbers(key).into_iter().map(|number| encoding.sample.round(packing.stored(number)));
            numbers.filter(|number| number.is_nan() || (low..=high).contains(number)).collect()
        };
        let (flags, markers) = (retyped("flag_values"), retyped("missing_value"));
        if let Some(attribute) = array.attributes.iter_mut().find(|own| own.name == "flag_values") {
            attribute.value = stored_numbers(&array.dtype, &encoding, &flags);
        }
        if field.replaces_input && !markers.is_empty() {
            let value = stored_numbers(&array.dtype, &encoding, &markers);
            array.attributes.push(NcAttribute { name: "missing_value".into(), value });
            encoding.reserved.extend(markers.iter().filter(|marker| marker.is_finite()));
        }
    }
    Ok(encoding)
}

/// Gives `array` the type that the field has in the input, and the attributes that say how to read it.
fn store_as_before(array: &mut Array, field: &Description, InputVariable { file, path }: &InputVariable) -> Encoding {
    let entry = file.entry(path);
    let Packing { coding, declared_fill, .. } = Packing::of(file.declaration(entry));
    let mut encoding = field.encoding_of(0, coding.sample);
    array.dtype = entry.variable.dtype.clone();
    let has_range = |attributes: &[NcAttribute]| attributes.iter().any(|own| OF_VALID_RANGE.contains(&&*own.name));
    array.attributes.extend(entry.variable.attribute("missing_value").cloned());
    if sample(&array.dtype) != Some(coding.sample) && entry.variable.attribute("_Unsigned").is_none() {
        array.attributes.push(of_text("_Unsigned", "true"));
    }
    if !coding.sample.is_float() && declared_fill.is_none() && field.metadata.nodata.is_none() {
        // Without a fill of its own, it takes the default, or else a number that is not valid.
        let [low, high] = coding.valid();
        let invalid = coding.sample.range().into_iter().rev().find(|end| !(low..=high).contains(end));
        encoding.fill = coding.nodata().first().copied().or(invalid).or(encoding.fill);
        encoding.reserved = Vec::from_iter(encoding.fill);
    }
    encoding.reserved.extend(coding.nodata().iter().filter(|nodata| nodata.is_finite()));
    if has_range(&array.attributes) {
        encoding.valid = [encoding.valid[0].max(coding.valid()[0]), encoding.valid[1].min(coding.valid()[1])];
    }
    // A fill that is declared makes xarray read integers as floats, so none is added without need.
    let had_range = has_range(&entry.variable.attributes);
    if coding.sample.is_float() || field.metadata.nodata.is_some() || field.metadata.is_masked || had_range {
        declare_fill(array, &encoding);
    }
    encoding
}

fn declare_fill(array: &mut Array, encoding: &Encoding) {
    let Some(fill) = encoding.fill.or(encoding.sample.is_float().then_some(f64::NAN)) else { return };
    array
        .attributes
        .push(NcAttribute { name: "_FillValue".into(), value: stored_numbers(&array.dtype, encoding, &[fill]) });
}

fn stored_numbers(dtype: &NcType, encoding: &Encoding, numbers: &[f64]) -> NcAttrValue {
    // By way of their bytes, since the declared type may have another sign.
    let mut bytes = vec![0; numbers.len() * encoding.sample.bytes()];
    encoding.to_bytes(numbers, &mut bytes);
    match dtype {
        NcType::UByte => NcAttrValue::UBytes(bytes),
        NcType::Byte => NcAttrValue::Bytes(bytemuck::pod_collect_to_vec(&bytes)),
        NcType::UShort => NcAttrValue::UShorts(bytemuck::pod_collect_to_vec(&bytes)),
        NcType::Short => NcAttrValue::Shorts(bytemuck::pod_collect_to_vec(&bytes)),
        NcType::UInt => NcAttrValue::UInts(bytemuck::pod_collect_to_vec(&bytes)),
        NcType::Int => NcAttrValue::Ints(bytemuck::pod_collect_to_vec(&bytes)),
        NcType::UInt64 => NcAttrValue::UInt64s(bytemuck::pod_collect_to_vec(&bytes)),
        NcType::Int64 => NcAttrValue::Int64s(bytemuck::pod_collect_to_vec(&bytes)),
        NcType::Float => NcAttrValue::Floats(bytemuck::pod_collect_to_vec(&bytes)),
        _ => NcAttrValue::Doubles(bytemuck::pod_collect_to_vec(&bytes)),
    }
}
