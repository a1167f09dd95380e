//! `to`, for buffers and what holds them.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::time::Duration;

use lanework_client::{Buffer, Element, RawBuffer};
use lanework_lang::prelude::*;

use crate::remote::Remote;
use crate::{host, spoil};

#[derive(Debug, ToDevice)]
struct Pair(Buffer<u8>, Option<Box<Pair>>);

#[derive(Debug, ToDevice)]
struct Nothing;

#[derive(ToDevice)]
enum Never {}

#[derive(Debug, ToDevice)]
enum Tree<T: Element> {
    Empty,
    Leaf(Buffer<T>),
    Node { children: Vec<Self> },
}

#[derive(Debug, ToDevice)]
struct Model<'a, T, const D: usize = 1>
where
    T: Element,
{
    name: String,
    tag: &'a str,
    r#type: (u32, bool, f64),
    #[to_device(clone)]
    trained_for: Duration,
    pair: Pair,
    tree: Tree<T>,
    array: [Buffer<T, D>; 2],
    raw: (RawBuffer, Option<RawBuffer>, Nothing),
    sorted: BTreeMap<u8, Buffer<T>>,
    hashed: HashMap<String, Buffer<T>>,
}

#[test]
fn every_part_of_a_struct_arrives() {
    let (host, (remote, device)) = (host(), Remote::new());
    let one = |value: i32| host.upload(&[value]).unwrap();
    let byte = |value: u8| host.upload(&[value]).unwrap();
    let model = Model {
        name: "model".into(),
        tag: "tag",
        r#type: (1, true, 0.1),
        trained_for: Duration::from_secs(2),
        pair: Pair(byte(1), Some(Box::new(Pair(byte(2), None)))),
        tree: Tree::Node {
            children: vec![Tree::Empty, Tree::Leaf(one(3))],
        },
        array: [one(4), one(5)],
        raw: (byte(6).into_raw(), None, Nothing),
        sorted: [(7, one(7))].into(),
        hashed: [("eight".into(), one(8))].into(),
    };
    let moved = model.to(&device).unwrap();
    assert_eq!(remote.state().allocations, 8);
    assert_eq!(
        format!("{moved:?}"),
        format!("{model:?}").replace("\"check\"", "\"remote\"")
    );
    let Tree::Node { children } = &moved.tree else {
        panic!("the variant changed")
    };
    let (Tree::Leaf(leaf), [four, five]) = (&children[1], &moved.array) else {
        panic!("the variant changed")
    };
    let all = [leaf, four, five, &moved.sorted[&7], &moved.hashed["eight"]];
    assert_eq!(all.map(|each| each.to_vec().unwrap()[0]), [3, 4, 5, 7, 8]);
    assert_eq!(moved.pair.1.unwrap().0.to_vec().unwrap(), [2]);
    assert_eq!(moved.raw.0.to_bytes().unwrap(), [6]);
    assert!(None::<Never>.to(&device).unwrap().is_none());
}

#[test]
fn a_parameter_may_be_cloned_or_give_an_associated_type() {
    trait Backend {
        type Real;
    }
    struct Single;
    impl Backend for Single {
        type Real = f32;
    }

    #[derive(ToDevice)]
    struct Holder<B: Backend, Note, F> {
        fixed: Buffer<B::Real>,
        backend: PhantomData<B>,
        #[to_device(clone)]
        note: Note,
        free: Buffer<F>,
    }

    let (host, device) = (host(), Remote::new().1);
    let holder = Holder::<Single, _, _> {
        fixed: host.upload(&[1.0]).unwrap(),
        backend: PhantomData,
        note: Duration::MAX,
        free: host.upload(&[2.0f64]).unwrap(),
    };
    let moved: Holder<Single, Duration, f32> = holder.to_as::<f32>(&device).unwrap();
    assert_eq!(moved.note, Duration::MAX);
    assert_eq!(
        [moved.fixed, moved.free].map(|each| each.to_vec().unwrap()),
        [[1.0], [2.0]]
    );
}

#[test]
fn each_view_gets_an_allocation_of_its_own_on_any_device() {
    let (host, remote) = (host(), Remote::new().1);
    for (from, to) in [(&host, &remote), (&remote, &host), (&remote, &remote)] {
        let all = from.upload_shaped([2, 2], &[1, 2, 3, 4]).unwrap();
        let repeated = all.raw().view(&[3], &[0], 1).unwrap();
        let views = (
            all.permute([1, 0]).unwrap(),
            all.slice(0, 2..).unwrap(),
            all,
        );
        let (transposed, empty, mut whole) = views.to(to).unwrap();
        whole.fill(0).unwrap();
        assert!(transposed.device() == to && transposed.raw().is_contiguous());
        assert_eq!(transposed.to_vec().unwrap(), [1, 3, 2, 4]);
        assert_eq!(empty.shape(), [0, 2]);
        assert_eq!(views.2.to_vec().unwrap(), [1, 2, 3, 4]);
        let repeated = Buffer::<i32>::try_from(repeated.to(to).unwrap()).unwrap();
        assert_eq!(repeated.to_vec().unwrap(), [2; 3]);
    }
}

#[test]
fn a_spoiled_buffer_gives_its_error_and_leaves_nothing_behind() {
    let (host, (remote, device)) = (host(), Remote::new());
    let mut both = [(); 2].map(|()| host.zeros::<f32>(2).unwrap());
    let error = spoil(&mut both[1]);
    assert_eq!(both.to(&device).unwrap_err(), error);
    assert_eq!(both.to(&host).unwrap_err(), error);
    assert_eq!(both.to_as::<f64>(&host).unwrap_err(), error);
    assert_eq!(remote.state().allocations, 0);
}
