//! Any terminal, any link, and every way of ending.

use std::process::Command;
use std::time::Duration;

use rustix::process::{Signal, WaitOptions, waitpid};
use tempfile::tempdir;

use super::SMALL;
use super::pty::{Link, Tui};
use crate::common;

/// Every frame differs from the last all over.
const BUSY: &str = "--pattern noise --size 200 --device cpu";

fn busy(dir: &std::path::Path) -> Tui {
    let mut tui = Tui::start(dir, BUSY);
    tui.press("a ").wait_until("the run", |tui| tui.iteration() > 1);
    tui
}

#[test]
#[should_panic(expected = "waited in vain")]
fn the_harness_can_fail() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), SMALL).ready();
    tui.deadline = Duration::from_millis(100);
    tui.wait_for("iteration 1 ");
}

#[test]
fn without_a_terminal_the_message_points_to_run() {
    assert!(common::refuse(&mut common::command(".".as_ref(), "")).contains("smooth-tui run"));
}

#[test]
fn errors_are_printed_on_the_restored_terminal() {
    let dir = tempdir().unwrap();
    for (args, cause) in [("absent.npy", "absent.npy"), ("--device abacus", "abacus"), ("--sigma 5km", "--sigma")] {
        let mut tui = Tui::start(dir.path(), args);
        assert_eq!(tui.wait_for_exit().exit_code(), 2);
        assert!(
            tui.is_restored() && tui.screen().starts_with("error: ") && tui.screen().contains(cause),
            "{}",
            tui.screen()
        );
    }
}

#[test]
fn the_screen_is_up_and_answers_while_the_file_is_still_opening() {
    let dir = tempdir().unwrap();
    common::succeed(Command::new("mkfifo").arg(dir.path().join("slow.npy")));
    let mut tui = Tui::start(dir.path(), "slow.npy --device cpu");
    tui.wait_for("reading slow.npy").wait_for("iteration 0").press("nn").wait_for("2 keys waiting");
    assert!(tui.quit().is_empty());
}

#[test]
fn signals_and_ctrl_c_restore_every_mode() {
    let dir = tempdir().unwrap();
    for signal in [Some(Signal::TERM), Some(Signal::HUP), Some(Signal::INT), None] {
        let mut tui = busy(dir.path());
        assert!(!tui.is_restored());
        match signal {
            Some(signal) => tui.signal(signal),
            None => _ = tui.press("g1\x03"),
        }
        assert_eq!(tui.wait_for_exit().success(), signal.is_none());
        assert!(tui.is_restored(), "{signal:?}");
    }
}

#[test]
fn a_vanished_or_stalled_terminal_does_not_keep_it_alive() {
    let dir = tempdir().unwrap();
    let mut tui = busy(dir.path());
    tui.vanish();
    assert!(!tui.wait_for_exit().success());

    let mut tui = busy(dir.path());
    tui.far().link = Link::Stalled;
    tui.resize(400, 200).press("w").wait_until("the file", |_| dir.path().read_dir().unwrap().next().is_some());
    tui.signal(Signal::TERM);
    assert!(!tui.wait_for_exit().success() && tui.has_first_line_modes());
}

#[test]
fn ctrl_z_suspends_and_resumes() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), SMALL).ready();
    tui.press("n").wait_for("iteration 1 ").press("\x1a").wait_until("the shell's screen", |tui| tui.is_restored());
    let (_, status) = waitpid(Some(tui.pid()), WaitOptions::UNTRACED).unwrap().unwrap();
    assert!(status.stopped());
    tui.signal(Signal::CONT);
    tui.wait_for("iteration 1 ").wait_for("time per iteration").press("n").wait_for("iteration 2 ").quit();
}

#[test]
fn over_a_slow_link_frames_are_dropped_and_keys_stay_live() {
    let dir = tempdir().unwrap();
    let mut tui = busy(dir.path());
    tui.far().link = Link::Slow;
    let (first, before) = (tui.iteration(), tui.far().bytes.len());
    tui.wait_until("a second's iterations", |tui| tui.iteration() > first + 32);
    tui.press("c").wait_for("magma");
    // A whole frame is about 35 kB.
    let received = tui.far().bytes.len() - before;
    assert!(received < 10_000 * (tui.iteration() - first) as usize);
    tui.quit();
}

#[test]
fn paused_and_idle_it_writes_nothing() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), &format!("{SMALL} --check"));
    tui.wait_for("parity ok")
        .wait_for("mean")
        .wait_until("a whole screen", |tui| tui.output().ends_with("\x1b[?2026l"));
    let written = tui.far().bytes.len();
    // Silence is the one thing that cannot be waited for.
    std::thread::sleep(Duration::from_millis(600));
    assert_eq!(tui.far().bytes.len(), written);
}

#[test]
fn options_and_environment_choose_what_is_sent() {
    let dir = tempdir().unwrap();
    let cases = [
        ("", ("COLORTERM", "truecolor"), "48;2;", "\x1b[?1003h"),
        ("", ("COLORTERM", ""), "48;5;", "8;2;"),
        ("", ("NO_COLOR", "1"), "▒", "8;5;"),
        ("--color 256", ("NO_COLOR", "1"), "48;5;", "8;2;"),
        ("--ascii", ("NO_COLOR", ""), "+-----", "─"),
        ("--no-mouse", ("NO_COLOR", ""), "\x1b[?1049h", "\x1b[?1000h"),
        ("", ("TERM", "xterm-kitty"), "a=T", "1337"),
        ("", ("TERM_PROGRAM", "iTerm.app"), "\x1b]1337;File=", "a=T"),
        ("--graphics blocks", ("TERM", "xterm-kitty"), "▀", "\x1b_G"),
        ("--graphics kitty", ("NO_COLOR", ""), "\x1b_G", "\x1b[c"),
        ("--graphics sixel", ("NO_COLOR", ""), "\x1bP", "\x1b_G"),
        ("--graphics iterm2", ("NO_COLOR", ""), "\x1b]1337;File=", "\x1b[c"),
    ];
    for (option, variable, sent, unsent) in cases {
        let mut tui = Tui::start_with(dir.path(), shlex::split(&format!("{SMALL} {option}")).unwrap(), &[variable]);
        tui.wait_until(sent, |tui| tui.output().contains(sent) && tui.output().contains("mean")).quit();
        assert!(!tui.output().contains(unsent), "{option} {variable:?}");
    }
}

#[test]
fn a_late_answer_brings_real_pixels_and_is_not_taken_for_keys() {
    const SIXELS: &str = "q\"1;1;";
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), SMALL).ready();
    tui.press("P").wait_for("has not said");
    assert!(tui.output().contains("\x1b[c") && !tui.output().contains(SIXELS));
    // Taken for keys, these letters would rewind, run and quit.
    tui.press("n\x1bP>|r q(1)\x1b\\\x1b[6;16;8t\x1b[?2;0;200;200S\x1b[?62;4c");
    tui.wait_until("a picture of 25 characters", |tui| tui.output().contains(&format!("{SIXELS}200;")));
    tui.wait_until("no half blocks", |tui| tui.pixels().is_empty()).wait_for("‖ iteration 1 ");
    tui.press("P").wait_until("half blocks", |tui| !tui.pixels().is_empty()).quit();
}

#[test]
fn what_drivers_print_never_reaches_the_screen() {
    if !common::has_gpu() {
        return;
    }
    let (dir, chatty) = (tempdir().unwrap(), ("VK_LOADER_DEBUG", "all"));
    let mut tui = Tui::start_with(dir.path(), vec!["--size=50", "--device=gpu"], &[chatty]).ready();
    assert!(!tui.press("n").wait_for("iteration 1 ").output().contains('\n'));
}

#[test]
fn a_driver_that_is_still_opening_adds_nothing_to_the_last_line() {
    let (dir, chatty) = (tempdir().unwrap(), [("VK_LOADER_DEBUG", "all"), ("XDG_RUNTIME_DIR", "")]);
    let mut tui = Tui::start_with(dir.path(), vec!["absent.tif"], &chatty);
    assert_eq!(tui.wait_for_exit().exit_code(), 2);
    assert!(tui.output().matches('\n').count() == 1 && tui.screen().contains("absent.tif"), "{}", tui.screen());

    let printed = Tui::start_with(dir.path(), vec!["--size=50"], &chatty).wait_for("iteration 0").quit();
    assert!(printed.iter().all(|line| line.starts_with("smooth-tui run ")), "{printed:?}");
}

#[test]
fn kitty_gets_every_column_of_a_wide_picture_and_keeps_no_image() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start_sized(
        dir.path(),
        "--pattern noise --size 400x4 --boundary wrap --device cpu --graphics kitty",
        400,
        8,
    );
    let placeholders = |line: &str| line.matches('\u{10eeee}').count();
    tui.wait_until("400 columns", |tui| tui.screen().lines().any(|line| placeholders(line) == 400));
    tui.resize(100, 8).press("n").wait_for("iteration 1 ").quit();
    let output = tui.output();
    let (_, last) = output.rsplit_once("a=T").unwrap();
    let id = output[..output.len() - last.len()].rsplit_once("i=").unwrap().1.split(',').next().unwrap();
    assert!(last.contains(&format!("a=d,d=I,i={id},")));
}
