//! Which kinds of option were given, even if only at their default values.

use clap::{ArgMatches, Args, Command, Error, FromArgMatches, parser::ValueSource};

use crate::cli::{
    input::InputArgs,
    options::{SMOOTHING_HEADING, SmoothingArgs},
};

/// It adds no option of its own.
pub struct Given {
    pub field: bool,
    pub smoothing: bool,
}

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let is_given =
            |option: &clap::Arg| matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine);
        let [input, smoothing] =
            [InputArgs::augment_args, SmoothingArgs::augment_args].map(|add| add(Command::new("")));
        let mut smoothing =
            smoothing.get_arguments().filter(|option| option.get_help_heading() == Some(SMOOTHING_HEADING));
        Ok(Self { field: input.get_arguments().any(is_given), smoothing: smoothing.any(is_given) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Args for Given {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
