//! A kernel's text as naga's module, or the compiler's error at its line.

use std::error::Error as _;

use naga::back::pipeline_constants::process_overrides;
use naga::front::wgsl;
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{Module, WithSpan};

use super::UserKernel;
use crate::engine::{Error, Result};

impl UserKernel {
    /// Valid, and with each `override` at its default. It needs [`on_deep_stack`](super::kernel::on_deep_stack).
    pub(super) fn module(&self) -> Result<(Module, ModuleInfo)> {
        let module = wgsl::parse_str(&self.source).map_err(|error| {
            let (place, label) = error.labels().next().unwrap_or_default();
            let notes = [label].into_iter().chain(error.notes()).filter(|note| !error.message().contains(note));
            let place = place.to_range().map(|place| match self.source.get(..place.start) {
                // The parser misses it at the next statement, but it belongs after the last.
                Some(before) if error.message().starts_with("expected `;`") => {
                    let end = before.trim_end().len();
                    end..end
                }
                _ => place,
            });
            self.diagnostic(place, error.message(), notes.map(String::from).collect())
        })?;
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator.validate(&module).map_err(|error| self.invalidity(&error))?;
        let settled = process_overrides(&module, &info, None, &Default::default());
        let (module, info) = settled.map_err(|error| self.diagnostic(None, error, Vec::new()))?;
        Ok((module.into_owned(), info.into_owned()))
    }

    /// The validator goes from the function down to the expression, and the last that it names is the cause.
    fn invalidity(&self, error: &WithSpan<ValidationError>) -> Error {
        let causes = std::iter::successors(error.as_inner().source(), |&cause| cause.source());
        let message = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
        let place = error.spans().filter_map(|(span, _)| span.to_range()).min_by_key(ExactSizeIterator::len);
        self.diagnostic(place, message, Vec::new())
    }
}
