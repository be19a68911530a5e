//! A team of MPI ranks.

use mpi::environment::Universe;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};

use super::Team;
use crate::engine::{Error, ErrorKind, Field, Result};

/// MPI counts the cells of a message in 32 bits.
const CELLS_PER_MESSAGE: usize = 1 << 28;

pub struct Ranks {
    members: SimpleCommunicator,
    local_rank: usize,
    /// Declared last, so that MPI ends after its communicators have.
    _universe: Universe,
}

impl Ranks {
    /// Joins those of the launcher's ranks that give the same `key`.
    pub fn join(key: u64) -> Result<Self> {
        // Only this thread calls MPI, but others compute.
        let started = mpi::initialize_with_threading(mpi::Threading::Funneled);
        let (universe, _) = started.ok_or_else(|| Error::new(ErrorKind::Io, "MPI did not start"))?;
        let world = universe.world();
        let mut keys = vec![0; world.size() as usize];
        world.all_gather_into(&key, &mut keys[..]);
        let leader = keys.iter().position(|&other| other == key).expect("its own key is among them");
        let members = world.split_by_color(Color::with_value(leader as i32)).expect("every rank has a colour");
        // Separate jobs on one machine share its GPUs too.
        let local_rank = world.split_shared(0).rank() as usize;
        Ok(Self { members, local_rank, _universe: universe })
    }
}

impl Team for Ranks {
    fn rank(&self) -> usize {
        self.members.rank() as usize
    }

    fn size(&self) -> usize {
        self.members.size() as usize
    }

    fn local_rank(&self) -> usize {
        self.local_rank
    }

    fn gather(&self, own: &[f64]) -> Vec<f64> {
        let mut all = vec![0.0; own.len() * self.size()];
        self.members.all_gather_into(own, &mut all[..]);
        all
    }

    fn broadcast(&self, from: usize, text: String) -> String {
        let root = self.members.process_at_rank(from as i32);
        let mut bytes = text.into_bytes();
        let mut len = bytes.len();
        root.broadcast_into(&mut len);
        bytes.resize(len, 0);
        // An empty slice of bytes has address 1, which Open MPI takes for `MPI_IN_PLACE`, and aborts.
        if len > 0 {
            root.broadcast_into(&mut bytes[..]);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn exchange(&self, outgoing: &[(usize, Field)], incoming: &mut [(usize, Field)]) {
        let process = |rank: usize| self.members.process_at_rank(rank as i32);
        mpi::request::scope(|scope| {
            let mut sending = Vec::new();
            for (rank, rows) in outgoing {
                for message in rows.values().chunks(CELLS_PER_MESSAGE) {
                    sending.push(process(*rank).immediate_send(scope, message));
                }
            }
            for (rank, rows) in incoming {
                for message in rows.values_mut().chunks_mut(CELLS_PER_MESSAGE) {
                    process(*rank).receive_into(message);
                }
            }
            for request in sending {
                request.wait_without_status();
            }
        });
    }
}
