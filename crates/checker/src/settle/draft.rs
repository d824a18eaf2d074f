//! A first reading of a launch, from all that the user, the file and the signature say.

use anyhow::Result;
use launch::{Call, Formula, Item, Launch, Shape};

use super::call::HostLaunch;
use super::signature::Signature;
use super::{Meaning, Origin, Reading, Settler, Size};

impl Settler<'_> {
    /// The kernel itself is not looked at, so the default grid and the roles are not set yet.
    pub(super) fn draft(&self, call: Option<&Call>, meaning: Meaning) -> Result<Reading> {
        let mut launch =
            Launch { element_bytes: meaning.element_bytes, ..self.check.launch.clone() };
        let signature = self.signature(&launch);
        let mut items: Vec<_> = launch.args.iter().cloned().map(Some).collect();
        if items.is_empty() {
            items.resize(signature.parameters.len(), None);
            let sides =
                if meaning.is_vector { &[Item::COLS][..] } else { &[Item::ROWS, Item::COLS] };
            meaning.sides.iter().zip(sides).for_each(|(&at, side)| items[at] = Some(side.clone()));
        }
        // With the wrong number of items, binding them says so.
        let call = call.filter(|_| items.len() == signature.parameters.len());
        let host = call.map(|call| HostLaunch::new(call, &items));

        let asked = self.check.size.map(|size| match meaning.is_vector {
            true => Shape::new(1, if size.rows == size.cols { size.cols } else { size.cells() }),
            false => size,
        });
        // Numbers in `--args` are the same at every size, so any size shows whether they agree.
        let is_hosts_size = |host: &&HostLaunch| match (asked, launch.args.is_empty()) {
            (None, true) => true,
            (None, false) => {
                let numbers: Vec<_> = (items.iter())
                    .map(|item| item.clone().filter(|it| matches!(it, Item::Number(_))))
                    .collect();
                host.agrees_with(&numbers, &signature.sizes(), Shape::square(1))
            }
            (Some(shape), _) => host.agrees_with(&items, &signature.sizes(), shape),
        };
        let same_size = host.as_ref().filter(is_hosts_size);

        let sides = sides(&items, same_size);
        let mut args = Vec::new();
        for (index, item) in items.iter().enumerate() {
            args.push(match item {
                Some(item) => item.clone(),
                None => self.open_item(index, &signature, host.as_ref(), same_size.is_some())?,
            });
        }
        launch.args = args;
        let mut reading = Reading {
            program: self.program.clone(),
            launch,
            origin: Origin::User,
            block: None,
            shared_bytes: None,
            conditions: Vec::new(),
            sides,
            shape: Shape::square(1),
            size: Size::Only,
        };
        self.place_threads(&mut reading, host.as_ref(), same_size.is_some())?;
        let is_square_only = self.check.launch.args.is_empty() && meaning.sides.len() == 1;
        let files_size = same_size.and_then(|host| reading.files_size(host));
        (reading.shape, reading.size) = match (asked, files_size) {
            (Some(shape), _)
                if is_square_only && !meaning.is_vector && shape.rows != shape.cols =>
            {
                return signature.not_square(shape);
            }
            (Some(shape), _) => (shape, Size::Only),
            (None, Some(own)) => own,
            (None, None) => {
                let size = if reading.is_for_one_size() { Size::Only } else { Size::Open };
                (reading.usual_size(self.check, self.purpose)?, size)
            }
        };
        Ok(reading)
    }

    /// The item for a parameter that is no side of the matrix.
    fn open_item(
        &self,
        index: usize,
        signature: &Signature,
        host: Option<&HostLaunch>,
        is_hosts_size: bool,
    ) -> Result<Item> {
        let (parameter, role) = (&signature.parameters[index], signature.likely_role(index));
        match host {
            Some(host) if host.invents(index) && !signature.sizes().contains(&index) => {
                signature.no_value(index, None)
            }
            Some(host) if is_hosts_size || !parameter.is_pointer => {
                host.item(index, parameter, role).or_else(|why| signature.no_value(index, why))
            }
            _ if parameter.is_pointer => Ok(Item::Buffer(role, None)),
            _ => signature.no_value(index, None),
        }
    }
}

/// The rows and columns that the kernel gets, as formulas of those that are asked for.
fn sides(items: &[Option<Item>], host: Option<&HostLaunch>) -> [Formula; 2] {
    let side = |side: Formula| {
        let index = items.iter().position(|item| *item == Some(Item::Size(side.clone())))?;
        Some(host.and_then(|host| host.whole(index)).unwrap_or(side))
    };
    match (side(Formula::ROWS), side(Formula::COLS)) {
        (Some(rows), Some(cols)) => [rows, cols],
        (Some(side), None) => [side.clone(), side],
        (None, Some(length)) => [Formula::Number(1), length],
        (None, None) => [Formula::ROWS, Formula::ROWS],
    }
}
