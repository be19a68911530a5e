//! The `smooth-tui` program.

fn main() -> std::process::ExitCode {
    smooth_tui::main()
}
