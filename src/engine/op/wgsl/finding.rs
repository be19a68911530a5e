//! What an exam says of a user's kernel, in words.

use super::Exam;
use super::exam::Variation;
use super::fault::{Fault, Place, Symptoms};
use super::hazard::Cause;
use crate::engine::diagnostic::Excerpt;
use crate::engine::op::stencil::{Stencil, Weights};
use crate::engine::{Axes, Boundary};

/// What a check makes of a user's kernel, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Right,
    /// It is wrong at another size or radius.
    RightAtThisSize,
    Wrong,
}

impl Exam {
    pub fn mark(&self) -> Mark {
        match (&self.fault, &self.elsewhere) {
            (Some(_), _) => Mark::Wrong,
            (None, Some(_)) => Mark::RightAtThisSize,
            (None, None) => Mark::Right,
        }
    }

    /// In this job, or else in another.
    pub fn any_fault(&self) -> Option<&Fault> {
        self.fault.as_ref().or(self.elsewhere.as_ref().and_then(|(_, trouble)| trouble.as_ref().ok()))
    }

    /// The job in which the kernel went wrong, if that is not its own.
    pub fn variation(&self) -> Option<Variation> {
        self.found_at.or(self.elsewhere.as_ref().map(|&(variation, _)| variation))
    }

    /// What is wrong with the kernel, if anything, and a question that may lead to the cause.
    pub fn finding(&self) -> Option<String> {
        let own = match self.elsewhere {
            Some((Variation::Size(_), _)) => "right at this size, but not ",
            Some((Variation::Radius(_), _)) => "right at this radius, but not ",
            None => "",
        };
        let unsearched = || self.unsearched.map(|reason| format!("races were not ruled out, since {reason}"));
        self.trouble().map(|trouble| format!("{own}{trouble}")).or_else(unsearched)
    }

    /// The fault, in this job or in another.
    pub fn trouble(&self) -> Option<String> {
        let is_other_radius = matches!(self.variation(), Some(Variation::Radius(_)));
        let hint = is_other_radius.then_some("does it go by params.radius, or declare its MAX_RADIUS?");
        let trouble = match &self.elsewhere {
            Some((_, Err(error))) => error.to_string(),
            _ => self.any_fault()?.describe(hint),
        };
        Some(self.variation().map(|variation| format!("at {variation}: ")).unwrap_or_default() + &trouble)
    }

    /// For scripts, the most telling first.
    pub fn kinds(&self) -> Vec<&'static str> {
        let elsewhere = self.elsewhere.iter().map(|(variation, _)| match variation {
            Variation::Size(_) => "other-sizes",
            Variation::Radius(_) => "other-radii",
        });
        let unsearched = self.unsearched.map(|_| "unsearched");
        self.any_fault().into_iter().flat_map(Fault::kinds).chain(elsewhere).chain(unsearched).collect()
    }

    /// The lines of source that the finding names.
    pub fn excerpts(&self) -> Vec<Excerpt> {
        let fault = self.any_fault();
        let Some((Fault { kernel, .. }, hazard)) = fault.zip(fault.and_then(Fault::telling_hazard)) else {
            return Vec::new();
        };
        let mut lines = hazard.actors.map(|actor| actor.line).to_vec();
        lines.sort_unstable();
        lines.dedup();
        lines.into_iter().filter_map(|line| Excerpt::new(&kernel.source, kernel.line(line)?)).collect()
    }
}

impl Fault {
    fn kinds(&self) -> Vec<&'static str> {
        let shows = |symptom: fn(&Symptoms) -> bool| self.symptoms.as_ref().is_some_and(symptom);
        let cause = self.telling_hazard().map(|hazard| &hazard.cause);
        let kinds = [
            (matches!(cause, Some(Cause::Race { .. })), "race"),
            (matches!(cause, Some(Cause::DivergentBarrier)), "divergent-barrier"),
            (shows(|own| own.unwritten > 0), "unwritten"),
            (shows(|own| own.overruns), "overrun"),
            (shows(|own| own.is_unsteady), "unsteady"),
            (shows(|own| own.place == Some(Place::Edges)), "edges"),
            (shows(|own| own.place == Some(Place::Seams)), "seams"),
            (self.wrong_change.is_some(), "change"),
        ];
        let kinds = Vec::from_iter(kinds.into_iter().filter_map(|(applies, kind)| applies.then_some(kind)));
        if kinds.is_empty() { vec!["values"] } else { kinds }
    }

    /// The likeliest cause of all that is wrong, and a question that leads to it.
    pub fn headline(&self) -> (String, &'static str) {
        match (self.telling_hazard(), &self.symptoms, &self.wrong_change) {
            (Some(hazard), ..) => (hazard.to_string(), hazard.hint()),
            (None, Some(symptoms), _) => (symptoms.to_string(), self.hint_from(symptoms)),
            (None, None, change) => change.map(|change| (change.to_string(), change.hint())).unwrap_or_default(),
        }
    }

    /// With a `hint` of the caller's for wrong cells.
    fn describe(&self, hint: Option<&str>) -> String {
        let (headline, own_hint) = self.headline();
        match (self.telling_hazard(), &self.symptoms) {
            (Some(_), Some(symptoms)) => {
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                format!("{headline}; {own_hint}; one dispatch on noise leaves {symptoms}{hint}")
            }
            (None, Some(_)) => format!("one dispatch on noise leaves {headline}; {}", hint.unwrap_or(own_hint)),
            (_, None) => format!("{headline}; {own_hint}"),
        }
    }

    fn hint_from(&self, symptoms: &Symptoms) -> &'static str {
        let is_laplace = self.meant.downcast::<Stencil>().is_some_and(|own| own.weights == Weights::Laplace);
        match symptoms.place {
            _ if !self.kernel.seeks_parity => "it has PARITY = false, so it is not meant to pass",
            _ if symptoms.is_late => "it is right at iteration 0: does it go by params.iteration?",
            _ if symptoms.reads_result => "does it read result? That holds old values",
            _ if symptoms.only_copies => "it only copies",
            _ if symptoms.unwritten > 0 => "does every path write its cell of result?",
            _ if symptoms.overruns => "are the bounds checked? The last workgroups hang over the edge",
            Some(Place::Edges) if self.meant.boundary != Axes::both(Boundary::Fixed) => {
                "does it implement this boundary? The starters have only fixed"
            }
            Some(Place::Edges) => "are the bounds checked, and the cells within the radius kept?",
            _ if symptoms.is_unsteady => "is a barrier missing, or a cell written twice?",
            Some(Place::Seams) => "is the halo whole?",
            None if is_laplace => "does it implement Laplace, the mean of four neighbours?",
            None if !self.kernel.uses_weights() => "it does not use the weights: is it meant for the laplace stencil?",
            None if self.kernel.steps > 1 => "does one dispatch make all its STEPS?",
            None => "are the weights right, and is each index row * cols + col?",
        }
    }
}
