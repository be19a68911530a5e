//! How an output stores its values.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Dtype {
    #[default]
    F32,
    F64,
    /// The input's type, rounded, with its scale and offset
    Same,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Compression {
    None,
    Deflate,
}

#[derive(Clone, Copy, Debug)]
pub struct StorageOptions {
    pub dtype: Dtype,
    /// Where none is asked for, only a file that replaces a compressed input is compressed.
    pub compression: Option<Compression>,
    /// A Cloud Optimized GeoTIFF.
    pub is_cog: bool,
    /// The bytes that a writer may hold while it packs.
    pub room: u64,
}

impl Default for StorageOptions {
    fn default() -> Self {
        Self { dtype: Dtype::F32, compression: None, is_cog: false, room: 256 << 20 }
    }
}

impl StorageOptions {
    pub fn deflates(self) -> bool {
        self.compression == Some(Compression::Deflate)
    }
}
