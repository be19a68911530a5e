//! What the fused kernel needs to know of a GPU.

use crate::engine::DeviceKind;

pub const NVIDIA: u32 = 0x10de;
pub const AMD: u32 = 0x1002;
pub const INTEL: u32 = 0x8086;

/// The lanes in a team, on a device without subgroups.
const WORKGROUP_LANES: usize = 64;
/// What most GPUs choose, where a subgroup's size may vary.
const USUAL_LANES: usize = 32;
/// In a narrower subgroup, every column would be overlap with the next team.
const FEWEST_USEFUL_LANES: usize = 4;

/// How the lanes of a team borrow each other's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Exchange {
    /// By shuffles. Subgroups have one size, and a workgroup is one of them.
    OneSubgroup,
    /// By shuffles. The driver chooses the size, and a workgroup holds one team or several.
    Subgroups,
    WorkgroupMemory,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    pub exchange: Exchange,
    /// Lanes in a workgroup.
    pub lanes: usize,
    /// The fewest lanes that a team can have, and how many it probably has. Only the driver knows.
    pub fewest_lanes: usize,
    pub likely_lanes: usize,
    /// Whether a team is wide enough for each lane to own only four columns.
    pub wide_teams: bool,
    /// NVIDIA's and AMD's cards have about twice the registers of other GPUs.
    pub roomy: bool,
    /// Registers that a lane may use for its running sums.
    pub registers: usize,
    /// Teams that keep the whole device busy.
    pub teams: usize,
    /// Whether a store past the end of a buffer is sure to be dropped. WGSL does not promise that.
    pub drops_stray_stores: bool,
}

impl Tuning {
    /// `subgroup_sizes` are the least and the most, where there are subgroups.
    pub fn new(vendor: u32, kind: DeviceKind, subgroup_sizes: Option<[usize; 2]>) -> Self {
        let roomy = kind == DeviceKind::Discrete && vendor != INTEL;
        let shared = Self {
            exchange: Exchange::WorkgroupMemory,
            lanes: WORKGROUP_LANES,
            fewest_lanes: WORKGROUP_LANES,
            likely_lanes: WORKGROUP_LANES,
            wide_teams: true,
            roomy,
            // Measured on an H100, more than 96 leaves too few lanes running to hide the loads.
            registers: if roomy { 96 } else { 64 },
            teams: match kind {
                // wgpu does not tell a GPU's size. This is what an H100 runs at once.
                DeviceKind::Discrete => 132 * 12,
                DeviceKind::Integrated => 256,
                DeviceKind::Software | DeviceKind::Cpu => 4 * rayon::current_num_threads(),
            },
            drops_stray_stores: false,
        };
        let Some([fewest, most]) = subgroup_sizes.filter(|&[fewest, _]| fewest >= FEWEST_USEFUL_LANES) else {
            return shared;
        };
        Self {
            exchange: if fewest == most { Exchange::OneSubgroup } else { Exchange::Subgroups },
            // A multiple of every size, so that no subgroup is left part empty.
            lanes: most,
            fewest_lanes: fewest,
            likely_lanes: USUAL_LANES.clamp(fewest, most),
            wide_teams: fewest >= USUAL_LANES,
            ..shared
        }
    }

    /// The tuning for a vendor's usual GPU. `name` is the vendor's, in lower case.
    pub fn typical(name: &str) -> Option<Self> {
        Some(match name {
            "nvidia" => Self::new(NVIDIA, DeviceKind::Discrete, Some([32, 32])),
            "amd" => Self::new(AMD, DeviceKind::Discrete, Some([32, 64])),
            "intel" => Self::new(INTEL, DeviceKind::Integrated, Some([8, 32])),
            "apple" => Self::new(0, DeviceKind::Integrated, Some([4, 64])),
            _ => return None,
        })
    }

    /// Adapts this tuning to a device whose own tuning is `real`, so that tests can run another vendor's shader.
    pub fn on(self, real: Self) -> Self {
        let lanes = match (real.exchange, self.exchange) {
            (Exchange::WorkgroupMemory, _) | (Exchange::Subgroups, Exchange::OneSubgroup) => return real,
            (_, Exchange::OneSubgroup) => real.lanes,
            _ => self.lanes.max(real.lanes),
        };
        Self { lanes, fewest_lanes: self.fewest_lanes.min(real.fewest_lanes), likely_lanes: real.likely_lanes, ..self }
    }

    /// The next thing to try where this gives wrong results.
    pub fn step_down(self) -> Option<Self> {
        let Self { roomy, registers, teams, .. } = self;
        let without_subgroups = Self { roomy, registers, teams, ..Self::new(0, DeviceKind::Integrated, None) };
        (self.exchange != Exchange::WorkgroupMemory).then_some(without_subgroups)
    }
}
