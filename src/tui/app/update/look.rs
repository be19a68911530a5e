//! Changing how the field is shown.

use std::sync::Arc;

use crate::engine::field::Pattern;
use crate::format::Origin;
use crate::report::color::{Colormap, Look, RangeMode, Shade, Stretch};
use crate::tui::app::keys::Turn;
use crate::tui::app::{App, Cycle, Effect, Graphics, LayerInfo, NoGraphics, Page, Room, View};

impl App {
    pub(super) fn show_choices(&mut self, cycle: Cycle) {
        self.cycling = Some(cycle);
        self.effects.push(Effect::StartMoment);
    }

    /// Chooses a look for a field that has just been opened. What the user has set by keys stays.
    pub(super) fn open_look(&mut self, layer: &Arc<LayerInfo>) {
        let given = self.options.colors_for(layer.origin()).for_quantity(&layer.quantity);
        self.look_is_edited &= self.anchor.as_ref().is_some_and(|anchor| anchor.derived == layer.derived);
        let look = match (layer.origin(), given.colormap) {
            _ if layer.derived.is_some() => given.derived_look(&layer.levels),
            (Origin::Pattern(Pattern::Terrain, _), map) => {
                Look { map: map.unwrap_or(Colormap::Earth), shade: given.shade.unwrap_or(Shade::Hill), ..given.look() }
            }
            (_, None | Some(Colormap::Photo)) if layer.is_photo => {
                // Bytes were made to be looked at. Deeper values may be raw, as a field of stars is.
                let is_deep = layer.selection.variable().sample.bytes() > 1;
                Look { map: Colormap::Photo, ..if is_deep { given.robust_look(&layer.levels) } else { given.look() } }
            }
            _ if layer.is_per_beam => given.following_look(&layer.levels),
            // Heights below the sea are no other kind of value.
            (Origin::File { .. }, _) if !layer.is_elevation => given.centred_look(&layer.levels),
            _ => given.robust_look(&layer.levels),
        };
        let former_range = self.opening_range.take().map(RangeMode::Given);
        if let RangeMode::Given(range) = look.range {
            self.opening_range = Some(range);
        }
        if !self.look_is_edited {
            self.coloring.look = look;
        } else if Some(self.coloring.look.range) == former_range {
            self.coloring.look.range = look.range;
        }
        self.anchor = Some(layer.clone());
    }

    pub(super) fn recolor(&mut self) {
        let Some(anchor) = &self.anchor else { return };
        self.coloring.shading = self.coloring.look.shading(&anchor.geo, &anchor.levels);
        // Until the first frame of another field comes, the last one keeps its colours.
        if let Some((frame, _)) =
            self.shown.as_ref().filter(|(_, layer)| layer.is_same_field(anchor) && layer.derived == anchor.derived)
        {
            self.heatmap = self.coloring.heatmap(&frame.picture, &anchor.levels);
        }
        // The tiles are per the beam of iteration 0, and the picture behind them may not be.
        if let (Some(gallery), Some(heatmap), true) = (&self.gallery, &mut self.heatmap, anchor.is_per_beam)
            && let Some(Ok(narrowest)) = &gallery.shown()[0].tile
        {
            heatmap.scale = self.coloring.look.scale(&anchor.levels, &narrowest.preview.values);
        }
    }

    fn edit_look(&mut self, cycle: Cycle, look: Look) {
        self.coloring.look = look;
        self.look_is_edited = true;
        self.show_choices(cycle);
        self.recolor();
    }

    pub(super) fn turn_view(&mut self, turn: Turn) {
        self.coloring.view = turn.among(&View::ALL, self.coloring.view);
        self.show_choices(Cycle::View);
        self.recolor();
    }

    /// Shows before and after, if that is not the view yet.
    pub(super) fn move_divider(&mut self, turn: Turn) {
        const STEP: f64 = 1.0 / 16.0;
        if std::mem::replace(&mut self.coloring.view, View::Compare) == View::Compare {
            self.divider = (self.divider + if turn == Turn::Next { STEP } else { -STEP }).clamp(0.0, 1.0);
        }
        self.recolor();
    }

    pub(super) fn next_colors(&mut self) {
        let map = Turn::Next.among(&self.color_cycle(), self.coloring.look.map);
        self.edit_look(Cycle::Colors, Look { map, ..self.coloring.look });
    }

    /// Coming round to a locked range locks it to the slice that is shown.
    pub(super) fn next_range(&mut self) {
        self.anchor.clone_from(&self.layer);
        let range = Turn::Next.among(&self.range_cycle(), self.coloring.look.range);
        self.edit_look(Cycle::Range, Look { range, ..self.coloring.look });
    }

    pub(super) fn next_stretch(&mut self) {
        let look = self.coloring.look;
        let stretch = Turn::Next.among(&Stretch::ALL, look.wanted_stretch());
        let range = if look.range == RangeMode::Logarithmic { RangeMode::Following } else { look.range };
        self.edit_look(Cycle::Stretch, Look { stretch, range, ..look });
    }

    pub(super) fn next_shade(&mut self) {
        self.knows_shade = true;
        let shade = Turn::Next.among(&Shade::ALL, self.coloring.look.shade);
        self.edit_look(Cycle::Shade, Look { shade, ..self.coloring.look });
    }

    pub(super) fn toggle_pixels(&mut self) {
        match &self.graphics {
            Ok(_) => {
                self.wants_pixels = !self.wants_pixels;
                self.has_chosen_pixels = true;
                self.show_choices(Cycle::Graphics);
            }
            Err(NoGraphics { reason, .. }) => {
                self.notify(&reason.clone());
                self.effects.push(Effect::AskTerminal);
            }
        }
    }

    pub(super) fn on_graphics(&mut self, graphics: Result<Graphics, NoGraphics>) {
        if self.graphics == graphics {
            return;
        }
        // If the old reason for having no graphics is on screen, it is removed or replaced.
        let former = self.graphics.as_ref().err();
        let was_shown = self.message.take_if(|(_, text)| former.is_some_and(|none| *text == none.reason)).is_some();
        if let Some(none) = graphics.as_ref().err().filter(|none| none.is_mendable || was_shown) {
            self.notify(&none.reason);
        }
        self.graphics = graphics;
    }

    pub(super) fn on_slow_pictures(&mut self) {
        if self.wants_pixels && !self.has_chosen_pixels {
            self.wants_pixels = false;
            self.notify("real pixels are slow to reach this terminal, so these are half blocks; P goes back");
        }
    }

    pub(super) fn toggle_whole_screen(&mut self) {
        self.room = if self.room == Room::Picture { Room::Shared } else { Room::Picture };
    }

    /// If the overview's panels are hidden to make room for the picture, Tab shows them before it turns the page.
    pub(super) fn turn_page(&mut self, turn: Turn) {
        if self.room == Room::Picture {
            self.room = Room::Shared;
        } else if turn == Turn::Next && self.is_overview_hidden() {
            self.room = Room::Panels;
        } else {
            self.page = turn.among(&Page::ALL, self.page);
            self.room = Room::Shared;
        }
    }

    fn is_overview_hidden(&self) -> bool {
        self.page == Page::Overview && !self.layout.has_side_panels() && self.layout_for(Room::Panels).has_side_panels()
    }

    /// Shows the panels, so that strategies or devices can be compared by their times.
    pub(super) fn show_timings(&mut self) {
        if self.room == Room::Shared {
            self.room = Room::Panels;
        }
    }
}
