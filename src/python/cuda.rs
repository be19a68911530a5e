//! Shares a GPU's memory with CUDA, whose driver is loaded at run time. It is the only module with `unsafe`.
//!
//! Memory from CUDA's allocators cannot be imported, so it goes the other way: Vulkan exports two buffers, and CUDA
//! copies the caller's array into one and the result out of the other. The host waits for each API before it turns to
//! the other, so the two never work on a buffer together.

#![expect(unsafe_code, reason = "it calls CUDA and Vulkan, and reads DLPack's structs")]

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use ash::{khr, vk};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use wgpu::hal::api::Vulkan;

use crate::engine::contain::locked;
use crate::engine::device::gpu::convert::InOut;
use crate::engine::device::gpu::{self, Buffer, Context, Gpu};
use crate::engine::run::on_card::SharedBuffers;
use crate::engine::{Error, Result};

const OUT_OF_MEMORY: i32 = 2;
const STREAM_NON_BLOCKING: u32 = 1;
const HANDLE_IS_OPAQUE_FD: u32 = 1;
const MEMORY_IS_DEDICATED: u32 = 1;

/// A context, a stream or an imported memory. CUDA's handles may be used from any thread.
type Handle = usize;
type Address = u64;

/// `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`.
#[repr(C)]
struct Import {
    kind: u32,
    /// A union of two words, which starts with the descriptor.
    handle: [u64; 2],
    size: u64,
    flags: u32,
    reserved: [u32; 16],
}

/// `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`.
#[repr(C)]
#[derive(Default)]
struct Mapping {
    offset: u64,
    size: u64,
    flags: u32,
    reserved: [u32; 16],
}

macro_rules! driver {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[expect(non_snake_case, reason = "these are CUDA's names")]
        struct Driver {
            $($name: unsafe extern "C" fn($($parameter),*) -> i32,)*
            _library: libloading::Library,
        }

        // SAFETY: the library is NVIDIA's driver, which the caller's framework has loaded already. The signatures are
        // those of `cuda.h`, and the pointers live as long as the library beside them.
        static DRIVER: LazyLock<Option<Driver>> = LazyLock::new(|| unsafe {
            let library = libloading::Library::new("libcuda.so.1").ok()?;
            Some(Driver { $($name: *library.get(stringify!($name).as_bytes()).ok()?,)* _library: library })
        });
    };
}

driver! {
    cuInit(u32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceGetUuid_v2(*mut [u8; 16], i32);
    cuDevicePrimaryCtxRetain(*mut Handle, i32);
    cuCtxPushCurrent_v2(Handle);
    cuCtxPopCurrent_v2(*mut Handle);
    cuStreamCreate(*mut Handle, u32);
    cuStreamSynchronize(Handle);
    cuMemcpyDtoDAsync_v2(Address, Address, usize, Handle);
    cuImportExternalMemory(*mut Handle, *const Import);
    cuExternalMemoryGetMappedBuffer(*mut Address, Handle, *const Mapping);
    cuMemFree_v2(Address);
    cuDestroyExternalMemory(Handle);
}

fn check(status: i32) -> Result<()> {
    match status {
        0 => Ok(()),
        OUT_OF_MEMORY => Err(Error::out_of_device_memory("CUDA refused an allocation")),
        _ => Err(Error::unsupported(&format!("CUDA's driver gave error {status}"))),
    }
}

/// A GPU that CUDA and Vulkan both drive. It stays open until the process ends.
#[derive(Clone, Copy)]
pub struct Card {
    driver: &'static Driver,
    context: Handle,
    /// Ours. DLPack has the caller's library order it after the caller's own.
    pub stream: Handle,
    /// Its position among the devices.
    pub adapter: usize,
}

impl Card {
    /// `ordinal` is CUDA's number for it.
    pub fn open(ordinal: i32) -> Result<Self> {
        static OPEN: Mutex<BTreeMap<i32, Card>> = Mutex::new(BTreeMap::new());
        let mut open = locked(&OPEN);
        if let Some(card) = open.get(&ordinal) {
            return Ok(*card);
        }
        let driver = DRIVER.as_ref().ok_or_else(|| Error::unsupported("CUDA's driver was not found"))?;
        let (mut device, mut uuid, mut context, mut stream) = (0, [0; 16], 0, 0);
        // SAFETY: each call writes only to the variable that it is given.
        unsafe {
            check((driver.cuInit)(0))?;
            check((driver.cuDeviceGet)(&mut device, ordinal))?;
            check((driver.cuDeviceGetUuid_v2)(&mut uuid, device))?;
            check((driver.cuDevicePrimaryCtxRetain)(&mut context, device))?;
        }
        let adapter = (0..gpu::adapters().len()).find(|&index| uuid_of(gpu::adapter(index)) == Some(uuid));
        let adapter = adapter.ok_or_else(|| Error::unsupported("Vulkan does not show the array's GPU"))?;
        let card = Self { driver, context, stream, adapter };
        // SAFETY: likewise.
        card.in_context(|| check(unsafe { (driver.cuStreamCreate)(&mut stream, STREAM_NON_BLOCKING) }))?;
        Ok(*open.entry(ordinal).or_insert(Self { stream, ..card }))
    }

    /// Leaves the thread's own context as it was.
    fn in_context(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        // SAFETY: the context was retained, and is never released.
        check(unsafe { (self.driver.cuCtxPushCurrent_v2)(self.context) })?;
        let outcome = work();
        // SAFETY: it pops what was pushed above.
        outcome.and(check(unsafe { (self.driver.cuCtxPopCurrent_v2)(&mut 0) }))
    }

    /// Makes each copy, to a place from a place of the same length, and waits for them.
    fn copy(&self, mut copies: impl Iterator<Item = [Memory; 2]>) -> Result<()> {
        self.in_context(|| {
            // SAFETY: a `Memory` lies within an allocation that outlives this call, which waits even after an error.
            unsafe {
                let queued = copies.try_for_each(|[to, from]| {
                    check((self.driver.cuMemcpyDtoDAsync_v2)(to.start, from.start, to.len.min(from.len), self.stream))
                });
                queued.and(check((self.driver.cuStreamSynchronize)(self.stream)))
            }
        })
    }
}

fn uuid_of(adapter: &wgpu::Adapter) -> Option<[u8; 16]> {
    let mut ids = vk::PhysicalDeviceIDProperties::default();
    // SAFETY: it only reads properties, which Vulkan has had since 1.1, while the guard keeps the adapter alive.
    unsafe {
        let adapter = adapter.as_hal::<Vulkan>()?;
        let instance = adapter.shared_instance();
        if instance.instance_api_version() < vk::API_VERSION_1_1 {
            return None;
        }
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
        instance.raw_instance().get_physical_device_properties2(adapter.raw_physical_device(), &mut properties);
    }
    Some(ids.device_uuid)
}

/// Bytes on the card.
#[derive(Clone, Copy)]
struct Memory {
    start: Address,
    len: usize,
}

impl Memory {
    fn part(self, bytes: Range<usize>) -> Self {
        assert!(bytes.end <= self.len, "a copy stays within its array");
        Self { start: self.start + bytes.start as u64, len: bytes.len() }
    }
}

/// `DLTensor`, with which a `DLManagedTensor` starts.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In cells. It may be null for an array that lies row by row.
    strides: *const i64,
    byte_offset: u64,
}

/// The bytes of the array in a DLPack `capsule`, which must lie row by row.
fn memory_of(capsule: &Bound<PyCapsule>) -> PyResult<Memory> {
    // SAFETY: by DLPack's protocol a capsule of this name holds a live tensor, with `rank` lengths and strides.
    let (tensor, [shape, strides]) = unsafe {
        let tensor = capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref();
        let list = |items: *const i64| {
            if items.is_null() { &[] } else { std::slice::from_raw_parts(items, tensor.rank as usize) }
        };
        (tensor, [tensor.shape, tensor.strides].map(list))
    };
    let mut cells = 1;
    for (axis, &len) in shape.iter().enumerate().rev() {
        if len > 1 && strides.get(axis).is_some_and(|&stride| stride != cells) {
            return Err(PyValueError::new_err("an array on the GPU does not lie row by row"));
        }
        cells *= len;
    }
    Ok(Memory { start: tensor.data as u64 + tensor.byte_offset, len: cells as usize * usize::from(tensor.bits / 8) })
}

/// A buffer of Vulkan's, as CUDA has mapped it.
struct Shared {
    card: Card,
    import: Handle,
    memory: Memory,
    buffer: Arc<Buffer>,
}

impl Shared {
    fn new(card: Card, context: &mut Context, bytes: u64) -> Result<Self> {
        let (buffer, descriptor, size) = export(&context.device, bytes)?;
        let buffer = Arc::new(context.adopt(buffer));
        let mut shared = Self { card, import: 0, memory: Memory { start: 0, len: bytes as usize }, buffer };
        let handle = [descriptor as u64, 0];
        let import = Import { kind: HANDLE_IS_OPAQUE_FD, handle, size, flags: MEMORY_IS_DEDICATED, reserved: [0; 16] };
        let mapping = Mapping { size: bytes, ..Mapping::default() };
        // SAFETY: the descriptor is of `size` bytes of dedicated memory on this card. CUDA owns it after a successful
        // import, and otherwise nothing else does.
        card.in_context(|| unsafe {
            check((card.driver.cuImportExternalMemory)(&mut shared.import, &import))
                .inspect_err(|_| rustix::io::close(descriptor))?;
            check((card.driver.cuExternalMemoryGetMappedBuffer)(&mut shared.memory.start, shared.import, &mapping))
        })?;
        Ok(shared)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: every copy has been waited for, and nothing else has these handles. CUDA refuses one that is still 0.
        let _ = self.card.in_context(|| unsafe {
            (self.card.driver.cuMemFree_v2)(self.memory.start);
            check((self.card.driver.cuDestroyExternalMemory)(self.import))
        });
    }
}

/// A new storage buffer, with a descriptor of its memory and the size of that.
fn export(device: &wgpu::Device, bytes: u64) -> Result<(wgpu::Buffer, i32, u64)> {
    const FD: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    let refused = |error: vk::Result| match error {
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => Error::out_of_device_memory("no room for a copy of the array"),
        _ => Error::unsupported(&format!("Vulkan does not export memory ({error})")),
    };
    // SAFETY: the guard keeps the device alive, and it has the extension. The buffer is bound to memory of a type and
    // a size that it asked for. Both are freed here after an error, and otherwise by wgpu, whose description of the
    // buffer is true.
    unsafe {
        let hal = device.as_hal::<Vulkan>();
        let hal = hal.filter(|hal| hal.enabled_device_extensions().contains(&khr::external_memory_fd::NAME));
        let hal = hal.ok_or_else(|| refused(vk::Result::ERROR_EXTENSION_NOT_PRESENT))?;
        let (raw, instance) = (hal.raw_device(), hal.shared_instance().raw_instance());

        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(FD);
        let info = vk::BufferCreateInfo::default().size(bytes).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = raw.create_buffer(&info.push_next(&mut external), None).map_err(refused)?;
        let needs = raw.get_buffer_memory_requirements(buffer);
        let types = instance.get_physical_device_memory_properties(hal.raw_physical_device()).memory_types;
        let suits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1
                && types[index as usize].property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
        };
        let mut exported = vk::ExportMemoryAllocateInfo::default().handle_types(FD);
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(buffer);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        let info = info.push_next(&mut exported).push_next(&mut dedicated);
        let index = (0..types.len() as u32).find(suits).ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT);
        let memory = index.and_then(|index| raw.allocate_memory(&info.memory_type_index(index), None));
        let memory = memory.inspect_err(|_| raw.destroy_buffer(buffer, None)).map_err(refused)?;
        let request = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(FD);
        let descriptor = raw
            .bind_buffer_memory(buffer, memory, 0)
            .and_then(|()| khr::external_memory_fd::Device::new(instance, raw).get_memory_fd(&request));
        if descriptor.is_err() {
            raw.destroy_buffer(buffer, None);
            raw.free_memory(memory, None);
        }
        let descriptor = descriptor.map_err(refused)?;
        drop(hal);

        let buffer = wgpu::hal::vulkan::Buffer::from_raw_managed(buffer, memory, 0, needs.size);
        let usage = wgpu::BufferUsages::STORAGE;
        let description =
            wgpu::BufferDescriptor { label: Some("shared"), size: bytes, usage, mapped_at_creation: false };
        Ok((device.create_buffer_from_hal::<Vulkan>(buffer, &description), descriptor, needs.size))
    }
}

/// The caller's array and the room for its result, for as long as their capsules are borrowed.
pub struct Arrays<'a> {
    card: Card,
    arrays: InOut<Memory>,
    shared: Option<Arc<InOut<Shared>>>,
    capsules: std::marker::PhantomData<&'a ()>,
}

impl<'a> Arrays<'a> {
    pub fn new(card: Card, capsules: InOut<&'a Bound<PyCapsule>>) -> PyResult<Self> {
        let arrays = InOut { input: memory_of(capsules.input)?, output: memory_of(capsules.output)? };
        Ok(Self { card, arrays, shared: None, capsules: std::marker::PhantomData })
    }

    fn shared(&self) -> &InOut<Shared> {
        self.shared.as_ref().expect("the buffers were reserved")
    }
}

impl SharedBuffers for Arrays<'_> {
    fn reserve(&mut self, gpu: &mut Gpu, bytes: InOut<u64>) -> Result<InOut<Arc<Buffer>>> {
        let mut share = |bytes| Shared::new(self.card, &mut gpu.context, bytes);
        let make = || Ok(Arc::new(InOut { input: share(bytes.input)?, output: share(bytes.output)? }));
        let shared = self.shared.insert(Arc::clone(gpu.cell_buffers.get(&bytes, make)?));
        Ok(InOut { input: Arc::clone(&shared.input.buffer), output: Arc::clone(&shared.output.buffer) })
    }

    fn copy_in(&mut self, runs: &[Range<usize>]) -> Result<()> {
        let mut end = 0;
        self.card.copy(runs.iter().map(|run| {
            end += run.len();
            [self.shared().input.memory.part(end - run.len()..end), self.arrays.input.part(run.clone())]
        }))
    }

    fn copy_out(&mut self, bytes: Range<usize>, start: usize) -> Result<()> {
        let to = self.arrays.output.part(start..start + bytes.len());
        self.card.copy(std::iter::once([to, self.shared().output.memory.part(bytes)]))
    }
}
