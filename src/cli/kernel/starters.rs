//! The kernels to start from. Each planted fault is one replacement in a sound one.

use clap::ValueEnum;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Starter {
    /// Only copies, and says what to do next
    #[default]
    Blank,
    /// One invocation a cell, which fetches all its neighbours
    Naive,
    /// Two separable passes through workgroup memory
    Tiled,
    /// Two iterations a dispatch in registers, with CELLS and STEPS; faster than tiled
    Fused,
    /// Planted fault: tiled, with a missing barrier
    NoBarrier,
    /// Planted fault: tiled, with a halo one short
    ShortHalo,
    /// Planted fault: naive, with rows and columns swapped
    Swapped,
    /// Planted fault: naive, with no bounds check
    NoBounds,
    /// The mean of four neighbours, for --stencil laplace; says how to find the largest change
    Laplace,
    /// laplace, with the largest change by one atomic a cell
    Atomic,
    /// laplace, with the largest change found within each workgroup first
    Reduce,
    /// Planted fault: atomic, with an update that can be lost
    LostUpdate,
    /// An edge-preserving diffusion, to be run with parity off
    PeronaMalik,
}

macro_rules! starter {
    ($name:literal) => {
        include_str!(concat!("../../../shaders/starters/", $name, ".wgsl")).replace("\r\n", "\n")
    };
}

impl Starter {
    /// What it must be run with, after a space.
    pub fn options(self) -> &'static str {
        match self {
            Self::Laplace | Self::Atomic | Self::Reduce | Self::LostUpdate => " --stencil laplace",
            _ => "",
        }
    }

    pub fn source(self) -> String {
        let planted = |sound: String, right: &str, wrong: &str| {
            debug_assert_eq!(sound.matches(right).count(), 1);
            let task = "// One fault has been planted in this kernel. See what parity says of it, and then mend it.";
            format!("{task}\n//\n{}", sound.replace(right, wrong))
        };
        let barrier = "    // Each invocation reads what others wrote. All must get here, so none may return before.\n    \
                       workgroupBarrier();\n\n";
        let bounds = "    // The last workgroups hang over the edge.\n    \
                      if row >= params.rows || col >= params.cols {\n        return;\n    }\n";
        match self {
            Self::Blank => starter!("blank"),
            Self::Naive => starter!("naive"),
            Self::Tiled => starter!("tiled"),
            Self::Fused => starter!("fused"),
            Self::NoBarrier => planted(starter!("tiled"), barrier, ""),
            Self::ShortHalo => planted(starter!("tiled"), "y < TILE + 2u * r;", "y < TILE + 2u * r - 1u;"),
            Self::Swapped => planted(
                starter!("naive"),
                "(row + j - r) * params.cols + (col + i - r)",
                "(col + i - r) * params.cols + (row + j - r)",
            ),
            Self::NoBounds => planted(starter!("naive"), bounds, ""),
            Self::Laplace => starter!("laplace"),
            Self::Atomic => starter!("atomic"),
            Self::Reduce => starter!("reduce"),
            Self::LostUpdate => planted(
                starter!("atomic"),
                "atomicMax(&change, bits);",
                "if bits > atomicLoad(&change) {\n            atomicStore(&change, bits);\n        }",
            ),
            Self::PeronaMalik => starter!("perona-malik"),
        }
    }
}
