//! WGSL's functions that keep several numbers in one word, the first in its lowest bits.

use half::f16;
use naga::MathFunction;

/// The `count` bits from `offset`, as far as the word has them. If `is_signed`, the highest is the sign.
pub fn extract_bits(word: u32, offset: u32, count: u32, is_signed: bool) -> u32 {
    let count = count.min(32 - offset.min(32));
    if count == 0 {
        return 0;
    }
    let top = word << (32 - offset - count);
    if is_signed { (top as i32 >> (32 - count)) as u32 } else { top >> (32 - count) }
}

/// `None` if `function` neither packs nor unpacks.
pub fn convert(function: MathFunction, operand: &[u32], lanes: usize) -> Option<Vec<u32>> {
    use MathFunction::*;
    let pack = |bits: u32, encode: &dyn Fn(u32) -> u32| {
        let field =
            |part: u32, lane: usize| extract_bits(encode(operand[part as usize * lanes + lane]), 0, bits, false);
        (0..lanes).map(|lane| (0..32 / bits).map(|part| field(part, lane) << (part * bits)).sum::<u32>()).collect()
    };
    let unpack = |bits: u32, is_signed: bool, decode: &dyn Fn(u32) -> u32| {
        let part = |part: u32| operand.iter().map(move |&word| extract_bits(word, part * bits, bits, is_signed));
        (0..32 / bits).flat_map(part).map(decode).collect()
    };
    let scale = |least: f32, most: f32| {
        move |word: u32| (0.5 + most * f32::from_bits(word).clamp(least, 1.0)).floor() as i32 as u32
    };
    let unscale = |most: f32| move |field: u32| (field as i32 as f32 / most).max(-1.0).to_bits();
    Some(match function {
        Pack4x8snorm => pack(8, &scale(-1.0, 127.0)),
        Pack4x8unorm => pack(8, &scale(0.0, 255.0)),
        Pack2x16snorm => pack(16, &scale(-1.0, 32767.0)),
        Pack2x16unorm => pack(16, &scale(0.0, 65535.0)),
        Pack2x16float => pack(16, &|word| f16::from_f32(f32::from_bits(word)).to_bits().into()),
        Pack4xI8 | Pack4xU8 => pack(8, &|word| word),
        Pack4xI8Clamp => pack(8, &|word| (word as i32).clamp(-128, 127) as u32),
        Pack4xU8Clamp => pack(8, &|word| word.min(255)),
        Unpack4x8snorm => unpack(8, true, &unscale(127.0)),
        Unpack4x8unorm => unpack(8, false, &unscale(255.0)),
        Unpack2x16snorm => unpack(16, true, &unscale(32767.0)),
        Unpack2x16unorm => unpack(16, false, &unscale(65535.0)),
        Unpack2x16float => unpack(16, false, &|field| f16::from_bits(field as u16).to_f32().to_bits()),
        Unpack4xI8 | Unpack4xU8 => unpack(8, function == Unpack4xI8, &|field| field),
        _ => return None,
    })
}
