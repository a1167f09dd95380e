//! What a batch tells the device.

use std::ops::Range;

use lanework_client::Result;
use smallvec::SmallVec;

use crate::context::{Context, RECORD_BYTES, TIME_BYTES};
use crate::flight::Flight;

pub(crate) enum Command {
    Clear(wgpu::Buffer, Range<u64>),
    Copy {
        target: wgpu::Buffer,
        to: u64,
        source: wgpu::Buffer,
        from: Range<u64>,
    },
    Run(Run),
}

/// One dispatch.
pub(crate) struct Run {
    pub(crate) pipeline: wgpu::ComputePipeline,
    pub(crate) bind_group: wgpu::BindGroup,
    /// Where its inputs are in the table, if they are a uniform.
    pub(crate) uniform: Option<u32>,
    pub(crate) immediates: SmallVec<[u8; 64]>,
    pub(crate) counts: [u32; 3],
    /// Which pair of timestamps it takes.
    pub(crate) timed: Option<u32>,
}

/// The commands, between the clearing of their fault records and the fetching of those and of their timestamps.
pub(crate) fn encode(
    context: &Context,
    commands: &[Command],
    flight: &Flight,
) -> Result<wgpu::CommandBuffer> {
    let mut encoder = context
        .gpu
        .device
        .create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
    let record_bytes = flight.watched.len() as u64 * RECORD_BYTES;
    let clock = (flight.timed > 0).then(|| context.clock()).transpose()?;
    if record_bytes > 0 {
        encoder.clear_buffer(&context.faults, 0, Some(record_bytes));
    }
    // Dispatches in a row share a pass, but timestamps are taken only at the ends of one.
    let is_plain_run = |command: &Command| matches!(command, Command::Run(Run { timed: None, .. }));
    for commands in commands.chunk_by(|a, b| is_plain_run(a) && is_plain_run(b)) {
        match &commands[0] {
            Command::Clear(target, range) => {
                encoder.clear_buffer(target, range.start, Some(range.end - range.start))
            }
            Command::Copy {
                target,
                to,
                source,
                from,
            } => encoder.copy_buffer_to_buffer(
                source,
                from.start,
                target,
                *to,
                from.end - from.start,
            ),
            Command::Run(first) => {
                let timestamp_writes =
                    first
                        .timed
                        .zip(clock)
                        .map(|(pair, clock)| wgpu::ComputePassTimestampWrites {
                            query_set: &clock.queries,
                            beginning_of_pass_write_index: Some(2 * pair),
                            end_of_pass_write_index: Some(2 * pair + 1),
                        });
                let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                    label: None,
                    timestamp_writes,
                });
                for command in commands {
                    if let Command::Run(run) = command {
                        run.encode(&mut pass);
                    }
                }
            }
        }
    }
    if let Some(report) = flight.report.as_deref().filter(|_| record_bytes > 0) {
        encoder.copy_buffer_to_buffer(&context.faults, 0, report, 0, record_bytes);
        if let Some(clock) = clock {
            encoder.resolve_query_set(&clock.queries, 0..2 * flight.timed, &clock.ticks, 0);
            encoder.copy_buffer_to_buffer(
                &clock.ticks,
                0,
                report,
                record_bytes,
                u64::from(flight.timed) * TIME_BYTES,
            );
        }
    }
    Ok(encoder.finish())
}

impl Run {
    fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, self.uniform.as_slice());
        if !self.immediates.is_empty() {
            pass.set_immediates(0, &self.immediates);
        }
        let [x, y, z] = self.counts;
        pass.dispatch_workgroups(x, y, z);
    }
}
