//! Working buffers that outlive a call, so that no step allocates.

use std::collections::HashMap;

use super::{Buffer, Context};
use crate::engine::Result;

#[derive(Default)]
pub struct Pool(HashMap<&'static str, Buffer>);

impl Pool {
    /// Makes sure that the buffer called `name` holds `bytes`. Its contents are anything.
    pub fn reserve(&mut self, context: &mut Context, name: &'static str, bytes: u64) -> Result<()> {
        if self.0.get(name).is_none_or(|buffer| buffer.size() < bytes) {
            self.0.remove(name);
            self.0.insert(name, context.buffer(name, bytes)?);
        }
        Ok(())
    }

    /// As [`reserve`](Self::reserve), and zeroes those bytes.
    pub fn reserve_zeroed(&mut self, context: &mut Context, name: &'static str, bytes: u64) -> Result<()> {
        self.reserve(context, name, bytes)?;
        context.encoder().clear_buffer(&self.0[name], 0, Some(bytes));
        Ok(())
    }
}

impl std::ops::Index<&str> for Pool {
    type Output = Buffer;

    fn index(&self, name: &str) -> &Buffer {
        &self.0[name]
    }
}
