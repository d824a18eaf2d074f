//! Closes the gaps in a launch.
//!
//! The user's options come first, then the file's own `<<<...>>>`, and then stated defaults. A
//! launch that the file makes but that cannot be read is refused. Nothing here looks at whether
//! the kernel passes.

mod buffers;
mod call;
mod compiled_in;
mod draft;
mod grid;
mod lengths;
pub(crate) mod names;
mod reading;
mod signature;
mod size;
mod survey;
mod threads;

use anyhow::Result;
use launch::{Call, ELEMENT_BYTES, Formula, Launch};

pub(crate) use reading::{Origin, Reading, Size};

use crate::bind::{ensure_maps_are_described, parameters};
use crate::validate::Operation;
use crate::{Check, Plan, Program};
use call::HostLaunch;
use signature::Signature;

/// What a plan is wanted for. It sets the size, where nothing else does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Faults,
    Speed,
}

pub(crate) struct Settler<'a> {
    program: &'a Program,
    check: &'a Check<'a>,
    purpose: Purpose,
}

/// What a kernel's parameters are taken to mean.
#[derive(Clone, Copy)]
struct Meaning<'a> {
    /// The parameters that are the rows and the columns, or the only size.
    sides: &'a [usize],
    /// Whether the only size is the length of a vector.
    is_vector: bool,
    element_bytes: Option<usize>,
}

impl<'a> Settler<'a> {
    pub fn new(program: &'a Program, check: &'a Check<'a>, purpose: Purpose) -> Self {
        Self { program, check, purpose }
    }

    /// Each of the file's launches that is to be checked, or else one `None`.
    pub fn calls(&self) -> Vec<Option<&'a Call>> {
        let mut calls = self.program.code.build.calls_of(self.program.symbol());
        // A launch that the program never reaches says nothing.
        calls.retain(|call| !call.is_never_made());
        if self.check.launch.places_threads() || self.check.size.is_some() {
            // A loop over sizes or blocks is all the same to a user who has chosen one.
            calls.dedup_by(|a, b| self.check.launch.places_threads() || a.line == b.line);
        }
        if calls.is_empty() { vec![None] } else { calls.into_iter().map(Some).collect() }
    }

    /// The likeliest plan of the file's first launch.
    pub fn first_plan(&self) -> Result<Plan> {
        let reading = self.readings(self.calls()[0], "")?.remove(0);
        reading.plan(self.check, reading.shape)
    }

    /// Each way to understand the kernel's parameters, the likeliest first. There is at least one.
    ///
    /// Only a transpose or a copy can have several. Its signature may leave open which size is the
    /// rows, or what an element is, and the kernel is right if it is right for one such matrix.
    pub fn readings(&self, call: Option<&Call>, source: &str) -> Result<Vec<Reading>> {
        let Check { launch, workload, size, .. } = self.check;
        ensure_maps_are_described(self.program, launch)?;
        let (signature, is_matrix) = (self.signature(launch), workload.moves().is_some());
        let (mut orders, mut elements) = (signature.sides(), vec![launch.element_bytes]);
        if is_matrix && launch.args.is_empty() {
            signature.ensure_two_matrices()?;
        }
        if !is_matrix || !launch.args.is_empty() || size.is_some_and(|it| it.rows == it.cols) {
            orders.truncate(1);
        }
        if is_matrix && launch.element_bytes.is_none() && signature.may_hide_floats() {
            elements.push(Some(ELEMENT_BYTES));
        }

        let mut readings = Vec::new();
        for (element_bytes, sides) in
            elements.iter().flat_map(|&a| orders.iter().map(move |b| (a, b)))
        {
            let meaning = Meaning { sides, is_vector: false, element_bytes };
            let reading = match self.as_a_vector(call, meaning)? {
                Some(vector) => vector,
                None => self.draft(call, meaning)?,
            };
            let shapes = match is_matrix && size.is_none() && reading.takes_no_size() {
                true => reading.compiled_sizes(self.check, source)?,
                false => Vec::new(),
            };
            let guess = |(shape, size)| Reading { shape, size, ..reading.clone() };
            let guesses: Vec<_> = shapes.into_iter().map(guess).collect();
            for reading in if guesses.is_empty() { vec![reading] } else { guesses } {
                readings.push(self.finish(reading, call)?);
            }
        }
        Ok(readings)
    }

    fn signature(&self, launch: &Launch) -> Signature<'a> {
        let is_matrix = self.check.workload.moves().is_some();
        Signature {
            program: self.program,
            parameters: parameters::of(self.program, launch, is_matrix),
        }
    }

    /// A kernel with one size and one row of threads works on a vector, unless it reaches as far as
    /// a square matrix with that side.
    fn as_a_vector(&self, call: Option<&Call>, meaning: Meaning) -> Result<Option<Reading>> {
        let Check { launch, workload, .. } = self.check;
        if meaning.sides.len() != 1
            || !launch.args.is_empty()
            || workload.moves() == Some(Operation::Transpose)
        {
            return Ok(None);
        }
        let vector = self.draft(call, Meaning { is_vector: true, ..meaning })?;
        let plan = vector.plan(self.check, vector.shape)?;
        let is_flat = match (&vector.launch.grid, vector.origin) {
            (_, Origin::Default) => grid::is_flat(self.program, plan.block),
            (Some([_, y, z]), _) => [y, z] == [&Formula::Number(1); 2],
            (None, _) => false,
        };
        let is_vector = is_flat && plan.block[1] == 1 && !vector.is_really_a_matrix(self.check)?;
        Ok(is_vector.then_some(vector))
    }

    /// Looks at what the kernel does, for the default grid and for the buffers' roles.
    fn finish(&self, mut reading: Reading, call: Option<&Call>) -> Result<Reading> {
        if reading.origin == Origin::Default {
            reading.cover_the_data(self.check)?;
            if reading.size == Size::Open {
                reading.shape = reading.usual_size(self.check, self.purpose)?;
            }
        }
        if self.check.launch.args.is_empty() {
            let host = call.map(|call| HostLaunch::new(call, &[]));
            let signature = self.signature(&reading.launch);
            reading.settle_roles(self.check, &signature, host.as_ref())?;
            if self.check.workload.moves().is_none() {
                reading.settle_lengths(self.check, &signature)?;
            }
        } else if let Some(operation) = self.check.workload.moves() {
            operation.ensure_whole_matrices(&reading.plan(self.check, reading.shape)?)?;
        }
        Ok(reading)
    }
}
