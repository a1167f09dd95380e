//! Heat flows through a plate whose top edge is hot and whose other edges are cold. Each rank has a band of its rows.
//!
//! ```sh
//! cargo build --release -p lanework --features mpi --example heat
//! mpirun -n 4 target/release/examples/heat [ROWS COLUMNS STEPS [FILE]]
//! ```
//!
//! The file gets the temperatures as little-endian `f32`. They are the same bits on any number of ranks.

use std::error::Error;
use std::ops::Range;
use std::{env, fs, mem};

use lanework::mpi::{self, Halo, Reduction, World};
use lanework::prelude::*;

const USAGE: &str =
    "usage: heat [ROWS COLUMNS STEPS [FILE]], with a column and a row for each rank at least";
const HOT: f32 = 100.0;
/// The share of its difference from each neighbour that a cell makes up in a step.
const RATE: f32 = 0.2;

/// A step in time for the rows from `first` on. A band has a border of one cell all round.
#[kernel]
fn flow(at: Item<2>, next: &mut View<f32, 2>, now: &View<f32, 2>, first: usize) {
    let [row, column] = at.index();
    let (y, x) = (first + row, 1 + column);
    let around = now[[y - 1, x]] + now[[y + 1, x]] + now[[y, x - 1]] + now[[y, x + 1]];
    next[[y, x]] = now[[y, x]] + RATE * (around - 4.0 * now[[y, x]]);
}

/// Raises `most` to the largest change within the border.
#[kernel]
fn largest_change(at: Item<2>, most: &[Atomic<f32>], a: &View<f32, 2>, b: &View<f32, 2>) {
    let [row, column] = at.index();
    let cell = [1 + row, 1 + column];
    most[0].fetch_max((a[cell] - b[cell]).abs());
}

/// The temperature at the start: some warm patches.
fn initial(row: usize, column: usize) -> f32 {
    ((row / 8 + column / 8) % 5) as f32 * 10.0
}

/// The rows of one rank.
fn band(rank: usize, ranks: usize, rows: usize) -> Range<usize> {
    rows * rank / ranks..rows * (rank + 1) / ranks
}

/// This rank's rows after some steps, and the largest change on any rank in the last step.
fn simulate(
    world: &World,
    [rows, columns]: [usize; 2],
    steps: usize,
) -> mpi::Result<(Buffer<f32, 2>, f32)> {
    let (device, own) = (world.device(), band(world.rank(), world.size(), rows));
    let height = own.len();
    let inside = |band: &Buffer<f32, 2>| band.slice(0, 1..=height)?.slice(1, 1..=columns);

    let mut now = device.zeros([height + 2, columns + 2])?;
    let cells = own.flat_map(|row| (0..columns).map(move |column| initial(row, column)));
    inside(&now)?.write(&Vec::from_iter(cells))?;
    if world.rank() == 0 {
        now.slice(0, ..1)?.fill(HOT)?;
    }
    let mut next = device.zeros(now.shape())?;
    next.copy_from(&now)?;

    for _ in 0..steps {
        // The interior needs nothing from the neighbours, so it runs while their rows travel.
        let exchange = world.start_exchange(&mut now, Halo::new(0, 1))?;
        flow(&mut next, &now, 2).launch([height.saturating_sub(2), columns])?;
        exchange.finish()?;
        for edge in [1, height] {
            flow(&mut next, &now, edge).launch([1, columns])?;
        }
        mem::swap(&mut now, &mut next);
    }

    let mut change = device.zeros(1)?;
    largest_change(&mut change, &now, &next).launch([height, columns])?;
    world.all_reduce(&mut change, Reduction::Max)?;
    Ok((inside(&now)?, change.item()?))
}

/// The whole plate, on rank 0.
fn gather(world: &World, own: &Buffer<f32, 2>, shape: [usize; 2]) -> mpi::Result<Option<Vec<f32>>> {
    world.send(own, 0)?;
    if world.rank() != 0 {
        return Ok(None);
    }
    let plate = world.device().zeros(shape)?;
    for rank in 0..world.size() {
        let rows = band(rank, world.size(), shape[0]);
        world.receive(&mut plate.slice(0, rows)?, rank)?;
    }
    Ok(Some(plate.to_vec()?))
}

fn heat(world: &World) -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(env::args_os().skip(1));
    let number = |index: usize| arguments[index].to_str()?.parse::<u32>().ok();
    let numbers = match arguments.len() {
        0 => [512, 512, 500].map(Some),
        3 | 4 => [0, 1, 2].map(number),
        _ => [None; 3],
    };
    let [Some(rows), Some(columns @ 1..), Some(steps)] = numbers else {
        return Err(USAGE.into());
    };
    let shape = [rows as usize, columns as usize];
    if shape[0] < world.size() {
        return Err(USAGE.into());
    }
    println!("rank {} runs on {}", world.rank(), world.device());

    let (own, change) = simulate(world, shape, steps as usize)?;
    if let Some(plate) = gather(world, &own, shape)? {
        let mean = plate.iter().map(|&cell| f64::from(cell)).sum::<f64>() / plate.len() as f64;
        println!("after {steps} steps the mean is {mean}, and the last changed a cell by {change}");
        if let Some(file) = arguments.get(3) {
            let bytes = Vec::from_iter(plate.into_iter().flat_map(f32::to_le_bytes));
            fs::write(file, bytes).map_err(|error| format!("{}: {error}", file.display()))?;
        }
    }
    Ok(())
}

/// Runs one rank.
pub fn main() -> mpi::Result<()> {
    mpi::run(heat)
}
