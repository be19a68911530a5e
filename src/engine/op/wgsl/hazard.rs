//! Faults whose effect depends on the order in which invocations run: races, and barriers that only some reach.

use std::fmt;

/// One invocation at one line of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Actor {
    /// Its `local_invocation_id`.
    pub invocation: [u32; 3],
    pub workgroup: [u32; 2],
    pub line: usize,
}

/// What two invocations do to a cell, in the order in which they are named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    WriteRead,
    ReadWrite,
    /// With different values.
    WriteWrite,
    /// Each reads the cell and then overwrites it.
    LostUpdate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Race {
        /// As the kernel would spell it, such as `tile[3][0]`.
        cell: String,
        is_in_storage: bool,
        conflict: Conflict,
    },
    /// The first actor is at a barrier, and the second has gone another way.
    DivergentBarrier,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub cause: Cause,
    pub actors: [Actor; 2],
    /// How many of an invocation's coordinates are shown.
    pub axes: usize,
}

impl Hazard {
    /// Whether it is two stores to one cell of a buffer, as a missing bounds check makes.
    pub fn is_double_store(&self) -> bool {
        matches!(self.cause, Cause::Race { is_in_storage: true, conflict: Conflict::WriteWrite, .. })
    }

    /// The way to mend it.
    #[cfg(feature = "program")]
    pub fn hint(&self) -> &'static str {
        let Cause::Race { is_in_storage, conflict, .. } = self.cause else {
            return "every invocation of a workgroup must reach each barrier";
        };
        match conflict {
            Conflict::LostUpdate => "one update can undo the other: make the read and the write one atomic operation",
            Conflict::WriteWrite if is_in_storage => "either may come last: does each cell have one owner?",
            Conflict::WriteWrite => "should only one write it, or is a workgroupBarrier() missing?",
            _ if self.spans_workgroups() => "no barrier can order two workgroups within a dispatch",
            _ if is_in_storage => "there is no storageBarrier() between them",
            _ => "there is no workgroupBarrier() between them",
        }
    }

    fn spans_workgroups(&self) -> bool {
        self.actors[0].workgroup != self.actors[1].workgroup
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pair = |[x, y]: [u32; 2]| format!("({x}, {y})");
        let id = |actor: Actor| format!("({})", actor.invocation.map(|at| at.to_string())[..self.axes].join(", "));
        let [first, second] = self.actors.map(|actor| match self.spans_workgroups() {
            true => format!("invocation {} of workgroup {}", id(actor), pair(actor.workgroup)),
            false => format!("invocation {}", id(actor)),
        });
        let [line, other_line] = self.actors.map(|actor| actor.line);
        let Cause::Race { cell, conflict, .. } = &self.cause else {
            return write!(
                f,
                "a divergent barrier: in workgroup {}, {first} waits at line {line}, and {second} went another way \
                 at line {other_line}",
                pair(self.actors[0].workgroup)
            );
        };
        let [does, other_does] = match conflict {
            Conflict::WriteRead => ["writes it", "reads it"],
            Conflict::ReadWrite | Conflict::LostUpdate => ["reads it", "overwrites it"],
            Conflict::WriteWrite => ["writes it", "writes another value"],
        };
        write!(f, "a race on `{cell}`: {first} {does} at line {line}, and {second} {other_does} at line {other_line}")
    }
}
