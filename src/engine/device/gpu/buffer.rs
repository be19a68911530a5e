//! Buffers on a device.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A storage buffer that counts towards the device's memory while it lives.
pub struct Buffer {
    raw: wgpu::Buffer,
    in_use: Arc<AtomicU64>,
}

impl Buffer {
    pub fn counted(raw: wgpu::Buffer, in_use: &Arc<AtomicU64>) -> Self {
        in_use.fetch_add(raw.size(), Ordering::Relaxed);
        Self { raw, in_use: Arc::clone(in_use) }
    }
}

impl Deref for Buffer {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.raw
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.in_use.fetch_sub(self.raw.size(), Ordering::Relaxed);
    }
}

/// Idle staging buffers, unmapped.
#[derive(Default)]
pub struct Staging {
    pub up: Vec<wgpu::Buffer>,
    pub down: Vec<wgpu::Buffer>,
}

pub fn raw_buffer(device: &wgpu::Device, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false })
}
