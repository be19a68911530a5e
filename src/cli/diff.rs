//! The `diff` command.

use super::Outcome;

#[derive(clap::Args)]
pub struct DiffArgs {}

pub fn main(_args: DiffArgs) -> anyhow::Result<Outcome> {
    anyhow::bail!("this command is not built yet")
}
