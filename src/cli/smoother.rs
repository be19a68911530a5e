//! The `smoother` command.

use super::Outcome;

#[derive(clap::Args)]
pub struct SmootherArgs {}

pub fn main(_args: SmootherArgs) -> anyhow::Result<Outcome> {
    anyhow::bail!("this command is not built yet")
}
