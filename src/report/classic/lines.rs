//! One value a line in C's `"%10.4e \n"`. Printing is most of the original's time.

use std::io::{self, Write};
use std::sync::LazyLock;

use rayon::prelude::*;

const LONGEST_LINE: usize = "-1.0000e+00 \n".len();
const VALUES_PER_TASK: usize = 1 << 14;
/// The power of ten below the smallest `f32`.
const LEAST_EXPONENT: i32 = -45;

/// 10^(4 − e) for every decimal exponent e of an `f32`. Parsing rounds correctly; `powi` does not.
static SCALES: LazyLock<Vec<f64>> = LazyLock::new(|| {
    (LEAST_EXPONENT..=f32::MAX_10_EXP).map(|e| format!("1e{}", 4 - e).parse().expect("a number")).collect()
});

/// Writes finite `values`, formatted on every core a few chunks at a time.
pub fn write_lines(values: &[f32], mut out: impl Write) -> io::Result<()> {
    let mut texts = vec![Vec::new(); 4 * rayon::current_num_threads()];
    for wave in values.chunks(texts.len() * VALUES_PER_TASK) {
        texts.iter_mut().for_each(Vec::clear);
        texts.par_iter_mut().zip(wave.par_chunks(VALUES_PER_TASK)).for_each(|(text, values)| {
            let scales = SCALES.as_slice();
            text.reserve(values.len() * LONGEST_LINE);
            values.iter().for_each(|&value| push_line(text, value, scales));
        });
        texts.iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}

fn push_line(text: &mut Vec<u8>, value: f32, scales: &[f64]) {
    let (digits, exponent) = five_digits(value.abs(), scales);
    let digit = |number: u32, place: u32| b'0' + (number / place % 10) as u8;
    let mut line = *b"0.0000e+00 \n";
    for (at, place) in [(0, 10_000), (2, 1000), (3, 100), (4, 10), (5, 1)] {
        line[at] = digit(digits, place);
    }
    line[7] = if exponent < 0 { b'-' } else { b'+' };
    line[8] = digit(exponent.unsigned_abs(), 10);
    line[9] = digit(exponent.unsigned_abs(), 1);
    if value.is_sign_negative() {
        text.push(b'-');
    }
    text.extend_from_slice(&line);
}

/// The five leading digits of `magnitude`, correctly rounded, and its decimal exponent.
fn five_digits(magnitude: f32, scales: &[f64]) -> (u32, i32) {
    if magnitude == 0.0 {
        return (0, 0);
    }
    let value = f64::from(magnitude);
    let scaled_for = |exponent: i32| value * scales[(exponent - LEAST_EXPONENT) as usize];
    // 1233 / 4096 is log10(2), near enough to give the exponent or one less.
    let estimate = (((value.to_bits() >> 52) as i32 - 1023) * 1233) >> 12;
    let exponent = estimate + i32::from(scaled_for(estimate) >= 1e5);
    let scaled = scaled_for(exponent);
    let digits = (scaled + 0.5) as u32;
    // `scaled` is within 1e-10 of the truth, which settles all but the nearest of ties.
    match digits {
        _ if (scaled - f64::from(digits)).abs() > 0.5 - 1e-8 => five_digits_exactly(magnitude),
        100_000 => (10_000, exponent + 1),
        _ => (digits, exponent),
    }
}

#[cold]
fn five_digits_exactly(magnitude: f32) -> (u32, i32) {
    let text = format!("{magnitude:.4e}").replace('.', "");
    let parsed = text.split_once('e').and_then(|(digits, exponent)| digits.parse().ok().zip(exponent.parse().ok()));
    parsed.expect("a finite value has digits and an exponent")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(values: &[f32]) -> String {
        let mut text = Vec::new();
        write_lines(values, &mut text).unwrap();
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn ties_and_extremes_are_as_glibc_prints_them() {
        let values = [1.03125, 1.09375, 100_005.0, 100_015.0, 99_999.5, -0.0, 1e-45, f32::MIN];
        let printed = "1.0312e+00 1.0938e+00 1.0000e+05 1.0002e+05 1.0000e+05 -0.0000e+00 1.4013e-45 -3.4028e+38 ";
        assert_eq!(lines(&values), printed.replace(' ', " \n"));
    }

    #[test]
    fn a_million_bit_patterns_agree_with_std() {
        let neighbours = |value: f32| [value.next_down(), value, value.next_up()];
        let mut values: Vec<f32> = (0..=u32::MAX).step_by(4999).map(f32::from_bits).collect();
        values.extend((-149..128).flat_map(|power| neighbours(2f64.powi(power) as f32)));
        for exponent in LEAST_EXPONENT..=f32::MAX_10_EXP {
            let ties = (100_005..1_000_000).step_by(1370).chain([100_000, 999_995]);
            values.extend(ties.flat_map(|digits| neighbours(format!("{digits}e{}", exponent - 5).parse().unwrap())));
        }
        values.extend((32..320).map(|n| n as f32 / 32.0));
        values.retain(|value| value.is_finite());

        let text = lines(&values);
        assert_eq!(text.lines().count(), values.len());
        for (line, value) in text.lines().zip(values) {
            let expected = format!("{value:.4e}");
            let (digits, exponent) = expected.split_once('e').unwrap();
            assert_eq!(line, format!("{digits}e{:+03} ", exponent.parse::<i32>().unwrap()), "{:#x}", value.to_bits());
        }
    }
}
