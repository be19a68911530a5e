//! The engine's options as flags.

use std::marker::PhantomData;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command, Error};

use crate::engine::request::{Declaration, Given, OPTIONS, Request, Spelling};

/// Says which of the engine's options a subcommand accepts.
pub trait Takes {
    fn takes(option: &str) -> bool;
}

/// A flag for each option that `C` takes.
pub struct RequestArgs<C> {
    pub request: Request,
    command: PhantomData<C>,
}

fn flag(option: &Declaration) -> Arg {
    let (name, choices) = (option.name, (option.choices)());
    // An indented line is a row of a table. The others are wrapped anew.
    let lines = option
        .help
        .iter()
        .map(|line| if line.starts_with("  ") { format!("\n{}", &line[1..]) } else { (*line).into() });
    let help = lines.collect::<String>().trim().to_owned();
    let flag = Arg::new(name).long(name).value_name(option.placeholder).help(help);
    let flag = match name {
        "iterations" => flag.short('n').help_heading(None),
        "inpaint" | "background" | "result" | "coarsen" => flag.help_heading("Before and after the smoothing"),
        "device" | "strategy" => flag.help_heading("Computing"),
        _ => flag.help_heading("Smoothing"),
    };
    if choices.is_empty() {
        let check = move |text: &str| Request::default().set(name, &Given::Text(text.into())).map(|()| text.to_owned());
        return flag.value_parser(check).allow_hyphen_values(true);
    }
    flag.value_parser(PossibleValuesParser::new(
        choices.into_iter().map(|(name, help)| PossibleValue::new(name).help(help)),
    ))
}

impl<C: Takes> clap::Args for RequestArgs<C> {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().filter(|option| C::takes(option.name)).map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<C: Takes> clap::FromArgMatches for RequestArgs<C> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut request = Request { spelling: Spelling::Flag, ..Request::default() };
        for name in OPTIONS.iter().map(|option| option.name).filter(|name| C::takes(name)) {
            if let Some(text) = matches.get_one::<String>(name) {
                request
                    .set(name, &Given::Text(text.clone()))
                    .map_err(|error| Error::raw(ErrorKind::InvalidValue, error))?;
            }
        }
        Ok(Self { request, command: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
