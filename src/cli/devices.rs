//! The `devices` command.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Outcome, output};
use crate::engine::device::gpu::VISIBILITY_VARIABLES;
use crate::engine::device::{self, Detail, DeviceChoice, DeviceInfo, Fallback};
use crate::engine::limits::format_bytes;

/// List every device, its limits, and which one `auto` takes
#[derive(clap::Args)]
pub struct DevicesArgs {
    /// Print one JSON object in place of the list
    #[arg(long)]
    json: bool,
}

pub fn main(args: DevicesArgs) -> Result<Outcome> {
    let devices = device::devices();
    let [tui, run] = [Fallback::Software, Fallback::Cpu].map(|fallback| DeviceChoice::Auto.resolve(fallback));
    let [tui, run] = [tui?, run?].map(|chosen| devices.iter().position(|device| *device == chosen));
    let advice = devices.iter().all(|device| !device.kind.is_hardware_gpu()).then(|| why_no_gpu(&Machine::probe()));
    if args.json {
        let listed: Vec<Value> = devices.iter().enumerate().map(|(index, device)| describe(index, device)).collect();
        output::print_json(&json!({"devices": listed, "auto": {"tui": tui, "run": run}, "advice": advice}))?;
        return Ok(Outcome::Done);
    }
    for (index, device) in devices.iter().enumerate() {
        let taken = match (tui == Some(index), run == Some(index)) {
            (true, true) => "  <- auto",
            (true, false) => "  <- auto, in the TUI",
            (false, true) => "  <- auto, in run",
            (false, false) => "",
        };
        output::print(format_args!("{index}  {device}, {}{taken}", device.kind.name()))?;
        for (name, value) in &device.details {
            let value = match value {
                Detail::Text(text) => text.clone(),
                Detail::Count(count) => count.to_string(),
                Detail::Bytes(bytes) => format_bytes(*bytes),
                Detail::Range(Some([least, most])) if least == most => least.to_string(),
                Detail::Range(Some([least, most])) => format!("{least} to {most}"),
                Detail::Flag(true) => "yes".to_owned(),
                Detail::Flag(false) | Detail::Range(None) => "none".to_owned(),
            };
            output::print(format_args!("     {:<27}{value}", name.trim_end_matches("_bytes").replace('_', " ")))?;
        }
    }
    advice.map_or(Ok(()), |advice| output::print(format_args!("\n{advice}")))?;
    Ok(Outcome::Done)
}

fn describe(index: usize, device: &DeviceInfo) -> Value {
    let mut object = json!({"index": index, "name": device.name, "backend": device.backend, "kind": device.kind});
    for (name, value) in &device.details {
        object[*name] = json!(value);
    }
    object
}

/// What can be seen of GPUs without a working driver.
#[derive(Default)]
struct Machine {
    /// An environment variable that may hide them, with its value.
    hidden_by: Option<String>,
    /// The PCI vendors of the display and compute cards.
    vendors: Vec<String>,
}

impl Machine {
    fn probe() -> Self {
        let set = |name: &str| std::env::var(name).ok().map(|value| format!("{name}={value}"));
        let cards = std::fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten();
        let vendors = cards.filter_map(|card| {
            let read = |name: &str| std::fs::read_to_string(card.path().join(name)).ok();
            read("class").filter(|class| class.starts_with("0x03") || class.starts_with("0x12"))?;
            Some(read("vendor")?.trim().to_owned())
        });
        let schedulers = VISIBILITY_VARIABLES.map(|(_, name)| name);
        Self {
            hidden_by: schedulers.into_iter().chain(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"]).find_map(set),
            vendors: vendors.collect(),
        }
    }
}

fn why_no_gpu(machine: &Machine) -> String {
    let has = |vendor: &str| machine.vendors.iter().any(|found| found == vendor);
    let cause = if !cfg!(target_os = "linux") {
        "No Metal, DirectX 12 or Vulkan adapter answered. Update the graphics driver."
    } else if has("0x10de") {
        "There is an NVIDIA card, but no Vulkan driver answered for it. Install the Vulkan loader (libvulkan1)\n\
         and the driver's graphics part (libnvidia-gl or nvidia-vulkan-icd); in a container, set\n\
         NVIDIA_DRIVER_CAPABILITIES=all. Some compute cards have no Vulkan driver at all."
    } else if has("0x1002") || has("0x8086") {
        "There is an AMD or Intel GPU, but no Vulkan driver answered for it. Install libvulkan1 and\n\
         mesa-vulkan-drivers, and check that you may open /dev/dri/renderD128 (the render group)."
    } else {
        "No NVIDIA, AMD or Intel GPU is on this machine's PCI bus; on a cluster, ask for a GPU node.\n\
         The packages libvulkan1 and mesa-vulkan-drivers give a software adapter that runs the GPU's kernels."
    };
    let hidden = machine
        .hidden_by
        .as_ref()
        .map(|setting| format!("\n{} is set, which may hide a GPU.", crate::engine::text::printable(setting)));
    format!("No hardware GPU was found; everything still works on the CPU.\n{cause}{}", hidden.unwrap_or_default())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_advice_fits_what_is_on_the_bus() {
        let advice = |vendor: &str| why_no_gpu(&Machine { vendors: vec![vendor.to_owned()], ..Machine::default() });
        assert!(advice("0x10de").contains("libnvidia-gl"));
        assert!(advice("0x1002").contains("render group"));
        assert!(advice("0x1234").contains("GPU node"));
    }
}
