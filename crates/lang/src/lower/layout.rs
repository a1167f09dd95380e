//! Where the scalars of a type lie in memory.
//!
//! No memory holds two scalars of one element side by side, so a field of neighbouring elements is a plain vector. A
//! shared or private array has a memory for each scalar of its type. A buffer has its [`planes`], and the constant
//! arrays of a kernel share one buffer for each size of word.

use std::collections::HashMap;
use std::rc::Rc;

use lanework_client::{Kind, Record, Table, planes};
use lanework_ir::{Access, CauseData, Const, Layout, MAX_PRIVATE_BYTES, Memory, Scalar, Space};

use super::growth::Site;
use super::memory::Part;
use super::{Flow, Lowering};

/// A type, with the place of each of its scalars.
pub(super) struct Node {
    /// Tells nodes apart. Those of the parameters keep theirs in each attempt at a kernel.
    pub(super) id: usize,
    /// What a fault calls it.
    pub(super) name: String,
    /// An axis whose length the launch gives has the kind of an empty array.
    pub(super) kind: Kind,
    pub(super) form: Form,
}

pub(super) enum Form {
    Leaf(Leaf),
    Axis(Axis),
    /// Those of a tuple, a struct or a variant.
    Fields(Vec<Rc<Node>>),
    /// The tag, and a tuple for each variant.
    Variants(Rc<Node>, Vec<Rc<Node>>),
    /// What has no room: it is never there, or it is a variant that the next attempt gives room at this site.
    Missing(Option<Site>),
}

pub(super) struct Leaf {
    pub(super) memory: Memory,
    /// Unless it has one, the memory takes the indices of the axes around the leaf as they are.
    pub(super) plane: Option<Plane>,
}

/// The first index of a memory, which is made of the indices of the last axes around a leaf. The others follow it.
pub(super) struct Plane {
    pub(super) first: u64,
    pub(super) strides: Vec<u64>,
}

/// An array, or an axis of a buffer.
pub(super) struct Axis {
    pub(super) inner: Rc<Node>,
    /// The axis of a memory that has its length. Otherwise the kind tells.
    pub(super) length: Option<(Memory, usize)>,
    /// Its number in a fault.
    pub(super) number: Option<u8>,
    /// Whether a load or a store checks its index just as well.
    pub(super) is_checked_later: bool,
}

/// The memories that lowering has declared.
#[derive(Default)]
pub(super) struct Memories {
    nodes: usize,
    /// The nodes below this are those of the kernel's parameters.
    pub(super) parameters: usize,
    /// The buffers of constants, with the bits in each.
    words: Vec<(Memory, Vec<u64>)>,
    tables: HashMap<(Kind, Vec<Const>), Part>,
    private_bytes: u64,
}

/// What the nodes of one declaration are made from.
enum Room<'a> {
    /// A new memory for each leaf, with the axes around it.
    Arrays {
        space: Space,
        shape: Vec<u64>,
        is_grid: bool,
        site: Option<&'a Site>,
    },
    /// The next planes of some buffers.
    Planes {
        next: Vec<(Memory, u64)>,
        word: fn(Scalar) -> Scalar,
        around: Vec<&'a Kind>,
    },
}

impl<'a> Room<'a> {
    fn arrays(kind: &Kind, space: Space, site: Option<&'a Site>) -> Self {
        let is_grid = matches!(innermost(kind), Kind::Scalar(_));
        Self::Arrays {
            space,
            shape: Vec::new(),
            is_grid,
            site,
        }
    }
}

impl Lowering<'_> {
    /// Declares a parameter that is a buffer.
    pub(super) fn declare_buffer(
        &mut self,
        name: &str,
        kind: &Kind,
        rank: usize,
        layout: Layout,
        access: Access,
    ) -> Part {
        let (memory, mut node, planar) = if let Kind::Scalar(scalar) = *kind {
            let memory = self.b.buffer(name, scalar, rank, layout, access);
            (
                memory,
                self.node(
                    name,
                    kind,
                    Form::Leaf(Leaf {
                        memory,
                        plane: None,
                    }),
                ),
                false,
            )
        } else {
            let mut scalars = Vec::new();
            kind.for_each_leaf(1, &mut |scalar, _| scalars.push(scalar));
            let mut next = Vec::new();
            for word in planes::words(&scalars) {
                let memory = self.b.buffer(name, word, rank + 1, Layout::Strided, access);
                // This check teaches the optimizer that no other plane is out of bounds.
                let last = self
                    .b
                    .constant(count_of(kind, word, planes::word).max(1) - 1);
                let (all, cause) = (
                    self.b.dim(memory, 0),
                    CauseData::out_of_bounds(&self.b.kernel()[memory], 0, Access::Read),
                );
                self.check_index(last, all, cause);
                next.push((memory, 0));
            }
            let (first, word, around) = (next[0].0, planes::word, Vec::new());
            (
                first,
                self.lay_out(name, kind, &mut Room::Planes { next, word, around }),
                true,
            )
        };
        for axis in (0..rank).rev() {
            let kind = Kind::Array(Box::new(node.kind.clone()), 0);
            let form = Form::Axis(Axis {
                inner: node,
                length: Some((memory, axis + usize::from(planar))),
                number: (rank > 1).then_some(axis as u8),
                is_checked_later: !planar,
            });
            node = self.node(name, &kind, form);
        }
        self.memories.parameters = self.memories.nodes;
        Part::whole(node, access == Access::Read)
    }

    /// Declares shared memory.
    pub(super) fn declare_shared(&mut self, name: &str, kind: &Kind) -> Part {
        Part::whole(
            self.lay_out(name, kind, &mut Room::arrays(kind, Space::Shared, None)),
            false,
        )
    }

    /// Declares a shared slice, whose length the launch gives.
    pub(super) fn declare_shared_slice(&mut self, name: &str, element: &Kind) -> Part {
        let before = self.b.kernel().memories().len();
        let mut axis = self.axis(
            name,
            element,
            1,
            &mut Room::arrays(element, Space::Shared, None),
        );
        let memories: Vec<_> = self
            .b
            .kernel()
            .memories()
            .skip(before)
            .map(|(memory, _)| memory)
            .collect();
        memories
            .iter()
            .for_each(|&memory| self.b.size_at_launch(memory, name));
        axis.length = memories.first().map(|&memory| (memory, 0));
        Part::whole(
            self.node(
                name,
                &Kind::Array(Box::new(element.clone()), 0),
                Form::Axis(axis),
            ),
            false,
        )
    }

    /// Declares private memory.
    pub(super) fn declare_private(&mut self, site: &Site, kind: &Kind) -> Flow<Part> {
        let total = &mut self.memories.private_bytes;
        kind.for_each_leaf(1, &mut |scalar, times| {
            *total = total.saturating_add(times.saturating_mul(scalar.bytes() as u64));
        });
        if *total > MAX_PRIVATE_BYTES {
            let (name, total) = (site.name.trim_start_matches("a temporary"), *total);
            let name = if name.is_empty() {
                "a copy".to_owned()
            } else {
                format!("`{name}`")
            };
            return Err(self.refuse(
                &format!("an array is too long for one item: with {name}, its arrays take {total} bytes, but the limit is {MAX_PRIVATE_BYTES}"),
                "keep it in a buffer or in shared memory, and pass it by reference",
            ));
        }
        Ok(Part::whole(
            self.lay_out(
                &site.name,
                kind,
                &mut Room::arrays(kind, Space::Private, Some(site)),
            ),
            false,
        ))
    }

    /// The place of a constant array with these scalars.
    pub(super) fn declare_table(&mut self, kind: &Kind, scalars: &[Const]) -> Part {
        const NAME: &str = "a constant array";
        let key = (kind.clone(), scalars.to_vec());
        if let Some(known) = self.memories.tables.get(&key) {
            return known.clone();
        }
        let mut next = Vec::new();
        for scalar in scalars {
            let (word, all) = (table_word(scalar.scalar()), &mut self.memories.words);
            let known = all
                .iter()
                .position(|&(memory, _)| self.b.kernel()[memory].element == word);
            let at = known.unwrap_or_else(|| {
                all.push((
                    self.b
                        .buffer(NAME, word, 1, Layout::Contiguous, Access::Read),
                    Vec::new(),
                ));
                all.len() - 1
            });
            let (memory, bits) = &mut all[at];
            if !next.iter().any(|(other, _)| other == memory) {
                next.push((*memory, bits.len() as u64));
            }
            bits.push(scalar.bits());
        }
        let (word, around) = (table_word, Vec::new());
        let part = Part::whole(
            self.lay_out(NAME, kind, &mut Room::Planes { next, word, around }),
            true,
        );
        self.memories.tables.insert(key, part.clone());
        part
    }

    /// The contents of the buffers that the kernel takes after its own parameters.
    pub(super) fn tables(&self) -> Vec<Table> {
        let words = self.memories.words.iter();
        (words.map(|(memory, bits)| Table::new(self.b.kernel()[*memory].element, bits))).collect()
    }

    fn node(&mut self, name: &str, kind: &Kind, form: Form) -> Rc<Node> {
        self.memories.nodes += 1;
        Rc::new(Node {
            id: self.memories.nodes - 1,
            name: name.to_owned(),
            kind: kind.clone(),
            form,
        })
    }

    fn lay_out<'a>(&mut self, name: &str, kind: &'a Kind, room: &mut Room<'a>) -> Rc<Node> {
        let form = match kind {
            Kind::Scalar(scalar) => self.leaf(name, *scalar, room),
            Kind::Array(element, length) => {
                Form::Axis(self.axis(name, element, *length as u64, room))
            }
            Kind::Tuple(parts) => {
                let parts = parts.iter().enumerate();
                Form::Fields(
                    parts
                        .map(|(at, part)| self.lay_out(&format!("{name}.{at}"), part, room))
                        .collect(),
                )
            }
            Kind::Struct(record) => self.fields(name, record, room),
            Kind::Enum(variants) => {
                let tag = self.leaf(name, Scalar::U32, room);
                let tag = self.node(name, &Kind::Scalar(Scalar::U32), tag);
                let payloads = (variants.iter().enumerate())
                    .map(|(at, (_, record))| self.variant_node(name, at, record, room));
                Form::Variants(tag, payloads.collect())
            }
        };
        self.node(name, kind, form)
    }

    fn fields<'a>(&mut self, name: &str, record: &'a Record, room: &mut Room<'a>) -> Form {
        let fields = record.fields.iter();
        Form::Fields(
            fields
                .map(|(field, kind)| self.lay_out(&format!("{name}.{field}"), kind, room))
                .collect(),
        )
    }

    fn variant_node<'a>(
        &mut self,
        name: &str,
        index: usize,
        record: &'a Record,
        room: &mut Room<'a>,
    ) -> Rc<Node> {
        let name = format!("{name}.{}", record.name);
        let form = match room {
            _ if record.fields.len() == record.outline.variants[index].fields.len() => {
                self.fields(&name, record, room)
            }
            Room::Arrays {
                space,
                shape,
                site: Some(site),
                ..
            } => {
                let own = site.renamed(&name);
                let Some(planned) = self.plan.variants.get(&own).cloned() else {
                    return self.node(&name, &Kind::Tuple(Vec::new()), Form::Missing(Some(own)));
                };
                let (space, shape, site) = (*space, shape.clone(), Some(*site));
                return self.lay_out(
                    &name,
                    &planned,
                    &mut Room::Arrays {
                        space,
                        shape,
                        is_grid: false,
                        site,
                    },
                );
            }
            _ => Form::Missing(None),
        };
        let kinds = record.fields.iter().map(|(_, kind)| kind.clone());
        self.node(&name, &Kind::Tuple(kinds.collect()), form)
    }

    fn axis<'a>(
        &mut self,
        name: &str,
        element: &'a Kind,
        length: u64,
        room: &mut Room<'a>,
    ) -> Axis {
        match room {
            Room::Arrays { shape, .. } => shape.push(length),
            Room::Planes { around, .. } => around.push(element),
        }
        let inner = match length {
            0 if matches!(room, Room::Planes { .. }) => {
                self.node(name, element, Form::Missing(None))
            }
            _ => self.lay_out(name, element, room),
        };
        let mut axis = Axis {
            inner,
            length: None,
            number: None,
            is_checked_later: false,
        };
        match room {
            Room::Arrays { shape, is_grid, .. } => {
                shape.pop();
                if let Some(memory) = axis.inner.grid().filter(|_| *is_grid) {
                    axis.length = Some((memory, shape.len()));
                    axis.number = (self.b.kernel()[memory].rank > 1).then_some(shape.len() as u8);
                    axis.is_checked_later = true;
                }
            }
            Room::Planes { next, word, around } => {
                around.pop();
                for (memory, plane) in next {
                    *plane += length.saturating_sub(1)
                        * count_of(element, self.b.kernel()[*memory].element, *word);
                }
            }
        }
        axis
    }

    fn leaf(&mut self, name: &str, scalar: Scalar, room: &mut Room<'_>) -> Form {
        Form::Leaf(match room {
            Room::Arrays { space, shape, .. } => {
                let plane = shape.is_empty().then(|| Plane {
                    first: 0,
                    strides: Vec::new(),
                });
                let shape = if shape.is_empty() { &[1] } else { &shape[..] };
                let memory = match space {
                    Space::Shared => self.b.shared(name, scalar, shape),
                    _ => self.b.private(name, scalar, shape),
                };
                Leaf { memory, plane }
            }
            Room::Planes { next, word, around } => {
                let holds_it = |(memory, _): &&mut (Memory, u64)| {
                    self.b.kernel()[*memory].element == word(scalar)
                };
                let (memory, plane) = next
                    .iter_mut()
                    .find(holds_it)
                    .expect("each scalar's word has a buffer");
                let strides = around
                    .iter()
                    .map(|element| count_of(element, word(scalar), *word));
                *plane += 1;
                Leaf {
                    memory: *memory,
                    plane: Some(Plane {
                        first: *plane - 1,
                        strides: strides.collect(),
                    }),
                }
            }
        })
    }
}

impl Node {
    /// The memory of a scalar, or of nested arrays of scalars.
    pub(super) fn grid(&self) -> Option<Memory> {
        match &self.form {
            Form::Leaf(leaf) => Some(leaf.memory),
            Form::Axis(axis) => axis.inner.grid(),
            _ => None,
        }
    }
}

/// The number of scalars of a type.
pub(super) fn scalar_count(kind: &Kind) -> u64 {
    count_of(kind, Scalar::Bool, |_| Scalar::Bool)
}

/// The number of scalars of a type that a word holds.
fn count_of(kind: &Kind, wanted: Scalar, word: fn(Scalar) -> Scalar) -> u64 {
    let mut count = 0_u64;
    kind.for_each_leaf(1, &mut |scalar, times| {
        if word(scalar) == wanted {
            count = count.saturating_add(times);
        }
    });
    count
}

/// Small constants take whole words, which every device gathers fastest.
fn table_word(scalar: Scalar) -> Scalar {
    if scalar.bytes() < 4 {
        Scalar::U32
    } else {
        planes::word(scalar)
    }
}

fn innermost(kind: &Kind) -> &Kind {
    match kind {
        Kind::Array(element, _) => innermost(element),
        _ => kind,
    }
}
