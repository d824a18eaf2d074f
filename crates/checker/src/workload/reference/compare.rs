//! Decides whether two outputs are the same, but for rounding.

use launch::{Element, Kind, Shape};

use crate::plan::poison;
use crate::validate::{Expected, Mismatch, Origin};
use crate::workload::numbers::{is_float, number, show};
use crate::{Data, Plan};

/// The least tolerance on inputs that are very large or very small.
const EXTREME_TOLERANCE: f64 = 1e-2;

/// The tolerance when none is given: what adding in another order can change. Integers get none.
fn usual_tolerance(element: Element) -> f64 {
    match (element.kind, element.lane_bytes) {
        (Kind::Bfloat, _) => 5e-2,
        (Kind::Float, 2) => 1e-2,
        (Kind::Float, 4) => 1e-4,
        (Kind::Float, _) => 1e-10,
        _ => 0.0,
    }
}

/// Below this a number has few digits left, and fast functions flush it to zero.
fn smallest_scale(element: Element) -> f64 {
    if (element.kind, element.lane_bytes) == (Kind::Float, 2) { 1e-4 } else { 1e-30 }
}

/// How the buffer with this index differs from what is expected of it, if it does.
///
/// A value passes if it is within the tolerance times the expected one. Terms that cancel leave a
/// small value with a large error, so it also passes within the tolerance times the output's scale.
pub(super) fn difference(
    plan: &Plan,
    index: usize,
    data: Data,
    tolerance: Option<f64>,
    found: &[u8],
    expected: &[u8],
) -> Option<Mismatch> {
    if found == expected {
        return None;
    }
    let element = plan.buffers[index].element;
    let mut tolerance = tolerance.unwrap_or(usual_tolerance(element));
    if data.is_extreme() && tolerance > 0.0 {
        tolerance = tolerance.max(EXTREME_TOLERANCE);
    }
    let scale = mean_size(expected, element).min(data.magnitude()).max(smallest_scale(element));
    let error = |found: &[u8], expected: &[u8]| {
        let (a, b) = (number(found, element), number(expected, element));
        // Two large integers can differ and still round to the same double.
        let is_same = is_float(element) && (a == b || a.is_nan() && b.is_nan());
        let error = (a - b).abs() / b.abs().max(scale);
        match error {
            _ if found == expected || is_same => 0.0,
            _ if error > 0.0 => error,
            _ => f64::INFINITY,
        }
    };
    let mut mismatch = Mismatch::of_buffer(plan, index, data.name());
    let (unwritten, mut largest) = (poison(element.bytes), 0f64);
    let starts_unwritten = plan.buffers[index].role.is_unwritten();
    let elements = found.chunks(element.bytes).zip(expected.chunks(element.bytes));
    for (cell, (found, expected)) in elements.enumerate().filter(|(_, (a, b))| a != b) {
        let is_unwritten = |bytes: &[u8]| starts_unwritten && bytes == unwritten;
        let lanes = found.chunks(element.lane_bytes).zip(expected.chunks(element.lane_bytes));
        let worst = match is_unwritten(found) || is_unwritten(expected) {
            true => f64::INFINITY,
            false => lanes.map(|(a, b)| error(a, b)).fold(0.0, f64::max),
        };
        if worst > tolerance {
            largest = largest.max(worst);
            let value = |bytes| (!is_unwritten(bytes)).then(|| show(bytes, element));
            mismatch.add(cell as u64, is_unwritten(found), || {
                let found = value(found).map_or(Origin::Unwritten, Origin::Value);
                (Expected::Value(value(expected)), found)
            });
        }
    }
    mismatch.largest_error = Some(largest).filter(|it| it.is_finite() && is_float(element));
    (mismatch.wrong > 0).then_some(mismatch)
}

/// The mean size of the finite numbers that were written.
fn mean_size(bytes: &[u8], element: Element) -> f64 {
    let unwritten = poison(element.bytes);
    let written = bytes.chunks(element.bytes).filter(|it| *it != unwritten);
    let sizes = written.flat_map(|it| it.chunks(element.lane_bytes)).map(|it| number(it, element));
    let finite = sizes.filter(|size| size.is_finite());
    let (sum, count) = finite.fold((0.0, 0.0), |(sum, count), it| (sum + it.abs(), count + 1.0));
    sum / f64::max(count, 1.0)
}

impl Mismatch {
    /// How the plan's buffer with this index differs from `expected`, for a workload that works
    /// the output out by itself. A `tolerance` of 0 asks for the very same numbers. `fill` names
    /// the input that showed it.
    pub fn within(
        tolerance: f64,
        plan: &Plan,
        index: usize,
        fill: &'static str,
        found: &[u8],
        expected: &[u8],
    ) -> Option<Self> {
        let mut mismatch = difference(plan, index, Data::PLAIN, Some(tolerance), found, expected)?;
        mismatch.fill = fill;
        Some(mismatch)
    }

    /// A buffer with an element for each cell is drawn as the matrix, and any other as one row.
    fn of_buffer(plan: &Plan, index: usize, fill: &'static str) -> Self {
        let buffer = &plan.buffers[index];
        let is_matrix = buffer.elements == plan.shape.cells();
        let shape = if is_matrix { plan.shape } else { Shape::new(1, buffer.elements) };
        Self::none(&buffer.name, fill, shape)
    }
}
