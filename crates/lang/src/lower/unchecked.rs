//! `get_unchecked` and `get_unchecked_mut`.

use lanework_ir::{Access, Op, Scalar};

use super::builtin::{Call, Class, Family, access_of};
use super::value::Val;
use super::{Flow, Lowering};

pub(super) const FAMILY: Family = Family {
    names: &["get_unchecked", "get_unchecked_mut"],
    changing: &["get_unchecked_mut"],
    lower: |this, call| match this.peek(&call.receiver) {
        Class::Array | Class::Memory => this.unchecked(call, access_of(call.name)).map(Some),
        _ => Ok(None),
    },
};

impl Lowering<'_> {
    /// The element is reached as any other is. Its indices tell the compilers to leave the checks out.
    fn unchecked(&mut self, call: &Call, access: Access) -> Flow<Val> {
        let mut place = self.checked(call.receiver.clone(), access);
        let indices = match self.arguments(call)?.pop() {
            Some(index @ (Val::Scalar(_) | Val::Array(_))) => index.scalars().to_vec(),
            _ => {
                return Err(self.refuse(
                    "an unchecked index must name one element",
                    "take a sub-slice with `[..]`",
                ));
            }
        };
        for mut index in indices {
            // An array stays in registers for as long as its indices are constants.
            if self.peek(&place) == Class::Memory || self.constant(index).is_none() {
                index = self.b.value(Op::Unchecked, &[index], Scalar::U64);
            }
            place = self.element(place, index, access)?;
        }
        Ok(Val::Ref(self.checked(place, access)))
    }
}
