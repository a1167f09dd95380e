//! A rank's view of its job, and messages between two ranks.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use super::courier::Courier;
use super::letter::Channel;
use super::post::{Post, Unreadable};
use super::{Error, Result, cores, wire};
use crate::{Buffer, Data, Device};

/// The ranks of a job, as one of them sees it. It stays on the thread that [`run`](super::run) was called on.
///
/// A buffer may be on any device, and may be a view. It travels through the host's memory, with the elements that it has
/// after the work before the call. Buffers that meet must have the same type and shape.
pub struct World {
    pub(super) communicator: SimpleCommunicator,
    pub(super) post: Arc<Post>,
    pub(super) courier: Option<Courier>,
    device: Device,
    local_rank: usize,
    /// A deadlock can be proved only if a rank that waits sends nothing meanwhile.
    one_thread: PhantomData<*const ()>,
}

impl World {
    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.communicator.rank() as usize
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.communicator.size() as usize
    }

    /// This rank's number among those of its node.
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    /// This rank's device. It is chosen as [`device()`](crate::device()) chooses, but a node's GPUs are dealt out among
    /// its ranks, and so are its cores.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Sends a buffer's elements to a rank, which may be this one. They arrive in the order in which they were sent.
    ///
    /// It may wait until the receiver is in a call of its `World`, but never for the `receive`. So two ranks may both send
    /// first. If the buffer reads as an error, the receiver gets that too.
    pub fn send<T: Data, const D: usize>(&self, buffer: &Buffer<T, D>, to: usize) -> Result<()> {
        self.check_rank(to)?;
        let unreadable = Unreadable::default();
        (self.post).send_buffer(to, Channel::Direct, buffer, &unreadable);
        self.post.flush()?;
        unreadable.get().cloned().map_or(Ok(()), Err)
    }

    /// Replaces a buffer's elements with the next that a rank sends. If those have another type or shape, they are dropped
    /// and the buffer is left as it was.
    pub fn receive<T: Data, const D: usize>(
        &self,
        buffer: &mut Buffer<T, D>,
        from: usize,
    ) -> Result<()> {
        self.check_rank(from)?;
        let ticket = self.post.claim(from, Channel::Direct);
        let letter = self.post.collect(ticket, "receive")?;
        letter.unpack(self.rank(), buffer)
    }

    pub(super) fn check_rank(&self, rank: usize) -> Result<()> {
        match self.size() {
            size if rank < size => Ok(()),
            size => Err(Error::NoSuchRank { rank, size }),
        }
    }

    /// All ranks of the communicator call it together.
    pub(super) fn join(communicator: &impl Communicator) -> Result<Self> {
        let communicator = wire::duplicate(communicator);
        let post = Arc::new(Post::new(&communicator));
        let seat = cores::seat(&communicator);
        Ok(Self {
            device: seat.take()?,
            local_rank: seat.turn,
            courier: Courier::start(&post),
            communicator,
            post,
            one_thread: PhantomData,
        })
    }

    /// Waits until all ranks have finished, and no letter is on its way. `abort` does not return.
    pub(super) fn leave(mut self, abort: impl Fn(Error)) {
        let must = |result: Result<()>| result.unwrap_or_else(&abort);
        must(self.device.sync().map_err(Error::from));
        must(self.post.flush());
        self.courier = None;
        // Each rank has sent its last letter before it first adds its balance, so a sum of zero is final.
        let mut on_their_way: i64 = 1;
        while on_their_way != 0 {
            let balance: i64 = self.post.balance();
            mpi::request::scope(|scope| {
                let mut request = Some(self.communicator.immediate_all_reduce_into(
                    scope,
                    &balance,
                    &mut on_their_way,
                    SystemOperation::sum(),
                ));
                must(self.post.linger(|| {
                    request = request.take().and_then(|request| request.test().err());
                    request.is_none()
                }));
            });
        }
        must(self.post.close());
        // No rank reports success while another may yet fail.
        self.communicator.barrier();
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("rank", &self.rank())
            .field("size", &self.size())
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
