//! Asking tmux about the terminal around it, and passing pictures through.

use std::process::{Command, Stdio};

use super::event::Tmux;

const FORMAT: &str = "#{allow-passthrough}|#{pane_left}|#{pane_top}|#{status}|#{status-position}|\
                      #{client_termfeatures}|#{client_termtype} #{client_termname}";

/// This may block for as long as the tmux server is busy.
pub fn ask() -> Tmux {
    let mut command = Command::new("tmux");
    command.args(["display-message", "-p"]).stdin(Stdio::null());
    if let Some(pane) = std::env::var_os("TMUX_PANE") {
        command.arg("-t").arg(pane);
    }
    let output = command.arg(FORMAT).output().ok();
    output.and_then(|output| parse(&String::from_utf8_lossy(&output.stdout))).unwrap_or_default()
}

fn parse(line: &str) -> Option<Tmux> {
    let [passthrough, left, top, status, position, features, terminal] = line.splitn(7, '|').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let status_lines: u16 = status.parse().unwrap_or(u16::from(status != "off"));
    Some(Tmux {
        terminal: terminal.trim().to_owned(),
        has_sixel: features.split(',').any(|feature| feature == "sixel"),
        has_true_color: features.split(',').any(|feature| feature == "RGB"),
        // Before version 3.3 there is no such option, and everything passes.
        allows_passthrough: Some(!matches!(passthrough, "0" | "off")),
        corner: (left.parse().ok()?, top.parse::<u16>().ok()? + if position == "top" { status_lines } else { 0 }),
    })
}

pub fn passthrough(sequence: &str) -> String {
    format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_line_on_top_moves_the_pane_down() {
        let tmux = parse("0|41|3|on|top|RGB,sixel,title|foot(1.16) foot\n").unwrap();
        let terminal = "foot(1.16) foot".to_owned();
        assert_eq!(
            tmux,
            Tmux { terminal, has_sixel: true, has_true_color: true, allows_passthrough: Some(false), corner: (41, 4) }
        );
        assert_eq!(parse(""), None);
    }
}
