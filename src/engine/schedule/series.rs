//! Many iterations as a short Chebyshev series, for any operator that stays the same.
//!
//! One iteration P has a real spectrum in `lowest..=1`. With that range mapped onto −1..=1, Pⁿ is a
//! sum of Chebyshev polynomials Tₖ whose coefficients die away after about 3.5·√n terms. It is
//! summed in differences, which keeps a constant, and a cell that `fixed` holds, exactly as it is:
//!
//! ```text
//! change += gain · (P(term) − term)
//! term   += change
//! field  += weight · change
//! ```

use rustfft::FftPlanner;
use rustfft::num_complex::Complex;

/// The coefficients that are left out add up to less than this.
const TAIL: f64 = 1e-6;

/// `Term` in `shaders/stencil/series.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Term {
    pub gain: f32,
    /// The sum of this term's coefficient and all the later ones.
    pub weight: f32,
}

impl Term {
    /// Adds nothing, and only fills up a pass.
    pub const IDLE: Self = Self { gain: 0.0, weight: 0.0 };
}

/// The series for `iterations` of an operator whose eigenvalues are `lowest` or more.
pub fn terms(lowest: f64, iterations: u64) -> Vec<Term> {
    let half_width = (1.0 - lowest) / 2.0;
    // No coefficient beyond 8·√n reaches 1e-13.
    let most = iterations.min(8 * iterations.isqrt() + 8) as usize;
    expand(half_width, most, |decay| (1.0 - decay).powf(iterations as f64))
}

/// Up to `most` terms for `gain`, a function of how much P − 1 takes off a mode, which is `2 × half_width` at most.
pub fn expand(half_width: f64, most: usize, gain: impl Fn(f64) -> f64) -> Vec<Term> {
    let points = (2 * most + 2).next_power_of_two();
    let sample = |point: usize| {
        let half_angle = std::f64::consts::PI * point as f64 / points as f64;
        Complex::from(gain(2.0 * half_width * half_angle.sin().powi(2)))
    };
    let mut coefficients: Vec<_> = (0..points).map(sample).collect();
    FftPlanner::new().plan_fft_forward(points).process(&mut coefficients);

    let mut rest = 1.0 - coefficients[0].re / points as f64;
    let mut terms = Vec::new();
    for coefficient in &coefficients[1..=most] {
        if rest < TAIL {
            break;
        }
        let gain = if terms.is_empty() { 1.0 } else { 2.0 } / half_width;
        terms.push(Term { gain: gain as f32, weight: rest as f32 });
        rest -= 2.0 * coefficient.re / points as f64;
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_is_the_power_on_the_whole_spectrum() {
        for (lowest, iterations) in [(0.0, 30), (0.0, 1000), (-0.2, 101), (-1.0, 100), (-1.0, 777)] {
            for step in 0..=2000 {
                let eigenvalue = 1.0 - (1.0 - lowest) * (f64::from(step) / 2000.0).powi(2);
                let (mut field, mut term, mut change) = (1.0, 1.0, 0.0);
                for Term { gain, weight } in terms(lowest, iterations) {
                    change += f64::from(gain) * (eigenvalue * term - term);
                    term += change;
                    field += f64::from(weight) * change;
                }
                assert!((field - eigenvalue.powi(iterations as i32)).abs() < 3e-6, "{eigenvalue}^{iterations}");
            }
        }
    }

    #[test]
    fn it_grows_with_the_root_of_the_iterations() {
        // From the binomial distribution's tails.
        for (iterations, expected) in [(100, 34), (1000, 109), (10_000, 346)] {
            assert!(terms(0.0, iterations).len().abs_diff(expected) <= 1);
        }
    }
}
