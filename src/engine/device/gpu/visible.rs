//! The variables in which a scheduler names a job's GPUs. Vulkan ignores them, so we apply them.

use super::tuning::{AMD, INTEL, NVIDIA};

/// Each vendor's variables, in the order in which its runtime applies them.
pub const VISIBILITY_VARIABLES: [(u32, &str); 4] = [
    (NVIDIA, "CUDA_VISIBLE_DEVICES"),
    (AMD, "ROCR_VISIBLE_DEVICES"),
    (AMD, "HIP_VISIBLE_DEVICES"),
    (INTEL, "ZE_AFFINITY_MASK"),
];

/// An adapter, as far as it shows which card it drives.
#[derive(Clone, Debug)]
pub struct Identity {
    pub vendor: u32,
    /// Empty where the driver gives none.
    pub bus: String,
    /// The API, through each of which a card may appear once.
    pub api: &'static str,
}

/// The positions of the `adapters` that stay visible, each vendor's in the order that its variables give.
pub fn visible(
    adapters: &[Identity],
    variable: impl Fn(&str) -> Option<String>,
    uuid_on_bus: impl Fn(&str) -> Option<String>,
) -> Vec<usize> {
    let mut vendors: Vec<u32> = Vec::new();
    for adapter in adapters {
        if !vendors.contains(&adapter.vendor) {
            vendors.push(adapter.vendor);
        }
    }
    let mut shown = Vec::new();
    for vendor in vendors {
        let own = VISIBILITY_VARIABLES.iter().filter(|(owner, _)| *owner == vendor);
        let lists: Vec<String> = own.filter_map(|(_, name)| variable(name)).collect();
        let mut cards = cards_of(vendor, adapters);
        if !lists.is_empty() {
            cards.sort_by_key(|card| &adapters[card[0]].bus);
        }
        for list in lists {
            let uuids: Vec<_> = cards.iter().map(|card| uuid_on_bus(&adapters[card[0]].bus)).collect();
            cards = named(&list, &uuids).into_iter().map(|index| cards[index].clone()).collect();
        }
        shown.extend(cards.into_iter().flatten());
    }
    shown
}

/// A vendor's cards, each as the positions of its adapters.
fn cards_of(vendor: u32, adapters: &[Identity]) -> Vec<Vec<usize>> {
    // With no bus to go by, the n-th adapter of one API is taken to drive the same card as the n-th of another.
    let key = |position: usize| {
        let Identity { bus, api, .. } = &adapters[position];
        let is_sibling = |other: &&Identity| other.vendor == vendor && other.api == *api && other.bus.is_empty();
        (bus, bus.is_empty().then(|| adapters[..position].iter().filter(is_sibling).count()))
    };
    let mut cards: Vec<Vec<usize>> = Vec::new();
    for position in (0..adapters.len()).filter(|&position| adapters[position].vendor == vendor) {
        match cards.iter_mut().find(|card| key(card[0]) == key(position)) {
            Some(card) => card.push(position),
            None => cards.push(vec![position]),
        }
    }
    cards
}

/// The cards that `list` names, by index or by UUID. As in CUDA, it ends at the first entry that names none.
fn named(list: &str, uuids: &[Option<String>]) -> Vec<usize> {
    let card = |entry: &str| {
        if entry.starts_with("GPU-") || entry.starts_with("MIG-") {
            let matching = uuids.iter().position(|uuid| uuid.as_ref().is_some_and(|uuid| uuid.starts_with(entry)));
            // A container may hide the driver's list, but then shows only the job's own card.
            return matching.or((uuids == [None]).then_some(0));
        }
        // Intel's `1.0` is a tile of card 1.
        entry.split('.').next()?.parse().ok().filter(|&index| index < uuids.len())
    };
    let mut chosen = Vec::new();
    for index in list.split(',').map_while(|entry| card(entry.trim())) {
        if !chosen.contains(&index) {
            chosen.push(index);
        }
    }
    chosen
}

/// NVIDIA's driver lists its cards' UUIDs; the others do not.
pub fn uuid_on_bus(bus: &str) -> Option<String> {
    let information = std::fs::read_to_string(format!("/proc/driver/nvidia/gpus/{bus}/information")).ok()?;
    let uuid = information.lines().find_map(|line| line.strip_prefix("GPU UUID:"))?.trim();
    (!uuid.contains('?')).then(|| uuid.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(adapters: &[(u32, &str, &'static str)], variables: &[(&str, &str)]) -> Vec<usize> {
        let adapters: Vec<_> =
            adapters.iter().map(|&(vendor, bus, api)| Identity { vendor, bus: bus.to_owned(), api }).collect();
        let variable = |name: &str| variables.iter().find(|(set, _)| *set == name).map(|(_, list)| list.to_string());
        visible(&adapters, variable, |bus| Some(format!("GPU-{}", bus.get(5..7)?)))
    }

    #[test]
    fn cuda_visible_devices_picks_and_orders_cards() {
        let cards = ["0000:b1:00.0", "0000:17:00.0", "0000:65:00.0"].map(|bus| (NVIDIA, bus, "vulkan"));
        let visible = |list| shown(&cards, &[("CUDA_VISIBLE_DEVICES", list)]);
        assert_eq!(visible("0"), [1]);
        assert_eq!(visible("2, 1"), [0, 2]);
        assert_eq!(visible("GPU-65"), [2]);
        assert_eq!(visible("1,7,0"), [2]);
        assert!(visible("").is_empty() && visible("-1").is_empty());
        assert_eq!(shown(&cards, &[]), [0, 1, 2]);
    }

    #[test]
    fn cards_without_a_bus_id_stay_apart() {
        let adapters = ["vulkan", "vulkan", "dx12", "dx12"].map(|api| (NVIDIA, "", api));
        assert_eq!(shown(&adapters, &[("CUDA_VISIBLE_DEVICES", "0")]), [0, 2]);
        assert_eq!(shown(&adapters, &[("CUDA_VISIBLE_DEVICES", "1")]), [1, 3]);
    }

    #[test]
    fn each_vendors_variables_apply_to_its_own_cards() {
        let adapters = [(AMD, "1"), (AMD, "2"), (AMD, "3"), (INTEL, "4"), (INTEL, "5"), (NVIDIA, "6")];
        let variables =
            [("ROCR_VISIBLE_DEVICES", "1,2"), ("HIP_VISIBLE_DEVICES", "1"), ("ZE_AFFINITY_MASK", "1.0,1.1")];
        assert_eq!(shown(&adapters.map(|(vendor, bus)| (vendor, bus, "vulkan")), &variables), [2, 4, 5]);
    }
}
