//! Calls. PTX passes arguments and results through variables that live only for the call.

use super::Lowerer;
use super::memory::parts_in_memory;
use super::signature::{declaration, parameter_place};
use crate::Result;
use crate::ir::{Operation, Type};
use crate::ptx::{Class, Operand, symbol};

const RESULT: &str = "$result";

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, call: &'a Operation, aligns: &[u64]) -> Result<Vec<Operand>> {
        let (arguments, callee) = call.operands.split_at(aligns.len());
        if let Some(name) = call.callee().and_then(|name| name.strip_prefix("llvm.")) {
            return self.intrinsic(name, &call.ty, arguments, aligns);
        }
        let values: Vec<_> = arguments.iter().map(|it| self.parts(it)).collect::<Result<_>>()?;
        let names: Vec<_> = (0..arguments.len()).map(|index| format!("$argument{index}")).collect();
        let has_result = call.ty != Type::Void;
        self.line("{");
        for ((name, argument), parts) in names.iter().zip(arguments).zip(values) {
            self.line(&format!("{};", declaration(name, &argument.ty)));
            self.write(
                &parameter_place(name, &argument.ty),
                &parts_in_memory(&argument.ty)?,
                parts,
            );
        }
        if has_result {
            self.line(&format!("{};", declaration(RESULT, &call.ty)));
        }
        let (function, prototype) = match call.callee() {
            Some(name) => (Operand::Text(symbol(name)), ""),
            None => {
                // A call through a pointer must say what kind of function it expects.
                let result = has_result.then(|| format!("({})", declaration("_", &call.ty)));
                let types: Vec<_> = arguments.iter().map(|it| declaration("_", &it.ty)).collect();
                let (result, types) = (result.unwrap_or_default(), types.join(", "));
                self.line(&format!("$prototype: .callprototype {result} _ ({types});"));
                let pointer = self.scalar(&callee[0])?;
                (self.code.copied(Class::Long, pointer).into(), ", $prototype")
            }
        };
        let result = if has_result { format!("({RESULT}), ") } else { String::new() };
        let around = [result, format!("({}){prototype}", names.join(", "))].map(Operand::Text);
        self.code.emit(
            "call $0$2, $1;",
            Vec::new(),
            around.into_iter().chain([function]).collect(),
        );
        let parts = self.read(&parameter_place(RESULT, &call.ty), &parts_in_memory(&call.ty)?);
        self.line("}");
        Ok(parts)
    }

    /// Emits text that names no register.
    fn line(&mut self, text: &str) {
        self.code.emit("$0", Vec::new(), vec![Operand::Text(text.into())]);
    }
}
