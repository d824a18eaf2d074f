//! Matches a kernel's parameters with buffers and sizes. What the signature leaves open gives
//! several plans to try; what no trial could settle is refused.

mod item;
mod maps;
mod names;

use anyhow::{Context, Result, bail, ensure};
use compiler::{Element, Kind, Parameter};

pub use item::Item;
use names::Meaning;

use crate::{Argument, Expect, Geometry, Plan, Program, Request, Role, Value};

/// The largest element that is moved as one.
const LARGEST_ELEMENT: usize = 16;

/// A kernel with what is known of its parameters.
pub(crate) struct Signature<'a> {
    program: &'a Program,
    parameters: Vec<Parameter>,
    /// Whether the types are the compiler's. PTX alone has only their sizes.
    is_typed: bool,
}

impl<'a> Signature<'a> {
    pub fn new(program: &'a Program, parameters: Option<&[Parameter]>, geometry: Geometry) -> Self {
        let sizes = program.kernel().parameter_bytes();
        let parameters = parameters.filter(|parameters| parameters.len() == sizes.len());
        // With sizes alone, the first two of 8 bytes are taken for pointers to floats.
        let mut pointers = 0..2;
        let mut is_buffer =
            |bytes| (bytes == 8 || maps::is_one(bytes, geometry)) && pointers.next().is_some();
        let untyped = sizes.iter().map(|&bytes| match is_buffer(bytes) {
            true => Parameter::new(true, Element::FLOAT),
            false => Parameter::new(false, Element::scalar(Kind::Signed, bytes)),
        });
        let is_typed = parameters.is_some();
        let mut parameters = parameters.map_or_else(|| untyped.collect(), Vec::from);
        maps::treat_as_pointers(&mut parameters, sizes, geometry);
        Self { program, parameters, is_typed }
    }

    /// The ways to launch the kernel as asked, the likeliest first. There is at least one.
    pub fn plans(&self, request: &Request) -> Result<Vec<Plan>> {
        maps::ensure_described(self.program, request.geometry)?;
        let readings = match &request.arguments {
            Some(items) => vec![items.clone()],
            None => self
                .readings(request)
                .map_err(|why| anyhow::anyhow!("{why:#}\n{}", self.how_to_say()))?,
        };
        let mut plans = Vec::new();
        for as_floats in self.element_choices(request) {
            for items in &readings {
                plans.push(self.plan(request, items, as_floats)?);
            }
        }
        Ok(plans)
    }

    /// `float4*`, `char*` and `void*` are often just a way to reach a matrix of floats.
    fn element_choices(&self, request: &Request) -> Vec<bool> {
        let mut elements = self.parameters.iter().filter(|it| it.is_pointer).map(|it| it.element);
        let may_hide_floats = |it: Element| {
            it.bytes != 4 && (it.bytes != it.lane_bytes || it.bytes == 1 || it.bytes == 8)
        };
        match request.expect {
            _ if request.geometry.element_bytes.is_some() => vec![false],
            Expect::Moved if elements.clone().any(|it| it.kind == Kind::Void) => vec![true],
            Expect::Moved if elements.any(may_hide_floats) => vec![false, true],
            _ => vec![false],
        }
    }

    fn plan(&self, request: &Request, items: &[Item], as_floats: bool) -> Result<Plan> {
        ensure!(
            items.len() == self.parameters.len(),
            "--args has {} items, but `{}` has {} parameters: {}",
            items.len(),
            self.program.name(),
            self.parameters.len(),
            self.names().join(", ")
        );
        let argument = |(index, item): (usize, &Item)| {
            let name =
                self.parameters[index].name.clone().unwrap_or_else(|| item.name(index, items));
            let bytes = self.program.kernel().parameter_bytes()[index];
            let value = self.value(index, item, request, as_floats);
            let value =
                value.with_context(|| format!("the parameter `{name}` cannot take `{item}`"))?;
            let tensor_map = maps::layout(bytes, &value, request)
                .with_context(|| format!("for the parameter `{name}`"))?;
            Ok(Argument { name, item: item.clone(), value, tensor_map })
        };
        let arguments = items.iter().enumerate().map(argument).collect::<Result<_>>()?;
        Ok(Plan::new(self.program, request, arguments))
    }

    fn value(
        &self,
        index: usize,
        item: &Item,
        request: &Request,
        as_floats: bool,
    ) -> Result<Value> {
        let mut parameter = self.parameters[index].clone();
        let bytes = self.program.kernel().parameter_bytes()[index];
        let is_map = maps::is_one(bytes, request.geometry);
        if !self.is_typed && !is_map {
            // Only the item can say what the PTX does not.
            parameter.is_pointer = bytes == 8 && matches!(item, Item::Buffer(..));
            parameter.element = match item {
                Item::Buffer(..) => Element::FLOAT,
                Item::Number(text) if text.parse::<i128>().is_err() => {
                    Element::scalar(Kind::Float, bytes)
                }
                _ => Element::scalar(Kind::Signed, bytes),
            };
        }
        let number = match item {
            &Item::Buffer(role, elements) => {
                ensure!(parameter.is_pointer, "it is no pointer; give `rows`, `cols` or a number");
                ensure!(role == Role::In || !parameter.is_const, "it points to `const`; give `in`");
                let is_float = as_floats || parameter.element.kind == Kind::Void;
                // A kernel that computes may mix types, so its pointers keep their own.
                let is_matrix = is_map || !self.is_typed || matches!(request.expect, Expect::Moved);
                let element = match request.geometry.element_bytes.filter(|_| is_matrix) {
                    Some(1) => Element::scalar(Kind::Unsigned, 1),
                    Some(bytes) => Element::scalar(Kind::Float, bytes),
                    None if is_float => Element::FLOAT,
                    None => parameter.element,
                };
                ensure!(
                    element.kind != Kind::Pointer && element.bytes <= LARGEST_ELEMENT,
                    "only elements of 1 to {LARGEST_ELEMENT} bytes that hold no pointer can be filled; `episodes exec` runs the whole program"
                );
                let elements = elements.unwrap_or(request.shape.cells());
                return Ok(Value::Buffer { role, element, elements });
            }
            Item::Rows => request.shape.rows.to_string(),
            Item::Cols => request.shape.cols.to_string(),
            Item::Number(text) => text.clone(),
        };
        ensure!(!is_map, "it is a tensor map; give `in`, `out` or `zeros`");
        if parameter.is_pointer {
            ensure!(
                number == "0",
                "it is a pointer; give `in`, `out`, `zeros`, or 0 for a null one"
            );
            return Ok(Value::Bytes(vec![0; bytes]));
        }
        item::encode(&number, parameter.element).map(Value::Bytes)
    }

    /// Each list of items that the signature allows.
    fn readings(&self, request: &Request) -> Result<Vec<Vec<Item>>> {
        let (roles, sizes) = (self.roles(request)?, self.sizes(request)?);
        let combine = |roles: &Vec<Role>, sizes: &Vec<Item>| {
            let (mut roles, mut sizes) = (roles.iter(), sizes.iter());
            let next = |parameter: &Parameter| match parameter.is_pointer {
                true => roles.next().map(|&role| Item::Buffer(role, None)),
                false => sizes.next().cloned(),
            };
            self.parameters.iter().filter_map(next).collect()
        };
        Ok(roles.iter().flat_map(|roles| sizes.iter().map(|sizes| combine(roles, sizes))).collect())
    }

    fn roles(&self, request: &Request) -> Result<Vec<Vec<Role>>> {
        let name = self.program.name();
        let pointers: Vec<_> = self.parameters.iter().filter(|it| it.is_pointer).collect();
        let writable = pointers.iter().filter(|it| !it.is_const).count();
        let by_const =
            |role| pointers.iter().map(|it| if it.is_const { Role::In } else { role }).collect();
        match (&request.expect, &pointers[..]) {
            // Nothing is compared, so what matters is that no read is called undefined by mistake.
            (Expect::Nothing, _) if writable == pointers.len() => Ok(vec![by_const(Role::In)]),
            (Expect::Nothing, _) => Ok(vec![by_const(Role::Zeros)]),
            (Expect::Reference(_), _) if writable == 1 && pointers.len() > 1 => {
                Ok(vec![by_const(Role::Zeros)])
            }
            (Expect::Reference(_), _) => {
                let by_name = |pointer: &&Parameter| match names::meaning(pointer) {
                    _ if pointer.is_const => Some(Role::In),
                    meaning => {
                        meaning.map(|it| if it == Meaning::Input { Role::In } else { Role::Zeros })
                    }
                };
                let roles = pointers.iter().map(by_name).collect::<Option<_>>();
                Ok(vec![roles.with_context(|| format!("neither `const` nor their names tell the inputs of `{name}` from its outputs"))?])
            }
            (Expect::Moved, [_, _]) if writable == 1 => Ok(vec![by_const(Role::Out)]),
            (Expect::Moved, [first, second]) if writable == 2 => {
                let orders = [vec![Role::Out, Role::In], vec![Role::In, Role::Out]];
                Ok(names::orders(first, second, [Meaning::Output, Meaning::Input], orders))
            }
            (Expect::Moved, _) => bail!(
                "`{name}` must take (float* out, const float* in), of any type and in any order, and its sizes; but {} of its parameters are pointers, and {writable} of them can be written through",
                pointers.len()
            ),
        }
    }

    fn sizes(&self, request: &Request) -> Result<Vec<Vec<Item>>> {
        let (kernel, names) = (self.program.name(), self.names());
        let mut sizes = Vec::new();
        for (parameter, name) in self.parameters.iter().zip(names).filter(|(it, _)| !it.is_pointer)
        {
            let element = parameter.element;
            let is_whole = matches!(element.kind, Kind::Signed | Kind::Unsigned);
            ensure!(
                is_whole
                    && element.bytes == element.lane_bytes
                    && sizes.len() < 2
                    && names::may_be_a_size(parameter),
                "nothing says what value `{name}` of `{kernel}` should have"
            );
            sizes.push(parameter);
        }
        let shape = request.shape;
        match sizes[..] {
            [first, second] => {
                let orders = [vec![Item::Rows, Item::Cols], vec![Item::Cols, Item::Rows]];
                let mut orders =
                    names::orders(first, second, [Meaning::Rows, Meaning::Cols], orders);
                if shape.rows == shape.cols {
                    orders.truncate(1);
                }
                ensure!(
                    orders.len() == 1 || matches!(request.expect, Expect::Moved),
                    "the names of its sizes do not say which is the rows of `{kernel}`"
                );
                Ok(orders)
            }
            [_] if shape.rows != shape.cols => bail!(
                "`{kernel}` takes one size, n, so the matrix must be square; {shape} needs (out, in, rows, cols)"
            ),
            _ => Ok(vec![vec![Item::Rows; sizes.len()]]),
        }
    }

    fn names(&self) -> Vec<String> {
        let name = |(index, it): (usize, &Parameter)| {
            it.name.clone().unwrap_or(format!("parameter {}", index + 1))
        };
        self.parameters.iter().enumerate().map(name).collect()
    }

    /// An example of `--args` for this very kernel.
    fn how_to_say(&self) -> String {
        let item = |it: &Parameter| match (it.is_pointer, names::meaning(it)) {
            (true, meaning) if it.is_const || meaning == Some(Meaning::Input) => "in",
            (true, _) => "out",
            (false, Some(Meaning::Cols)) => "cols",
            (false, _) if it.element.kind != Kind::Float && names::may_be_a_size(it) => "rows",
            (false, _) => "1",
        };
        let items: Vec<_> = self.parameters.iter().map(item).collect();
        format!(
            "Give one item for each of ({}), as in `--args {}`. If it is no transpose, add `--expect nothing` or `--expect REFERENCE.cu`.",
            self.names().join(", "),
            items.join(",")
        )
    }
}
