//! The `tui` command.

use super::Outcome;

#[derive(clap::Args)]
pub struct TuiArgs {}

pub fn main(_args: TuiArgs) -> anyhow::Result<Outcome> {
    anyhow::bail!("this command is not built yet")
}
