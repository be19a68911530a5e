//! Downcasts a `dyn Device` to the CPU or a GPU, so that an operator can run its kernel for that device.

use std::any::Any;

use super::Device;
use super::cpu::Cpu;
use super::gpu::Gpu;

pub enum Backend<'a> {
    Cpu(&'a mut Cpu),
    Gpu(&'a mut Gpu),
}

impl dyn Device {
    pub fn gpu(&self) -> Option<&Gpu> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn backend(&mut self) -> Backend<'_> {
        let device: &mut dyn Any = self;
        let backend = if device.is::<Gpu>() {
            device.downcast_mut().map(Backend::Gpu)
        } else {
            device.downcast_mut().map(Backend::Cpu)
        };
        backend.expect("a device is a GPU or the CPU")
    }
}
