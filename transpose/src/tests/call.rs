//! One call of the library, and the check of every byte that it leaves in the destination.

use std::fmt::Debug;

use super::formats::converted;
use crate::card::Card;
use crate::cast::Elements;
use crate::plan::{Family, Plan};
use crate::problem::{Buffer, Problem};
use crate::tensor::Tensor;
use crate::{Cast, Layout, Permutation};

#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    pub method: Method<'a>,
    pub bytes: usize,
    pub src: View,
    pub dst: View,
    pub card: Card,
}

#[derive(Debug, Clone, Copy)]
pub enum Method<'a> {
    Transpose(Layout),
    InPlace(Layout),
    Permute(Permutation<'a>, Option<Cast>),
}

/// Where an operand lies in its allocation, which has not one element to spare at the end.
#[derive(Debug, Clone, Copy)]
pub struct View {
    pub offset: usize,
    pub end: usize,
}

/// Makes a call on the two allocations, and returns the destination's. In place, there is one.
pub type Device<'a> = &'a dyn Fn(&Call, &[u8], &[u8]) -> Vec<u8>;

impl Call<'_> {
    pub fn cast(&self) -> Option<Cast> {
        if let Method::Permute(_, cast) = self.method { cast } else { None }
    }

    pub fn dst_bytes(&self) -> usize {
        self.cast().map_or(self.bytes, |cast| cast.to.bytes())
    }

    fn buffers(&self, src: u64, dst: u64) -> [Buffer; 2] {
        let buffer = |address: u64, View { offset, end }, bytes: usize| Buffer {
            address: address + (offset * bytes) as u64,
            len: end - offset,
        };
        [buffer(src, self.src, self.bytes), buffer(dst, self.dst, self.dst_bytes())]
    }

    /// A transpose's problem, for allocations at these addresses.
    pub fn problem_at(&self, src: u64, dst: u64) -> Option<Problem> {
        let [from, to] = self.buffers(src, dst);
        match self.method {
            Method::Transpose(layout) => Problem::between(from, to, layout, self.bytes).unwrap(),
            Method::InPlace(layout) => Problem::within(to, layout, self.bytes).unwrap(),
            Method::Permute(..) => self.tensor_at(src, dst)?.as_matrices(),
        }
    }

    /// The same as a tensor, for a call between two buffers.
    pub fn tensor_at(&self, src: u64, dst: u64) -> Option<Tensor> {
        let Method::Permute(permutation, cast) = self.method else {
            return self.problem_at(src, dst).as_ref().map(Tensor::of_matrices);
        };
        let [src, dst] = self.buffers(src, dst);
        let elements = cast.map_or(Elements::Bytes(self.bytes), Elements::Cast);
        Tensor::new(src, dst, permutation, elements).unwrap()
    }

    /// The launch, for allocations at these addresses. `None` if there is nothing to move.
    pub fn plan_at(&self, src: u64, dst: u64) -> Option<Plan> {
        let plan = match self.method {
            Method::InPlace(_) => Plan::in_place(&self.problem_at(src, dst)?, &self.card),
            _ => Plan::of_tensor(&self.tensor_at(src, dst)?, &self.card),
        };
        Some(plan.unwrap())
    }
}

/// Something to try.
pub trait Checkable: Debug + Sized {
    fn call(&self) -> Call<'_>;

    /// The same, planned for another card.
    fn on(self, card: Card) -> Self;

    /// The same, done by this family if that offers to.
    fn by(self, family: Family) -> Self {
        let card = Card { favourite: Some(family), ..self.call().card };
        self.on(card)
    }

    /// A plain loop over the elements: the place of each in the source's allocation, and in the
    /// destination's.
    fn moves(&self) -> impl Iterator<Item = (usize, usize)>;

    /// The launch, for allocations that do not exist.
    fn plan(&self) -> Plan {
        self.call().plan_at(1 << 50, 1 << 51).expect("the case is not empty")
    }

    /// Checks every byte of the destination's allocation, the gaps too. An element too narrow
    /// for its index holds one digit of it, with a pass for each digit.
    fn check(&self, device: Device) {
        let call = self.call();
        let (bytes, in_place) = (call.bytes, matches!(call.method, Method::InPlace(_)));
        let (cast, dst_bytes) = (call.cast(), call.dst_bytes());
        let span = |index: usize, bytes: usize| index * bytes..(index + 1) * bytes;
        let index_bytes = call.src.end.next_power_of_two().ilog2().div_ceil(8).max(1) as usize;
        for digit in 0..index_bytes.div_ceil(bytes) {
            let mut src = vec![0; call.src.end * bytes];
            for (index, element) in src.chunks_exact_mut(bytes).enumerate() {
                element.copy_from_slice(&name(index)[span(digit, bytes)]);
            }
            if cast.is_some() {
                // Numbers near 1 stay apart in every format. Most others would be 0 or too large.
                src.iter_mut()
                    .skip(bytes - 1)
                    .step_by(bytes)
                    .for_each(|top| *top = *top & 0x83 | 0x3c);
            }
            let mut dst: Vec<_> =
                (0..call.dst.end * dst_bytes).map(|at| (at % 251) as u8).collect();
            if in_place {
                dst.clone_from(&src);
            }
            let mut expected = dst.clone();
            for (from, to) in self.moves() {
                let (element, to) = (&src[span(from, bytes)], span(to, dst_bytes));
                match cast {
                    Some(cast) => expected[to.clone()].copy_from_slice(&converted(cast, element)),
                    None => expected[to.clone()].copy_from_slice(element),
                }
                if !in_place {
                    to.for_each(|at| dst[at] = !expected[at]);
                }
            }
            let actual = device(&call, &src, &dst);
            let wrong = (0..expected.len()).find(|&at| actual[at] != expected[at]);
            assert_eq!(wrong.map(|at| at / dst_bytes), None, "first wrong element of {self:?}");
        }
    }
}

/// An odd multiplier keeps names distinct and stirs all their bits, so some are NaNs.
fn name(index: usize) -> [u8; 16] {
    (index as u128).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).to_le_bytes()
}
