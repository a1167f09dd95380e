//! Work that is recorded for one submission.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use lanework_client::Result;
use lanework_client::runtime::{Sink, Status};
use lanework_gpu::{Argument, MAX_BATCH_WEIGHT, Part, without_panic};
use lanework_opt::{FAULT_WORDS, Input};
use smallvec::{SmallVec, smallvec};

use crate::command::{Command, Run, encode};
use crate::context::{Context, MAX_DISPATCHES, RECORD_BYTES, TABLE_BYTES, TIME_BYTES};
use crate::flight::{Flight, Read};
use crate::moves::{MAX_GROUPS, Move, Moves, Unit};
use crate::program::{MAX_INPUT_BYTES, Program};
use crate::{Call, Launch, Plan};

/// The bytes of a staging buffer on the way in, and so the most of one upload.
pub(crate) const UPLOAD_BYTES: usize = 1 << 20;

/// The most bytes of a transfer that counts as tiny.
pub(crate) const TINY: u64 = 256;

const MAX_COMMANDS: usize = 1024;

/// Each method adds a bounded amount, and [`Batch::is_full`] says when the next might not fit.
pub(crate) struct Batch {
    commands: Vec<Command>,
    /// The moves that follow the commands.
    moves: Option<Moves>,
    /// What [`Context::table`] will hold.
    table: Vec<u8>,
    bind_groups: HashMap<(wgpu::BindGroupLayout, SmallVec<[wgpu::Buffer; 4]>), wgpu::BindGroup>,
    dispatches: usize,
    /// The bytes that are taken of the last of the flight's uploads.
    uploaded: usize,
    flight: Flight,
}

impl Batch {
    pub(crate) fn new() -> Self {
        Self {
            commands: Vec::new(),
            moves: None,
            table: Vec::new(),
            bind_groups: HashMap::new(),
            dispatches: 0,
            uploaded: 0,
            flight: Flight::new(),
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        let table = self.table.len()
            + self
                .moves
                .as_ref()
                .map_or(0, |moves| moves.len() * Move::BYTES);
        self.dispatches >= MAX_DISPATCHES
            || self.commands.len() >= MAX_COMMANDS
            || self.flight.weight >= MAX_BATCH_WEIGHT
            || table + 2 * MAX_INPUT_BYTES as usize > TABLE_BYTES
    }

    /// Ends when the batch does, and fails only if the device does.
    pub(crate) fn status(&self) -> Status {
        self.flight.status.clone()
    }

    pub(crate) fn add_weight(&mut self, bytes: u64) {
        self.flight.weight += bytes;
    }

    /// Zeroes whole words.
    pub(crate) fn clear(&mut self, context: &Context, target: &wgpu::Buffer, range: Range<u64>) {
        self.push(context, Command::Clear(target.clone(), range));
    }

    /// Copies whole words.
    pub(crate) fn copy(
        &mut self,
        context: &Context,
        target: &wgpu::Buffer,
        to: u64,
        source: &wgpu::Buffer,
        from: Range<u64>,
    ) {
        self.push(
            context,
            Command::Copy {
                target: target.clone(),
                to,
                source: source.clone(),
                from,
            },
        );
    }

    /// Writes at most [`UPLOAD_BYTES`] from the start of a word. The rest of the last word gets any value.
    pub(crate) fn upload(
        &mut self,
        context: &Context,
        target: &wgpu::Buffer,
        to: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let length = bytes.len().next_multiple_of(4);
        if self.flight.uploads.is_empty() || self.uploaded + length > UPLOAD_BYTES {
            self.flight
                .uploads
                .push(context.uploads.lease(&context.gpu, UPLOAD_BYTES as u64)?);
            self.flight.weight += UPLOAD_BYTES as u64;
            self.uploaded = 0;
        }
        let staging = wgpu::Buffer::clone(&self.flight.uploads[self.flight.uploads.len() - 1]);
        let from = self.uploaded as u64..(self.uploaded + length) as u64;
        let mut view = staging
            .get_mapped_range_mut(from.clone())
            .map_err(|error| context.gpu.lose(error))?;
        view.slice(..bytes.len()).copy_from_slice(bytes);
        self.uploaded += length.next_multiple_of(wgpu::MAP_ALIGNMENT as usize);
        self.copy(context, target, to, &staging, from);
        Ok(())
    }

    /// Hands any bytes to a sink, which it takes unless it fails.
    pub(crate) fn download(
        &mut self,
        context: &Context,
        source: &wgpu::Buffer,
        range: Range<u64>,
        sink: &mut Option<Sink>,
    ) -> Result<Status> {
        let words = range.start / 4 * 4..range.end.next_multiple_of(4);
        let staging = context
            .downloads
            .lease(&context.gpu, words.end - words.start)?;
        self.copy(context, &staging, 0, source, words.clone());
        self.flight.weight += staging.size();
        let wanted = (range.start - words.start) as usize..(range.end - words.start) as usize;
        self.flight.reads.extend(sink.take().map(|sink| Read {
            staging,
            wanted,
            sink,
        }));
        Ok(self.status())
    }

    /// Copies any bytes.
    pub(crate) fn move_from(
        &mut self,
        context: &Context,
        target: &wgpu::Buffer,
        to: u64,
        source: &wgpu::Buffer,
        from: Range<u64>,
    ) {
        self.add_move(
            context,
            target,
            source,
            Move::new(to, from.start, from.end - from.start, None),
        );
    }

    /// Writes a [`TINY`] number of bytes anywhere. If the range is longer they are repeated, and their number is a
    /// power of two.
    pub(crate) fn move_bytes(
        &mut self,
        context: &Context,
        target: &wgpu::Buffer,
        to: Range<u64>,
        bytes: &[u8],
    ) {
        let (from, length) = (self.table.len() as u64, to.end - to.start);
        self.table.extend_from_slice(bytes);
        self.table.resize(self.table.len().next_multiple_of(4), 0);
        let period = Some(bytes.len() as u64).filter(|&period| period < length);
        self.add_move(
            context,
            target,
            &context.table,
            Move::new(to.start, from, length, period),
        );
    }

    /// Runs a part of a call. If the call has a [`Launch`], that is told how the part went.
    pub(crate) fn dispatch(
        &mut self,
        context: &Context,
        (plan, program): (&Plan, &Program),
        call: &Call<'_>,
        part: Part,
        launch: Option<&Arc<Launch>>,
    ) -> Result<()> {
        if launch.is_some() && self.flight.report.is_none() {
            let bytes = MAX_DISPATCHES as u64 * (RECORD_BYTES + TIME_BYTES);
            self.flight.report = Some(context.downloads.lease(&context.gpu, bytes)?);
        }
        let record = if launch.is_some() {
            self.flight.watched.len()
        } else {
            MAX_DISPATCHES
        };
        let mut run = self.run(context, (plan, program), call, part, record);
        if let Some(launch) = launch {
            self.flight.watched.push((launch.clone(), part.is_last));
            if launch.is_timed() {
                run.timed = Some(self.flight.timed);
                self.flight.timed += 1;
            }
        }
        self.push(context, Command::Run(run));
        self.dispatches += 1;
        Ok(())
    }

    /// Hands the batch to the device. Whatever goes wrong loses the device, which the flight then finds.
    pub(crate) fn submit(mut self, context: &Context) -> Flight {
        let gpu = &context.gpu;
        let submit = || {
            self.end_moves(context);
            gpu.check()?;
            self.flight
                .uploads
                .iter()
                .for_each(|staging| staging.unmap());
            if !self.table.is_empty() {
                gpu.queue.write_buffer(&context.table, 0, &self.table);
            }
            gpu.submit(encode(context, &self.commands, &self.flight)?)
        };
        match without_panic(submit)
            .map_err(|message| gpu.lose(message))
            .flatten()
        {
            Ok(submission) => self.flight.submission = submission,
            Err(error) => drop(gpu.lose(error)),
        }
        self.flight
    }

    fn push(&mut self, context: &Context, command: Command) {
        self.end_moves(context);
        // A reused buffer is zeroed, and most often written at once.
        if let (
            Some(Command::Clear(cleared, range)),
            Command::Copy {
                target, to, from, ..
            },
        ) = (self.commands.last_mut(), &command)
            && (&*cleared, range.start) == (target, *to)
        {
            let mut rest = range.clone();
            rest.start += from.end - from.start;
            let cleared = cleared.clone();
            self.commands.pop();
            // The rest of the clearing stays last, for the next copy to shorten. It can, since the copy does not
            // read its own target.
            self.commands.push(command);
            self.commands
                .extend((!rest.is_empty()).then_some(Command::Clear(cleared, rest)));
            return;
        }
        self.commands.push(command);
    }

    fn add_move(
        &mut self,
        context: &Context,
        target: &wgpu::Buffer,
        source: &wgpu::Buffer,
        (unit, new): (Unit, Move),
    ) {
        if self
            .moves
            .as_ref()
            .is_some_and(|moves| !moves.accepts(target, source, unit, new))
        {
            self.end_moves(context);
        }
        self.moves
            .get_or_insert_with(|| Moves::new(target, source, unit))
            .push(new);
    }

    /// Turns the moves into commands. Their callers have been told that they succeeded, so a failure loses the device.
    fn end_moves(&mut self, context: &Context) {
        if let Some(moves) = self.moves.take()
            && let Err(error) = self.run_moves(context, &moves)
        {
            context.gpu.lose(error);
        }
    }

    fn run_moves(&mut self, context: &Context, moves: &Moves) -> Result<()> {
        let (start, shift) = (self.table.len() / 4, moves.shift());
        moves.append_to(&mut self.table);
        let units = |buffer: &wgpu::Buffer| [(buffer.size() / moves.unit as u64) as usize];
        let lengths = [
            units(&moves.target),
            units(&moves.source),
            [moves.len() * Move::BYTES / 4],
        ];
        let call = Call {
            args: smallvec![
                Argument::slice(&moves.target, 0, &lengths[0]),
                Argument::slice(&moves.source, 0, &lengths[1]),
                Argument::slice(&context.table, start, &lengths[2]),
                Argument::Scalar(shift.into()),
            ],
            extent: &[(moves.len() as u64) << shift],
        };
        let plan = context.mover.plan(moves.unit)?;
        let program = Program::of(plan, &call, &context.gpu, None)?;
        for part in call.parts(&plan.group, [MAX_GROUPS; 3]) {
            let run = self.run(context, (plan, program), &call, part, MAX_DISPATCHES);
            self.commands.push(Command::Run(run));
        }
        Ok(())
    }

    fn run(
        &mut self,
        context: &Context,
        (plan, program): (&Plan, &Program),
        call: &Call<'_>,
        part: Part,
        record: usize,
    ) -> Run {
        let is_record = |memory| program.fault_record == Some(memory);
        let mut immediates: SmallVec<[u8; 64]> = smallvec![0; program.input_bytes as usize];
        for &(input, scalar, offset) in &program.inputs {
            let value = match input {
                Input::FirstGroup(axis) => part.first[usize::from(axis)],
                Input::Offset(memory) if is_record(memory) => (record * FAULT_WORDS) as u64,
                _ => plan.input(call, input),
            };
            immediates[offset as usize..][..scalar.bytes()]
                .copy_from_slice(&value.to_le_bytes()[..scalar.bytes()]);
        }
        let uniform = program.uniform.map(|(_, size)| {
            let offset = self
                .table
                .len()
                .next_multiple_of(context.gpu.limits.min_uniform_buffer_offset_alignment as usize);
            self.table.resize(offset, 0);
            self.table.extend(immediates.drain(..));
            self.table.resize(offset + size.get() as usize, 0);
            offset as u32
        });

        let buffer = |&memory| {
            if is_record(memory) {
                &context.faults
            } else {
                plan.view(call, memory).buffer
            }
        };
        let key = (
            program.layout.clone(),
            program.buffers.iter().map(buffer).cloned().collect(),
        );
        let bind_group = self
            .bind_groups
            .entry(key)
            .or_insert_with_key(|(layout, buffers)| {
                let storage =
                    buffers
                        .iter()
                        .zip(0..)
                        .map(|(buffer, binding)| wgpu::BindGroupEntry {
                            binding,
                            resource: buffer.as_entire_binding(),
                        });
                let uniform = program.uniform.map(|(binding, size)| wgpu::BindGroupEntry {
                    binding,
                    resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                        buffer: &context.table,
                        offset: 0,
                        size: Some(size),
                    }),
                });
                let entries: Vec<_> = storage.chain(uniform).collect();
                context
                    .gpu
                    .device
                    .create_bind_group(&wgpu::BindGroupDescriptor {
                        label: None,
                        layout,
                        entries: &entries,
                    })
            });
        Run {
            pipeline: program.pipeline.clone(),
            bind_group: bind_group.clone(),
            uniform,
            immediates,
            counts: part.counts,
            timed: None,
        }
    }
}
