//! Finding the adapters, best first.

use std::sync::{
    LazyLock,
    atomic::{AtomicBool, Ordering},
};

use crate::engine::device::{DeviceInfo, DeviceKind};

const NVIDIA: u32 = 0x10de;

static SILENCED: AtomicBool = AtomicBool::new(false);

/// Discards what drivers write to standard error as they load, such as Mesa's complaint about
/// `XDG_RUNTIME_DIR`, unless the user has asked the Vulkan loader to speak.
pub fn silence_drivers() {
    SILENCED.store(std::env::var_os("VK_LOADER_DEBUG").is_none(), Ordering::Relaxed);
}

#[cfg(unix)]
fn without_stderr<T>(load: impl FnOnce() -> T) -> T {
    // Our own messages wait for the lock, and so are not lost.
    let stderr = std::io::stderr().lock();
    let (Ok(original), Ok(null)) = (rustix::io::dup(&stderr), std::fs::File::create("/dev/null")) else {
        return load();
    };
    let _ = rustix::stdio::dup2_stderr(null);
    let loaded = load();
    let _ = rustix::stdio::dup2_stderr(original);
    loaded
}

#[cfg(not(unix))]
fn without_stderr<T>(load: impl FnOnce() -> T) -> T {
    load()
}

/// Loading the drivers takes long, so it is done once.
static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> =
    LazyLock::new(|| if SILENCED.load(Ordering::Relaxed) { without_stderr(load) } else { load() });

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
    if let Ok(visible) = std::env::var("CUDA_VISIBLE_DEVICES") {
        adapters = keep_visible(adapters, &visible);
    }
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
        ("driver", format!("{} {}", info.driver, info.driver_info).trim().into()),
        ("max_binding_bytes", limits.max_storage_buffer_binding_size.into()),
        ("max_workgroup_invocations", limits.max_compute_invocations_per_workgroup.into()),
        ("workgroup_memory_bytes", limits.max_compute_workgroup_storage_size.into()),
        ("subgroup_sizes", serde_json::json!(subgroups)),
        ("timestamps", features.contains(wgpu::Features::TIMESTAMP_QUERY).into()),
    ];
    DeviceInfo { kind: kind(&info), backend: info.backend.to_str(), name: info.name, adapter: Some(index), details }
}

/// Schedulers name a job's GPUs in `CUDA_VISIBLE_DEVICES`, which Vulkan ignores.
fn keep_visible(adapters: Vec<wgpu::Adapter>, visible: &str) -> Vec<wgpu::Adapter> {
    let (nvidia, others): (Vec<_>, Vec<_>) =
        adapters.into_iter().partition(|adapter| adapter.get_info().vendor == NVIDIA);
    let buses: Vec<String> = nvidia.iter().map(|adapter| adapter.get_info().device_pci_bus_id.to_lowercase()).collect();
    visible_cards(&buses, visible, uuid_on_bus).into_iter().map(|index| nvidia[index].clone()).chain(others).collect()
}

/// Positions in `buses` of the cards that `visible` names, by index in PCI order or by UUID.
/// As in CUDA, the list ends at the first entry that names no card.
fn visible_cards(buses: &[String], visible: &str, uuid: impl Fn(&str) -> Option<String>) -> Vec<usize> {
    let mut cards: Vec<&String> = buses.iter().collect();
    cards.sort();
    cards.dedup();
    let named = |entry: &str| match entry.parse::<usize>() {
        Ok(index) => cards.get(index).copied(),
        Err(_) if entry.starts_with("GPU-") => {
            let matching = cards.iter().find(|bus| uuid(bus).is_some_and(|uuid| uuid.starts_with(entry)));
            // A container may hide the driver's list, but then shows only the job's own card.
            matching.or(cards.first().filter(|bus| cards.len() == 1 && uuid(bus).is_none())).copied()
        }
        Err(_) => None,
    };
    let chosen = visible.split(',').map_while(|entry| named(entry.trim()));
    chosen.flat_map(|bus| (0..buses.len()).filter(move |&index| buses[index] == *bus)).collect()
}

fn uuid_on_bus(bus: &str) -> Option<String> {
    let information = std::fs::read_to_string(format!("/proc/driver/nvidia/gpus/{bus}/information")).ok()?;
    let uuid = information.lines().find_map(|line| line.strip_prefix("GPU UUID:"))?.trim();
    (!uuid.contains('?')).then(|| uuid.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuda_visible_devices_picks_and_orders_cards() {
        let buses = ["0000:b1:00.0", "0000:17:00.0", "0000:65:00.0"].map(String::from);
        let visible = |list| visible_cards(&buses, list, |bus| Some(format!("GPU-{}", &bus[5..7])));
        assert_eq!(visible("0"), [1]);
        assert_eq!(visible("2, 1"), [0, 2]);
        assert_eq!(visible("GPU-65"), [2]);
        assert_eq!(visible("1,7,0"), [2]);
        assert!(visible("").is_empty() && visible("-1").is_empty());
    }
}
