//! The file's own launch, with its sizes turned into `rows` and `cols`.

use std::collections::BTreeMap;

use launch::{Call, Formula, Item, Operator, Parameter, Passed, Role, Shape};

/// A launch in the host's code, and what each of its sizes stands for.
pub(super) struct HostLaunch<'a> {
    pub call: &'a Call,
    meanings: BTreeMap<&'a str, Formula>,
}

impl<'a> HostLaunch<'a> {
    /// `items` has what is settled so far. A size that the host passes for such an item follows it.
    /// Any other keeps the file's own value. With none, as the inner side of a product, it differs
    /// from both the rows and the columns, so that no two can be mixed up unseen.
    pub fn new(call: &'a Call, items: &[Option<Item>]) -> Self {
        let mut meanings = BTreeMap::new();
        for (passed, item) in call.arguments.iter().zip(items) {
            if let (Passed::Whole(Formula::Size(name)), Some(value)) = (passed, formula_of(item)) {
                meanings.entry(&**name).or_insert(value);
            }
        }
        let has_sides = meanings.values().any(|it| *it == Formula::ROWS)
            && meanings.values().any(|it| *it == Formula::COLS);
        let third = match has_sides {
            true => Formula::ROWS.join(Operator::Add, Formula::COLS),
            false => Formula::COLS,
        };
        for size in &call.sizes {
            meanings.entry(&size.name).or_insert(size.value.map_or(third.clone(), Formula::Number));
        }
        Self { call, meanings }
    }

    /// One of the call's formulas, in `rows` and `cols`.
    pub fn translate(&self, formula: &Formula) -> Formula {
        let translated = match formula {
            Formula::Number(_) => formula.clone(),
            Formula::Size(name) => self.meanings.get(&**name).unwrap_or(formula).clone(),
            Formula::Binary(operator, sides) => {
                self.translate(&sides[0]).join(*operator, self.translate(&sides[1]))
            }
        };
        translated.evaluate(&|_| None).map_or(translated, Formula::Number)
    }

    /// The whole number that it passes for a parameter.
    pub fn whole(&self, index: usize) -> Option<Formula> {
        match self.call.arguments.get(index)? {
            Passed::Whole(formula) => Some(self.translate(formula)),
            _ => None,
        }
    }

    /// The file's own value of that number, and whether the program can be run with another.
    pub fn own_value(&self, index: usize) -> Option<(u64, bool)> {
        let Passed::Whole(formula) = self.call.arguments.get(index)? else { return None };
        let size = |name: &str| self.call.sizes.iter().find(|size| size.name == name);
        let value = formula.evaluate(&|name| size(name)?.value)?.try_into().ok()?;
        Some((value, matches!(formula, Formula::Size(name) if size(name)?.is_open)))
    }

    /// The item for a parameter, or why there is none. A buffer gets `role` for now.
    pub fn item(
        &self,
        index: usize,
        parameter: &Parameter,
        role: Role,
    ) -> Result<Item, Option<&str>> {
        match self.call.arguments.get(index) {
            Some(Passed::Whole(formula)) => Ok(match self.translate(formula) {
                Formula::Number(number) => Item::Number(number.to_string()),
                formula => Item::Size(formula),
            }),
            Some(Passed::Fraction(number)) => Ok(Item::Number(number.to_string())),
            Some(Passed::Buffer { name, bytes, .. }) => {
                let elements = bytes.as_ref().map(|it| divided(it, parameter.element.bytes as i64));
                let buffer = Item::Buffer(role, elements.map(|it| self.translate(&it)));
                let has_name =
                    |it: &&Passed| matches!(it, Passed::Buffer { name: own, .. } if own == name);
                Ok(match self.call.arguments.iter().filter(has_name).count() {
                    1 => buffer,
                    _ => Item::Named(name.clone(), Box::new(buffer)),
                })
            }
            _ if parameter.is_pointer => Ok(Item::Buffer(role, None)),
            Some(Passed::Unknown(why)) => Err(Some(why)),
            None => Err(None),
        }
    }

    /// Whether it passes a number that only an open size sets, and that size is no side.
    pub fn invents(&self, index: usize) -> bool {
        let Some(Passed::Whole(Formula::Size(name))) = self.call.arguments.get(index) else {
            return false;
        };
        let is_passed_before = self.call.arguments[..index].contains(&self.call.arguments[index]);
        let has_value = self.call.sizes.iter().any(|it| it.name == *name && it.value.is_some());
        !is_passed_before && !has_value
    }

    /// What the host left in the buffer that it passes for a parameter.
    pub fn role(&self, index: usize) -> Option<Role> {
        match self.call.arguments.get(index)? {
            Passed::Buffer { role, .. } => *role,
            _ => None,
        }
    }

    /// Whether the host passes these very sizes. If not, its grid and buffers are for other ones.
    pub fn agrees_with(&self, items: &[Option<Item>], sizes: &[usize], shape: Shape) -> bool {
        sizes.iter().all(|&index| match (self.whole(index), formula_of(&items[index])) {
            (Some(passed), Some(given)) => passed.at(shape) == given.at(shape),
            _ => true,
        })
    }
}

/// `bytes / each`, which is most often written as `count * sizeof(T)`.
fn divided(bytes: &Formula, each: i64) -> Formula {
    match bytes {
        Formula::Binary(Operator::Multiply, sides) if sides[1] == Formula::Number(each) => {
            sides[0].clone()
        }
        Formula::Binary(Operator::Multiply, sides) if sides[0] == Formula::Number(each) => {
            sides[1].clone()
        }
        _ => bytes.clone().join(Operator::Divide, Formula::Number(each)),
    }
}

fn formula_of(item: &Option<Item>) -> Option<Formula> {
    match item.as_ref()? {
        Item::Size(formula) => Some(formula.clone()),
        Item::Number(text) => text.parse().ok().map(Formula::Number),
        _ => None,
    }
}
