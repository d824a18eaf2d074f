//! Gives each parameter of a kernel its value, as a launch says. Nothing is guessed here.

pub(crate) mod parameters;
mod tensor_map;

use anyhow::{Context, Result, bail, ensure};
use launch::{Element, Item, Kind, Launch, Parameter, Role, Shape};
use simulator::TensorMap;

pub use tensor_map::MapLayout;
pub(crate) use tensor_map::ensure_maps_are_described;

use crate::workload::encode_lane;
use crate::{Argument, Arrays, Budget, Buffer, Plan, Program, Value, Workload};

/// The largest element that is moved as one.
const LARGEST_ELEMENT: usize = 16;

/// Makes the plan of some launches over one matrix.
pub(crate) struct Binder<'a> {
    pub workload: &'a dyn Workload,
    pub arrays: &'a Arrays,
    pub shape: Shape,
    pub budget: Budget,
}

impl Program {
    /// Its launch over a matrix, just as declared. A block or tile that is left open is the usual
    /// one, and arguments that are left open are the workload's.
    pub fn plan(&self, launch: &Launch, workload: &dyn Workload, shape: Shape) -> Result<Plan> {
        let budget = if workload.moves().is_some() { Budget::MOVING } else { Budget::USUAL };
        Binder { workload, arrays: &Arrays::new(), shape, budget }.plan(&[(self, launch)])
    }
}

impl Binder<'_> {
    /// The plan of the last of these launches, with the others before it.
    pub fn plan(&self, launches: &[(&Program, &Launch)]) -> Result<Plan> {
        ensure!(self.shape.cells() > 0, "a matrix of {} is empty; give another --size", self.shape);
        let (_, last) = launches.last().context("there is no launch")?;
        self.workload.ensure_it_takes(last, self.shape)?;
        let mut buffers = Vec::new();
        let plans =
            launches.iter().map(|(program, launch)| self.one(program, launch, &mut buffers));
        let mut plans = plans.collect::<Result<Vec<_>>>()?;
        plans.iter_mut().for_each(|plan| plan.buffers.clone_from(&buffers));
        let last = plans.pop().context("there is no launch")?;
        Ok(Plan { earlier: plans, ..last })
    }

    /// It adds the launch's new buffers to `buffers`.
    fn one(&self, program: &Program, launch: &Launch, buffers: &mut Vec<Buffer>) -> Result<Plan> {
        ensure!(
            launch.tile().cells() > 0,
            "a tile needs at least one row and one column, as in 32x32"
        );
        ensure_maps_are_described(program, launch)?;
        let mut launch = launch.clone();
        if launch.args.is_empty() && !program.kernel().parameter_bytes().is_empty() {
            launch.args = self.workload.arguments(program, self.shape)?;
        }
        let names = program.parameter_names();
        ensure!(
            launch.args.len() == names.len(),
            "--args has {} items, but `{}` has {} parameters: {}",
            launch.args.len(),
            program.name(),
            names.len(),
            names.join(", ")
        );

        let mut arguments = Vec::new();
        let parameters = parameters::of(program, &launch, self.workload.moves().is_some());
        for (index, (item, parameter)) in launch.args.iter().zip(&parameters).enumerate() {
            let is_only_of_its_role =
                launch.args.iter().filter(|other| other.role() == item.role()).count() == 1;
            let name = match item.role() {
                Some(role) if parameter.name.is_none() && is_only_of_its_role => role.to_string(),
                _ => names[index].clone(),
            };
            let is_map = program.kernel().parameter_bytes()[index] == TensorMap::BYTES;
            let value = match item.role() {
                None => self.number(item, parameter, is_map).map(Value::Bytes),
                Some(_) => self.buffer(&name, item, parameter, buffers).map(Value::Pointer),
            };
            let mut value =
                value.with_context(|| format!("the parameter `{name}` cannot take `{item}`"))?;
            if let Some(buffer) = value.buffer().filter(|_| is_map) {
                let earlier = tensor_map::maps_among(&program.kernel().parameter_bytes()[..index]);
                let map = self.map(buffer, buffers, &launch, earlier);
                value = map.with_context(|| format!("for the parameter `{name}`"))?;
            }
            arguments.push(Argument { name, item: item.clone(), value });
        }
        for item in &launch.constants {
            self.constant(program, item, buffers).with_context(|| format!("--constant {item}"))?;
        }
        Ok(Plan {
            program: program.clone(),
            grid: launch.grid_over(self.shape),
            block: launch.block(),
            shared_bytes: launch.shared_bytes.unwrap_or(0),
            launch,
            shape: self.shape,
            arguments,
            buffers: Vec::new(),
            earlier: Vec::new(),
            budget: self.budget,
        })
    }

    fn number(&self, item: &Item, parameter: &Parameter, is_map: bool) -> Result<Vec<u8>> {
        let number = match item {
            Item::Size(formula) => formula.at(self.shape).context("it has no value")?.to_string(),
            _ => item.to_string(),
        };
        ensure!(!is_map, "it is a tensor map; give `in`, `out` or `zeros`");
        if parameter.is_pointer {
            ensure!(
                number == "0",
                "it is a pointer; give `in`, `out`, `zeros`, or 0 for a null one"
            );
            return Ok(0u64.to_le_bytes().into());
        }
        ensure!(
            parameter.element.bytes == parameter.element.lane_bytes,
            "it is a struct, which --args cannot fill; `episodes exec` runs the whole program"
        );
        encode_lane(&number, parameter.element)
    }

    /// The index of the buffer that `item` stands for.
    fn buffer(
        &self,
        name: &str,
        item: &Item,
        parameter: &Parameter,
        buffers: &mut Vec<Buffer>,
    ) -> Result<usize> {
        ensure!(parameter.is_pointer, "it is no pointer; give `rows`, `cols` or a number");
        let (name, is_named) = match item {
            Item::Named(own, _) => (own.as_str(), true),
            _ => (name, false),
        };
        if let Some(index) = buffers.iter().position(|buffer| is_named && buffer.name == name) {
            return Ok(index);
        }
        let buffer = self.describe(name, item, parameter.element)?;
        ensure!(
            buffer.role.is_input() || is_named || !parameter.is_const,
            "it points to `const`; give `in`"
        );
        buffers.push(buffer);
        Ok(buffers.len() - 1)
    }

    fn describe(&self, name: &str, item: &Item, element: Element) -> Result<Buffer> {
        ensure!(
            element.kind != Kind::Pointer && element.bytes <= LARGEST_ELEMENT,
            "only elements of 1 to {LARGEST_ELEMENT} bytes that hold no pointer can be filled; \
             `episodes exec` runs the whole program"
        );
        let (role, elements, given) = match item.unnamed() {
            Item::Buffer(role, None) => (*role, self.shape.cells(), None),
            Item::Buffer(role, Some(formula)) => {
                let elements = formula.at(self.shape).and_then(|count| count.try_into().ok());
                (*role, elements.filter(|&count| count > 0).context("it has no elements")?, None)
            }
            Item::File(path) => {
                let array = self.arrays.get(path).context("the file was not read")?;
                let bytes = array.as_elements(element)?;
                (Role::In, (bytes.len() / element.bytes) as u64, Some(bytes.into()))
            }
            _ => bail!("it is no buffer"),
        };
        Ok(Buffer { name: name.into(), role, element, elements, given, variable: None })
    }

    /// A map of the buffer with this index. The kernel has `earlier` maps before this one.
    fn map(
        &self,
        index: usize,
        buffers: &[Buffer],
        launch: &Launch,
        earlier: usize,
    ) -> Result<Value> {
        let Buffer { role, element, elements, .. } = buffers[index];
        let cells = self.shape.cells();
        ensure!(
            elements == cells || elements.is_multiple_of(cells) && self.workload.moves().is_none(),
            "a tensor map covers the whole matrix; set --size instead"
        );
        let matrix = match self.workload.moves() {
            // Where a cell has several elements, they make a row.
            _ if elements > cells => Shape::new(cells, elements / cells),
            Some(operation) if !role.is_input() => operation.result(self.shape),
            _ => self.shape,
        };
        let tma_box = launch.tma_box.and_then(|boxes| boxes.of_map(earlier));
        let tma_box = tma_box.context("--tma-box has no box for it")?;
        let layout = MapLayout::new(matrix, element.bytes, tma_box, launch.swizzle.unwrap_or(0))?;
        Ok(Value::TensorMap(index, layout))
    }

    /// A kernel that lacks the array gets nothing, since the compiler drops one that is never read.
    fn constant(&self, program: &Program, item: &Item, buffers: &mut Vec<Buffer>) -> Result<()> {
        let Item::Named(name, contents) = item else { bail!("it needs a name") };
        let module = &program.code.module;
        let Some(variable) = module.variables().into_iter().find(|it| it.name == *name) else {
            return Ok(());
        };
        if buffers.iter().any(|buffer| buffer.name == *name && buffer.variable.is_some()) {
            return Ok(());
        }
        // PTX does not keep the array's type. It holds floats, unless a file holds whole numbers.
        let in_file = if let Item::File(path) = &**contents { self.arrays.get(path) } else { None };
        let element = match in_file.map(|array| array.element().kind) {
            Some(kind @ (Kind::Signed | Kind::Unsigned)) => Element::scalar(kind, variable.align),
            _ => Element::scalar(Kind::Float, variable.align.clamp(2, 8)),
        };
        let mut buffer = self.describe(name, item, element)?;
        let room = (variable.bytes / element.bytes) as u64;
        if matches!(**contents, Item::Buffer(_, None)) {
            buffer.elements = room;
        }
        ensure!(buffer.elements <= room, "`{name}` has room for only {room} elements");
        buffer.variable = Some(module.variable(&variable.symbol).context("it is too large")?);
        buffers.push(buffer);
        Ok(())
    }
}
