//! The `info` command.

use super::Outcome;

#[derive(clap::Args)]
pub struct InfoArgs {}

pub fn main(_args: InfoArgs) -> anyhow::Result<Outcome> {
    anyhow::bail!("this command is not built yet")
}
