//! The nearest ASCII for every character on the screen.

use ratatui::buffer::Buffer;

/// The bits of the upper half of a Braille character.
const UPPER_DOTS: u32 = 0b0001_1011;

pub fn convert(buffer: &mut Buffer) {
    for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
        cell.set_char(match cell.symbol().chars().next().unwrap_or(' ') {
            '─' | '–' | '−' | '━' => '-',
            '±' => '+',
            '│' | '‖' => '|',
            '╭' | '╮' | '╰' | '╯' | '├' | '┤' | '┬' | '┼' | '◆' => '+',
            '▁' | '▂' => '_',
            '▃' | '▄' | '▀' => '=',
            '▅' | '▆' | '▇' | '█' | '▌' | '■' => '#',
            '░' => ':',
            '▒' => '%',
            '▓' => '@',
            '·' | '…' => '.',
            '•' | '●' => '*',
            '▶' | '→' | '›' => '>',
            '←' => '<',
            '↑' => '^',
            '↓' => 'v',
            '×' => 'x',
            '÷' => '/',
            'σ' => 's',
            'µ' => 'u',
            '°' => 'd',
            '≈' => '~',
            '′' => '\'',
            '″' => '"',
            dots @ '⠁'..='⣿' => match (dots as u32 & UPPER_DOTS, dots as u32 & !UPPER_DOTS & 0xff) {
                (0, _) => '.',
                (_, 0) => '\'',
                _ => ':',
            },
            _ => '?',
        });
    }
}
