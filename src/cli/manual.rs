//! `completions` and `man`, both made from the definition of the arguments.

use anyhow::Result;
use clap_mangen::Man;

use super::output::{self, Outcome};

pub fn completions(mut command: clap::Command, shell: clap_complete::Shell) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "smooth-tui", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Outcome::Done)
}

/// One page for everything, so that there is one file to install.
pub fn man(command: clap::Command) -> Result<Outcome> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let main = Man::new(command.clone());
    for section in
        [Man::render_title, Man::render_name_section, Man::render_synopsis_section, Man::render_options_section]
    {
        section(&main, &mut page)?;
    }
    let mut page = String::from_utf8(page)? + &examples(&command);
    for subcommand in command.get_subcommands() {
        let (mut own, man) = (Vec::new(), Man::new(subcommand.clone()));
        for section in [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section] {
            section(&man, &mut own)?;
        }
        let sections = String::from_utf8(own)? + &examples(subcommand);
        page += &format!(
            ".SH \"SMOOTH-TUI {}\"\n{}",
            subcommand.get_name().to_uppercase(),
            sections.replace(".SH ", ".SS ")
        );
    }
    output::print(page.trim_end())?;
    Ok(Outcome::Done)
}

fn examples(command: &clap::Command) -> String {
    let text = command.get_after_help().map(ToString::to_string);
    let verbatim = |text: String| text.trim_start_matches("Examples:\n").replace('\\', "\\e").replace('-', "\\-");
    text.map(|text| format!(".SH EXAMPLES\n.nf\n{}\n.fi\n", verbatim(text))).unwrap_or_default()
}
