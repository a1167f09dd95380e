//! The heat example in plain Rust, on one whole plate.

/// The temperatures, and the largest change in the last step.
pub fn heat(rows: usize, columns: usize, steps: usize) -> (Vec<f32>, f32) {
    let cells = || (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)));
    let initial = |(row, column): (usize, usize)| ((row / 8 + column / 8) % 5) as f32 * 10.0;
    let (mut plate, mut change) = (Vec::from_iter(cells().map(initial)), 0.0);
    for _ in 0..steps {
        let step = |(row, column): (usize, usize)| {
            let at = row * columns + column;
            let up = if row == 0 { 100.0 } else { plate[at - columns] };
            let down = plate.get(at + columns).copied().unwrap_or(0.0);
            let left = if column == 0 { 0.0 } else { plate[at - 1] };
            let right = if column + 1 == columns {
                0.0
            } else {
                plate[at + 1]
            };
            plate[at] + 0.2 * (up + down + left + right - 4.0 * plate[at])
        };
        let next = Vec::from_iter(cells().map(step));
        let changes = next.iter().zip(&plate).map(|(new, old)| (new - old).abs());
        change = changes.fold(0.0, f32::max);
        plate = next;
    }
    (plate, change)
}
