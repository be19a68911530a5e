//! Finding the adapters, best first.

use std::sync::{LazyLock, OnceLock};

use super::visible::{Identity, uuid_on_bus, visible};
use crate::engine::device::Detail;
use crate::engine::{DeviceInfo, DeviceKind};

/// Loading the drivers takes long, so it is done once.
static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    let mut adapters = Vec::new();
    match AROUND_LOADING.get() {
        Some(around) => around(&mut || adapters = load()),
        None => adapters = load(),
    }
    adapters
});

/// A function that calls the one that it is given, once.
type Wrapper = fn(&mut dyn FnMut());

static AROUND_LOADING: OnceLock<Wrapper> = OnceLock::new();

/// Has `around` do the loading of the drivers, so that a program can hide what they print.
#[cfg(feature = "program")]
pub fn wrap_loading(around: Wrapper) {
    AROUND_LOADING.get_or_init(|| around);
}

fn load() -> Vec<wgpu::Adapter> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::PRIMARY,
        flags: wgpu::InstanceFlags::empty().with_env(),
        // Past its budget a driver may put buffers in the host's memory, where they are very slow.
        memory_budget_thresholds: wgpu::MemoryBudgetThresholds {
            for_resource_creation: Some(95),
            for_device_loss: None,
        },
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    adapters.retain(|adapter| adapter.features().contains(wgpu::Features::IMMEDIATES));
    let identities: Vec<_> = adapters.iter().map(|adapter| identity(adapter.get_info())).collect();
    let shown = visible(&identities, |name| std::env::var(name).ok(), uuid_on_bus);
    let mut adapters: Vec<_> = shown.into_iter().map(|position| adapters[position].clone()).collect();
    adapters.sort_by_key(|adapter| kind(&adapter.get_info()));
    adapters
}

pub fn adapter(index: usize) -> &'static wgpu::Adapter {
    &ADAPTERS[index]
}

pub fn adapters() -> Vec<DeviceInfo> {
    ADAPTERS.iter().enumerate().map(|(index, adapter)| describe(index, adapter)).collect()
}

fn kind(info: &wgpu::AdapterInfo) -> DeviceKind {
    match info.device_type {
        wgpu::DeviceType::Cpu => DeviceKind::Software,
        wgpu::DeviceType::IntegratedGpu => DeviceKind::Integrated,
        _ => DeviceKind::Discrete,
    }
}

fn describe(index: usize, adapter: &wgpu::Adapter) -> DeviceInfo {
    let (info, limits, features) = (adapter.get_info(), adapter.limits(), adapter.features());
    let subgroups =
        features.contains(wgpu::Features::SUBGROUP).then_some([info.subgroup_min_size, info.subgroup_max_size]);
    let details = vec![
        ("driver", Detail::Text(format!("{} {}", info.driver, info.driver_info).trim().into())),
        ("max_binding_bytes", Detail::Bytes(limits.max_storage_buffer_binding_size)),
        ("max_workgroup_invocations", Detail::Count(limits.max_compute_invocations_per_workgroup.into())),
        ("workgroup_memory_bytes", Detail::Bytes(limits.max_compute_workgroup_storage_size.into())),
        ("subgroup_sizes", Detail::Range(subgroups)),
        ("timestamps", Detail::Flag(features.contains(wgpu::Features::TIMESTAMP_QUERY))),
    ];
    DeviceInfo { kind: kind(&info), backend: info.backend.to_str(), name: info.name, adapter: Some(index), details }
}

fn identity(info: wgpu::AdapterInfo) -> Identity {
    Identity { vendor: info.vendor, bus: info.device_pci_bus_id.to_lowercase(), api: info.backend.to_str() }
}
