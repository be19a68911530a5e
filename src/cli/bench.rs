//! The `bench` command.

use super::Outcome;

#[derive(clap::Args)]
pub struct BenchArgs {}

pub fn main(_args: BenchArgs) -> anyhow::Result<Outcome> {
    anyhow::bail!("this command is not built yet")
}
