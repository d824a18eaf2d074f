//! A function's head, and how it takes its parameters.

use super::Lowerer;
use super::memory::{Place, parts_in_memory};
use crate::ir::{Function, Parameter, Space, Type};
use crate::ptx::{Class, Operand, symbol};
use crate::{Result, refusal};

/// The name of a function's result.
pub const RESULT: &str = "func_retval0";

pub fn signature(function: &Function) -> String {
    let parameters = function.parameters.iter().enumerate().map(|(index, parameter)| {
        let name = parameter_name(function, index);
        match (&parameter.attributes.by_value, &parameter.ty) {
            (Some(ty), _) if function.is_kernel => array(&name, ty, align_of_struct(parameter, ty)),
            // The host must give a small integer in its own size.
            (_, ty @ Type::Integer(..=16)) if function.is_kernel => {
                format!(".param .u{} {name}", 8 * ty.bytes())
            }
            (_, ty) => declaration(&name, ty),
        }
    });
    let parameters: Vec<_> = parameters.map(|parameter| format!("\n\t{parameter}")).collect();
    let kind = match &function.result {
        _ if function.is_kernel => ".entry".into(),
        Type::Void => ".func".into(),
        result => format!(".func ({})", declaration(RESULT, result)),
    };
    format!("{kind} {}({}\n)", symbol(&function.name), parameters.join(","))
}

/// The directives that `__launch_bounds__` gives.
pub fn launch_bounds(function: &Function) -> Result<String> {
    let settings = function.attributes.iter().filter_map(|it| it.strip_prefix("\"nvvm."));
    let directives = settings.map(|setting| {
        let setting = setting.replace('"', "");
        match setting.split_once('=') {
            Some((name @ ("maxntid" | "reqntid" | "maxnreg"), value)) => {
                Ok(format!(".{name} {value}\n"))
            }
            Some(("minctasm", value)) => Ok(format!(".minnctapersm {value}\n")),
            _ => Err(refusal(format!("the attribute `{setting}` of a kernel"))),
        }
    });
    directives.collect()
}

/// Declares a parameter or a result.
pub fn declaration(name: &str, ty: &Type) -> String {
    match ty {
        Type::Float | Type::Double => format!(".param .f{} {name}", ty.bits()),
        Type::Integer(32 | 64) | Type::Pointer(_) => format!(".param .u{} {name}", ty.bits()),
        _ => array(name, ty, ty.align()),
    }
}

pub fn parameter_place(name: &str, ty: &Type) -> Place {
    Place::new(Space::Parameter, Operand::Text(name.into()), ty.align())
}

fn array(name: &str, ty: &Type, align: u64) -> String {
    format!(".param .align {align} .b8 {name}[{}]", ty.bytes().max(1))
}

fn parameter_name(function: &Function, index: usize) -> String {
    format!("{}_param_{index}", symbol(&function.name))
}

fn align_of_struct(parameter: &Parameter, ty: &Type) -> u64 {
    parameter.attributes.align.unwrap_or(ty.align())
}

impl<'a> Lowerer<'a> {
    pub(super) fn receive_parameters(&mut self) -> Result<()> {
        for (index, parameter) in self.function.parameters.iter().enumerate() {
            let (name, ty) = (parameter_name(self.function, index), &parameter.ty);
            let place = parameter_place(&name, ty);
            let mut parts = match &parameter.attributes.by_value {
                Some(contents) => vec![self.receive_struct(parameter, contents, place)?],
                None => self.read(&place, &parts_in_memory(ty)?),
            };
            if let (&Type::Pointer(space), None) = (ty, &parameter.attributes.by_value) {
                let address = self.as_kept(parts, ty).remove(0);
                parts =
                    vec![self.convert(address, space, self.facts.space_of_result(&parameter.name))];
            }
            self.values.insert(&parameter.name, parts);
        }
        Ok(())
    }

    /// The address of a struct that is passed by value. A kernel gets its bytes, and any other
    /// function gets a pointer to its caller's struct.
    fn receive_struct(
        &mut self,
        parameter: &Parameter,
        ty: &Type,
        place: Place,
    ) -> Result<Operand> {
        if self.facts.stays_a_parameter(parameter) {
            return Ok(self.code.compute("mov.b64", Class::Long, [place.base]));
        }
        let align = align_of_struct(parameter, ty);
        let from = match self.function.is_kernel {
            true => Place { align, ..place },
            false => {
                let pointer = self.read(&place, &parameter.ty.parts()?).remove(0);
                Place::new(Space::Generic, pointer, align)
            }
        };
        let own = self.local_variable(ty, Some(align));
        let to = Place::new(Space::Local, own.clone(), align);
        self.copy_bytes(&to, from, (ty.bytes() as i64).into())?;
        Ok(own)
    }
}
