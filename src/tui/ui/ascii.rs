//! The nearest ASCII for every character on the screen.

use ratatui::buffer::Buffer;

pub fn convert(buffer: &mut Buffer) {
    for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
        cell.set_char(match cell.symbol().chars().next().unwrap_or(' ') {
            '─' | '–' | '−' | '━' => '-',
            '±' => '+',
            '│' | '‖' => '|',
            '╭' | '╮' | '╰' | '╯' => '+',
            '▁' | '▂' => '_',
            '▃' | '▄' | '▀' => '=',
            '▅' | '▆' | '▇' | '█' | '▌' | '■' => '#',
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
            _ => '?',
        });
    }
}
