//! Mistakes in buffers of structs, and through sub-slices and iterators.

use lanework::RaceScope::{Shared, WithinGroup};
use lanework::Result;
use lanework::TouchKind::{Read, Write};
use lanework::prelude::*;

use crate::{assert_race, checker};

#[derive(Clone, Copy, Debug, PartialEq, Data)]
struct Body {
    is_alive: bool,
    target: Option<u32>,
    position: [f32; 2],
    velocity: [f32; 2],
}

const BODY: Body = Body {
    is_alive: true,
    target: None,
    position: [1.0, 2.0],
    velocity: [0.0; 2],
};

#[test]
fn bodies_that_move_while_others_look() -> Result<()> {
    #[kernel(group = 2)]
    fn planted(at: Item, bodies: &mut [Body]) {
        let pull = bodies[1 - at.index()].position[1];
        bodies[at].position[1] += pull;
    }
    #[kernel(group = 2)]
    fn mended(at: Item, bodies: &mut [Body]) {
        let pull = bodies[1 - at.index()].position[1];
        bodies[at].velocity[1] += pull;
    }
    let mut bodies = checker().filled(2, BODY)?;
    mended(&mut bodies).launch(2)?;
    assert_eq!(bodies.to_vec()?[0].velocity, [0.0, 2.0]);
    planted(&mut bodies).launch(2)?;
    let touches = [(Write, [0], "+= pull"), (Read, [1], "let pull")];
    assert_race(
        bodies.to_vec(),
        "bodies[0].position[1]",
        WithinGroup,
        touches,
    );
    Ok(())
}

#[test]
fn a_tile_of_structs_without_a_barrier() -> Result<()> {
    #[kernel(group = 2)]
    fn planted(at: Item, bodies: &mut [Body]) {
        let tile = shared!([Body; 2]);
        tile[at.local()].is_alive = at.local() == 0;
        bodies[at].is_alive = tile[1 - at.local()].is_alive;
    }
    #[kernel(group = 2)]
    fn mended(at: Item, bodies: &mut [Body]) {
        let tile = shared!([Body; 2]);
        tile[at.local()].is_alive = at.local() == 0;
        at.barrier();
        bodies[at].is_alive = tile[1 - at.local()].is_alive;
    }
    let mut bodies = checker().filled(2, BODY)?;
    mended(&mut bodies).launch(2)?;
    assert!(!bodies.to_vec()?[0].is_alive);
    planted(&mut bodies).launch(2)?;
    let touches = [(Read, [0], "= tile[1"), (Write, [1], "== 0")];
    assert_race(bodies.to_vec(), "tile.is_alive[1]", Shared, touches);
    Ok(())
}

#[test]
fn a_field_that_was_forgotten() -> Result<()> {
    #[kernel]
    fn planted(at: Item, bodies: &mut [Body]) {
        let body = &mut bodies[at];
        (body.is_alive, body.target, body.position) = (true, None, [1.0, 2.0]);
        if at.index() < 2 {
            body.velocity = [0.0; 2];
        }
    }
    #[kernel]
    fn mended(at: Item, bodies: &mut [Body]) {
        bodies[at] = BODY;
    }
    #[kernel]
    fn speeds(at: Item, out: &mut [f32], bodies: &[Body]) {
        out[at] = bodies[at].velocity[1];
    }
    let device = checker();
    let (mut bodies, mut out) = (device.unwritten::<Body>(3)?, device.unwritten::<f32>(3)?);
    planted(&mut bodies).launch(3)?;
    assert_eq!(bodies.read(..2)?, [BODY; 2]);
    speeds(&mut out, &bodies).launch(3)?;
    for (error, words) in [
        (bodies.to_vec().err(), "host read `[2].velocity[0]`"),
        (out.to_vec().err(), "`speeds` read `bodies[2].velocity[1]`"),
    ] {
        let message = error.expect("the field is unwritten").to_string();
        assert!(message.contains(words), "{message}");
    }
    mended(&mut bodies).launch(3)?;
    assert_eq!(bodies.to_vec()?, [BODY; 3]);
    Ok(())
}

#[test]
fn sub_slices_that_overlap() -> Result<()> {
    #[kernel(group = 2)]
    fn number(at: Item, out: &mut [u32], step: usize) {
        for (k, slot) in out[step * at.index()..][..3].iter_mut().enumerate() {
            *slot = k as u32;
        }
    }
    let mut out = checker().zeros::<u32>(6)?;
    number(&mut out, 3).launch(2)?;
    assert_eq!(out.to_vec()?, [0, 1, 2, 0, 1, 2]);
    number(&mut out, 2).launch(2)?;
    let touches = [(Write, [0], "*slot ="), (Write, [1], "*slot =")];
    assert_race(out.to_vec(), "out[2]", WithinGroup, touches);
    Ok(())
}
