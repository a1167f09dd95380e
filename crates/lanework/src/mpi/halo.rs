//! Swapping the edges of a grid with the neighbours, during other work.

use std::fmt;

use super::letter::{Channel, Note, Ticket};
use super::post::Unreadable;
use super::{Error, Result, World};
use crate::{Buffer, Data};

/// Where a rank's part of a grid keeps copies of its neighbours' edges.
///
/// Along one axis, the first and the last `width` layers are the halo. The `width` layers next to each are this rank's own
/// edge, which becomes the halo of the neighbour on that side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Halo {
    axis: usize,
    width: usize,
    neighbours: Neighbours,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Neighbours {
    Line,
    Ring,
    Named([Option<usize>; 2]),
}

impl Halo {
    /// For ranks in a line. The first rank's first layers and the last rank's last are left as they are.
    pub fn new(axis: usize, width: usize) -> Self {
        Self {
            axis,
            width,
            neighbours: Neighbours::Line,
        }
    }

    /// Puts the ranks in a ring, so that the first comes after the last.
    pub fn periodic(mut self) -> Self {
        self.neighbours = Neighbours::Ring;
        self
    }

    /// Names the ranks before and after this one, for a grid that is cut along several axes.
    pub fn between(mut self, before: Option<usize>, after: Option<usize>) -> Self {
        self.neighbours = Neighbours::Named([before, after]);
        self
    }

    fn neighbours(self, rank: usize, size: usize) -> [Option<usize>; 2] {
        match self.neighbours {
            Neighbours::Line => [rank.checked_sub(1), (rank + 1 < size).then_some(rank + 1)],
            Neighbours::Ring => [Some((rank + size - 1) % size), Some((rank + 1) % size)],
            Neighbours::Named(named) => named,
        }
    }

    /// Views of the edge and the halo, at the start and at the end.
    fn layers<T: Data, const D: usize>(
        self,
        grid: &Buffer<T, D>,
    ) -> Result<[[Buffer<T, D>; 2]; 2]> {
        let (Self { axis, width, .. }, shape) = (self, grid.shape());
        let Some(&length) = shape.get(axis).filter(|&&length| length / 3 >= width) else {
            return Err(Error::operation(
                "the halo exchange",
                format!("shape {shape:?} has no room for halos of width {width} on axis {axis}"),
                "that axis must hold both halos, and at least as many layers between them as one has",
            ));
        };
        let at = |start| grid.slice(axis, start..start + width);
        Ok([
            [at(width)?, at(0)?],
            [at(length - 2 * width)?, at(length - width)?],
        ])
    }
}

impl World {
    /// Starts to send a grid's edges to the neighbours, and to receive theirs. It waits for neither them nor the device.
    ///
    /// Launch the work that needs no halo next, and then call [`Exchange::finish`]. The edges are taken as they are after the
    /// work before this call. Several exchanges may be under way, if neighbours start them in the same order.
    ///
    /// ```no_run
    /// # use lanework::mpi::{Halo, Result, World};
    /// # fn step(world: &World, grid: &mut lanework::Buffer<f32, 2>) -> Result<()> {
    /// let exchange = world.start_exchange(grid, Halo::new(0, 1))?;
    /// // Launch the interior here.
    /// exchange.finish()?;
    /// // Launch the first and the last of this rank's rows here.
    /// # Ok(())
    /// # }
    /// ```
    pub fn start_exchange<T: Data, const D: usize>(
        &self,
        grid: &mut Buffer<T, D>,
        halo: Halo,
    ) -> Result<Exchange<'_, T, D>> {
        use Channel::{Backward, Forward};
        let neighbours = halo.neighbours(self.rank(), self.size());
        let mut named = neighbours.into_iter().flatten();
        let layers = (named.try_for_each(|rank| self.check_rank(rank))).and(halo.layers(grid));
        let mut exchange = Exchange {
            world: self,
            halos: Vec::new(),
            unreadable: Unreadable::default(),
        };
        for (side, (out, back)) in [(Backward, Forward), (Forward, Backward)]
            .into_iter()
            .enumerate()
        {
            let Some(neighbour) = neighbours[side].filter(|&rank| rank < self.size()) else {
                continue;
            };
            let ticket = self.post.claim(neighbour, back);
            match &layers {
                Ok(layers) => {
                    let [edge, halo] = &layers[side];
                    (self.post).send_buffer(neighbour, out, edge, &exchange.unreadable);
                    exchange.halos.push((ticket, halo.slice(0, ..)?));
                }
                Err(error) => {
                    let notes = vec![Note::failure(self.rank(), error)];
                    self.post.send_notes(neighbour, out, notes);
                    self.post.abandon(ticket);
                }
            }
        }
        match (layers, &self.courier) {
            (Err(error), _) => return self.post.flush().and(Err(error)),
            (Ok(_), Some(courier)) => {
                self.post.advance()?;
                courier.wake();
            }
            (Ok(_), None) => self.post.dispatch()?,
        }
        Ok(exchange)
    }
}

/// A halo exchange that is under way. If it is dropped, the neighbours still get the edges, and the halos stay as they are.
#[must_use = "the halos are written only by `finish`"]
pub struct Exchange<'a, T, const D: usize> {
    world: &'a World,
    /// Each letter that is due, and the view that it is for.
    halos: Vec<(Ticket, Buffer<T, D>)>,
    unreadable: Unreadable,
}

impl<T: Data, const D: usize> Exchange<'_, T, D> {
    /// Waits for the neighbours' edges, and writes them to the grid's halos.
    pub fn finish(mut self) -> Result<()> {
        let World { post, .. } = self.world;
        post.flush()?;
        if let Some(error) = self.unreadable.get() {
            return Err(error.clone());
        }
        self.halos.iter_mut().try_for_each(|(ticket, halo)| {
            let letter = post.collect(*ticket, "Exchange::finish")?;
            letter.unpack(self.world.rank(), halo)
        })
    }
}

impl<T, const D: usize> Drop for Exchange<'_, T, D> {
    fn drop(&mut self) {
        for &(ticket, _) in &self.halos {
            self.world.post.abandon(ticket);
        }
    }
}

impl<T, const D: usize> fmt::Debug for Exchange<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").finish_non_exhaustive()
    }
}
