//! A copy of a kernel whose loops must end.
//!
//! A GPU cannot be interrupted. So a kernel's first launch (on a software adapter, every launch) is of this copy,
//! which counts the turns of its loops, leaves them after too many, and notes the line of the one that turned most.

use super::bindings::FLAG;

/// The flag has the line in these bits, under the logarithm of that loop's turns.
const LINE_BITS: u32 = 24;

/// `None` where `source` has no loop. An invocation may make `most_turns`, in all its loops together.
pub fn guard_loops(source: &str, most_turns: u32) -> Option<String> {
    let code = without_comments(source);
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut guarded, mut line, mut open_loop, mut loops) = (String::new(), 1, None, 0);
    for piece in code.split_inclusive(|c| !is_in_word(c)) {
        if matches!(piece.trim_end_matches(|c| !is_in_word(c)), "for" | "while" | "loop") {
            loops += 1;
            open_loop = Some(line);
            guarded += &format!("var smooth_tui_{loops} = 0u; ");
        }
        guarded += piece;
        if let Some(line) = open_loop.take_if(|_| piece.ends_with('{')) {
            guarded += &format!("smooth_tui_{loops}++; if smooth_tui_stuck(smooth_tui_{loops}, {line}u) {{ break; }}");
        }
        line += usize::from(piece.ends_with('\n'));
    }
    // Once one invocation is stuck the others give up too, or a large field would take minutes.
    let support = format!(
        "
@group(0) @binding({FLAG}) var<storage, read_write> smooth_tui_flag: atomic<u32>;
var<private> smooth_tui_turns: u32;
fn smooth_tui_stuck(own_turns: u32, line: u32) -> bool {{
    smooth_tui_turns++;
    if smooth_tui_turns % 64u == 0u && atomicLoad(&smooth_tui_flag) != 0u {{
        smooth_tui_turns = {most_turns}u;
    }}
    if smooth_tui_turns < {most_turns}u {{
        return false;
    }}
    atomicMax(&smooth_tui_flag, (firstLeadingBit(own_turns) << {LINE_BITS}u) | line);
    return true;
}}"
    );
    (loops > 0).then(|| guarded + &support)
}

/// The line of the loop that set `flag`.
pub fn stuck_line(flag: u32) -> Option<usize> {
    (flag != 0).then_some((flag % (1 << LINE_BITS)) as usize)
}

/// Each comment becomes a space, and keeps its line breaks. Block comments nest.
fn without_comments(source: &str) -> String {
    let (mut code, mut rest, mut depth) = (String::new(), source, 0);
    while let Some(next) = rest.chars().next() {
        let mut taken = next.len_utf8();
        if depth == 0 && rest.starts_with("//") {
            taken = rest.find('\n').unwrap_or(rest.len());
        } else if rest.starts_with("/*") || (depth > 0 && rest.starts_with("*/")) {
            depth += if next == '/' { 1 } else { -1 };
            taken = 2;
            code.push(' ');
        } else if depth == 0 || next == '\n' {
            code.push(next);
        }
        rest = &rest[taken..];
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_loops_are_guarded() {
        let innocent = "// for each {\n/* a /* loop { */ while { */ fn before() { let loops = 1; }\n";
        assert_eq!(guard_loops(innocent, 9), None);
        let guarded = guard_loops(&format!("{innocent}fn f() {{ loop{{ for(;;) // {{\n {{}} }} }}"), 9).unwrap();
        assert!(guarded.contains("loop{smooth_tui_1++; if smooth_tui_stuck(smooth_tui_1, 3u)"), "{guarded}");
        assert!(guarded.contains("\n {smooth_tui_2++; if smooth_tui_stuck(smooth_tui_2, 3u)"), "{guarded}");
    }
}
