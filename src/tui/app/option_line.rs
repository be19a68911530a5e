//! The line after `:`, which takes options as the command spells them: those in [`OPTIONS`] that are not [`KEYED`],
//! and those in [`READING`].

use anyhow::{Context, Result, bail};

use crate::engine::request::{Given, OPTIONS, Request};
use crate::format::Choice;

/// These change how a result is computed and not what it is, and have keys of their own.
const KEYED: [(&str, char); 2] = [("device", 'd'), ("strategy", 's')];

/// An option that says which cells are missing, and so belongs to the reading of the file.
struct ReadingOption {
    name: &'static str,
    placeholder: &'static str,
    help: &'static str,
    set: fn(&mut Choice, Option<&str>) -> Result<()>,
}

const READING: [ReadingOption; 5] = [
    ReadingOption {
        name: "nodata",
        placeholder: "V|none",
        help: "One more value that means missing",
        set: |choice, value| value.map(str::parse).transpose().map(|nodata| choice.nodata = nodata),
    },
    ReadingOption {
        name: "mask",
        placeholder: "FILE",
        help: "Cells are missing where this field is 0",
        set: |choice, value| {
            choice.mask = value.map(Into::into);
            Ok(())
        },
    },
    ReadingOption {
        name: "mask_field",
        placeholder: "NAME",
        help: "The mask's variable, key or HDU",
        set: |choice, value| {
            choice.mask_field = value.map(Into::into);
            Ok(())
        },
    },
    ReadingOption {
        name: "weights",
        placeholder: "FILE",
        help: "A field that gives each cell a weight",
        set: |choice, value| {
            choice.weights = value.map(Into::into);
            Ok(())
        },
    },
    ReadingOption {
        name: "weights_field",
        placeholder: "NAME",
        help: "The weights' variable, key or HDU",
        set: |choice, value| {
            choice.weights_field = value.map(Into::into);
            Ok(())
        },
    },
];

/// An option's name, and its value unless it is to be taken away.
pub struct Setting {
    pub name: &'static str,
    pub value: Option<String>,
}

/// An option or a value that could stand at the end of a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub word: String,
    /// What an option's value is called.
    pub placeholder: &'static str,
    pub help: String,
}

fn flag(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}

/// The dashes may be left out.
fn name_of(word: &str) -> Option<&'static str> {
    let wanted = if word == "-n" { "iterations".into() } else { word.trim_start_matches('-').replace('-', "_") };
    let mut names = OPTIONS.iter().map(|option| option.name).chain(READING.iter().map(|option| option.name));
    names.find(|name| *name == wanted)
}

pub fn parse(line: &str) -> Result<Vec<Setting>> {
    let mut words = shlex::split(line).context("a quotation mark is not closed")?.into_iter().peekable();
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        let (option, value) =
            word.split_once('=').map_or((&*word, None), |(option, value)| (option, Some(value.into())));
        let Some(name) = name_of(option) else { bail!("unknown option {option}; press : to see the list") };
        if let Some((_, key)) = KEYED.iter().find(|(keyed, _)| *keyed == name) {
            bail!("the key {key} changes the {name}");
        }
        let value = value.or_else(|| words.next_if(|next| !next.starts_with("--") && next != "-n"));
        settings.push(Setting { name, value });
    }
    Ok(settings)
}

impl Setting {
    pub fn is_for_reading(&self) -> bool {
        READING.iter().any(|option| option.name == self.name)
    }

    pub fn apply(&self, request: &mut Request, choice: &mut Choice) -> Result<()> {
        let outcome = match (READING.iter().find(|option| option.name == self.name), &self.value) {
            (Some(option), value) => (option.set)(choice, value.as_deref()),
            (None, Some(value)) => request.set(self.name, &Given::Text(value.clone())).map_err(Into::into),
            (None, None) => {
                request.unset(self.name);
                Ok(())
            }
        };
        outcome.context(flag(self.name))
    }
}

/// Every option that the line takes.
fn options() -> impl Iterator<Item = Offer> {
    let own = OPTIONS.iter().filter(|option| KEYED.iter().all(|(keyed, _)| *keyed != option.name)).map(|option| {
        let prose = option.help.iter().filter(|line| !is_table_row(line)).copied().collect::<String>();
        Offer { word: flag(option.name), placeholder: option.placeholder, help: prose.trim().to_owned() }
    });
    let offer =
        |&ReadingOption { name, placeholder, help, .. }| Offer { word: flag(name), placeholder, help: help.into() };
    own.chain(READING.iter().map(offer))
}

/// An option's help may list its values so: each with its meaning, on an indented line.
fn is_table_row(line: &str) -> bool {
    line.starts_with("  ")
}

fn values(name: &str) -> Vec<Offer> {
    let Some(option) = OPTIONS.iter().find(|option| option.name == name) else { return Vec::new() };
    let listed = option.help.iter().filter(|line| is_table_row(line)).filter_map(|line| line.trim().split_once(' '));
    let offer = |(word, help): (&str, &str)| Offer { word: word.into(), placeholder: "", help: help.trim().into() };
    (option.choices)().into_iter().chain(listed).map(offer).collect()
}

/// What can follow at the end of a line.
pub struct Completions {
    /// The option whose value is being typed.
    pub option: Option<Offer>,
    pub offers: Vec<Offer>,
    /// The length of the part of the line that an offer leaves as it is.
    kept: usize,
}

impl Completions {
    pub fn of(line: &str) -> Self {
        let (before, last) = line.rsplit_once(' ').unwrap_or(("", line));
        let awaiting = match last.split_once('=') {
            Some((option, _)) if option.starts_with("--") => name_of(option),
            _ if last.starts_with("--") => None,
            _ => before.split_whitespace().next_back().and_then(name_of),
        };
        let Some(name) = awaiting else {
            let typed = last.trim_start_matches('-');
            let offers = options().filter(|option| option.word[2..].starts_with(typed)).collect();
            return Self { option: None, offers, kept: line.len() - last.len() };
        };
        // A value may be one of several, as in `x=wrap,y=reflect`.
        let typed = last.rsplit('=').next().unwrap_or(last);
        let offers = values(name).into_iter().filter(|value| value.word.starts_with(typed)).collect();
        Self { option: options().find(|option| option.word == flag(name)), offers, kept: line.len() - typed.len() }
    }

    /// Ends `line` with offer number `index`.
    pub fn complete(&self, line: &mut String, index: usize) {
        if let Some(offer) = self.offers.get(index) {
            line.truncate(self.kept);
            *line += &format!("{}{}", offer.word, if self.option.is_none() { " " } else { "" });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn completed(line: &str) -> String {
        let mut line = line.to_owned();
        Completions::of(&line.clone()).complete(&mut line, 0);
        line
    }

    #[test]
    fn names_and_values_are_completed() {
        let lines = ["--pre", "--sigma 2 st", "--result rem", "--boundary x=wrap,y=ref", "--missing=f", "--sigma 2"];
        let expected = [
            "--preserve ",
            "--sigma 2 --stencil ",
            "--result removed",
            "--boundary x=wrap,y=reflect",
            "--missing=fill",
        ];
        assert_eq!(lines.map(completed)[..5], expected);
        assert_eq!(completed(lines[5]), lines[5]);
    }

    #[test]
    fn a_line_sets_and_takes_away_options() {
        let (mut request, mut choice) = (Request::default(), Choice::default());
        for setting in parse("--radius 3 preserve 20 --radius --sigma=x=2,y=0 -n 4 --nodata -99").unwrap() {
            setting.apply(&mut request, &mut choice).unwrap();
        }
        assert_eq!(request.arguments().join(" "), "--sigma x=2,y=0 --preserve 20 -n 4");
        assert_eq!(choice.nodata.and_then(|nodata| nodata.value()), Some(-99.0));
        assert!(["--colour red", "--device cpu", "--mask 'a"].iter().all(|line| parse(line).is_err()));
    }
}
