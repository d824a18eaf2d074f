//! Follows a call into the function that it calls.

use std::mem::replace;

use super::declarations::is_reference;
use super::value::{Type, Value};
use super::walk::{Frame, Walk};
use crate::source::syntax::{Function, Node, base_name};

/// What a caller gives for one parameter.
pub struct Argument<'a> {
    pub value: Value<'a>,
    /// What a parameter that is a reference gets.
    pub bound: Value<'a>,
    pub kind: Type,
}

impl<'a> Walk<'a> {
    pub fn functions_called(&self, name: &str) -> Vec<&'a Function<'a>> {
        let all = &self.program.functions;
        let meant = self.meant_by(name, all.iter().map(|function| &*function.name));
        meant.into_iter().map(|index| &all[index]).collect()
    }

    pub fn call(&mut self, node: &'a Node<'a>) -> Option<Value<'a>> {
        let (callee, list) = (node.field("function")?, node.field("arguments")?);
        if let Some(kind) = self.type_made_by(node) {
            return Some(self.construct(&kind, list, &kind.base));
        }
        if callee.text == "assert" {
            self.split(list.parts().next()?);
            return None;
        }
        let target = match callee.kind {
            "field_expression" => Value::Unset,
            _ => self.evaluate(callee),
        };
        let arguments: Vec<_> = list.parts().map(|argument| self.argument(argument)).collect();
        if let Some(settings) = node.parts().find(|part| part.kind == "kernel_call_syntax") {
            self.launch(settings, &target, &arguments);
            return None;
        }
        match target {
            Value::Lambda(..) => Some(self.enter_lambda(&target, &arguments)),
            Value::Function(name, written) => match self.overload(&name, &arguments) {
                Some(function) => Some(self.enter(function, &written, Some(&arguments))),
                None => self.unknown_call(node, &arguments),
            },
            _ if callee.kind == "field_expression" => self.method(node, &arguments),
            _ => self.library_call(node, &arguments),
        }
    }

    fn argument(&mut self, node: &'a Node<'a>) -> Argument<'a> {
        let value = self.evaluate(node);
        let bound = self.place(node).map_or_else(|| value.clone(), Value::Reference);
        Argument { value, bound, kind: self.type_of(node) }
    }

    /// The one function with this name that can take these arguments.
    pub fn overload(&mut self, name: &str, arguments: &[Argument]) -> Option<&'a Function<'a>> {
        let mut fitting = self.functions_called(name);
        let is_specialised =
            fitting.iter().any(|it| it.is_instance && it.node.field("body").is_some());
        fitting.retain(|function| {
            let needed = function.parameters.iter().filter(|it| it.kind == "parameter_declaration");
            let is_variadic = function.parameters.iter().any(|it| it.kind.starts_with("variadic"));
            !function.is_instance
                && (function.item.is_kernel() || !is_specialised)
                && needed.count() <= arguments.len()
                && (arguments.len() <= function.parameters.len() || is_variadic)
        });
        if fitting.len() > 1 {
            fitting.retain(|function| {
                function.parameters.iter().zip(arguments).all(|(parameter, argument)| {
                    let wanted = self.declared_type(parameter, parameter.field("declarator"));
                    argument.kind.base.is_empty() || wanted.base == argument.kind.base
                })
            });
        }
        if let [function] = fitting[..] { Some(function) } else { None }
    }

    /// Follows a function. With no `arguments`, its caller is outside the file.
    pub fn enter(
        &mut self,
        function: &'a Function<'a>,
        written: &[Value<'a>],
        arguments: Option<&[Argument<'a>]>,
    ) -> Value<'a> {
        let frame = Frame { namespace: &function.item.namespace, ..Frame::default() };
        self.in_frame(frame, |walk| {
            walk.bind_template(function, written, arguments.unwrap_or_default());
            walk.run(function.node, &function.parameters, arguments);
            let declarator = function.node.field("declarator");
            walk.declared_type(function.node, declarator)
        })
    }

    pub fn enter_lambda(&mut self, lambda: &Value<'a>, arguments: &[Argument<'a>]) -> Value<'a> {
        let Value::Lambda(node, captured) = lambda else { return Value::Unset };
        let parameters =
            node.field("declarator").map(|it| it.list("parameters")).unwrap_or_default();
        let (namespace, captured) = (self.frame.namespace, captured.clone());
        self.in_frame(Frame { namespace, captured, ..Frame::default() }, |walk| {
            walk.run(node, &parameters, Some(arguments));
            Type::default()
        })
    }

    /// `work` gives the type of the result.
    pub fn in_frame(
        &mut self,
        frame: Frame<'a>,
        work: impl FnOnce(&mut Self) -> Type,
    ) -> Value<'a> {
        let start = self.state.variables.len();
        let outer = replace(&mut self.frame, Frame { start, ..frame });
        let kind = work(self);
        let ended = replace(&mut self.frame, outer);
        ended.returns.into_iter().rev().for_each(|path| self.join(path));
        self.state.variables.truncate(start);
        match replace(&mut self.state.result, Value::Unset) {
            Value::Lambda(node, _) => Value::unread(node),
            result => result.converted(&kind),
        }
    }

    fn run(
        &mut self,
        function: &'a Node<'a>,
        parameters: &[&'a Node<'a>],
        arguments: Option<&[Argument<'a>]>,
    ) {
        for (index, &parameter) in parameters.iter().enumerate() {
            let Some(name) = parameter.declared() else { continue };
            let mut kind = self.declared_type(parameter, parameter.field("declarator"));
            let is_array = parameter.declarators().any(|it| it.kind == "array_declarator");
            (kind.pointers, kind.elements) = (kind.pointers + usize::from(is_array), None);
            let value = match (arguments.map(|it| it.get(index)), parameter.field("default_value"))
            {
                (Some(Some(given)), _) if is_reference(parameter) => given.bound.clone(),
                (Some(Some(given)), _) => given.value.clone(),
                (Some(None), Some(default)) => self.evaluate(default),
                (None, _) if name.text == "argc" => Value::unread(name),
                (None, _) if kind.pointers > 0 && !is_a_struct(&kind) => {
                    self.allocate(name.text, None, None, None)
                }
                (None, _) => Value::Outside(name.text.into()),
                (Some(None), None) => Value::unread(name),
            };
            self.declare(name.text, kind, value);
        }
        // The parameters stay, since the type of the result may name a template's.
        function.fields("body").for_each(|body| self.statement(body));
    }

    /// Declares a template's parameters, and returns their values: each is written, or follows from
    /// the type of an argument, or is the default.
    pub fn bind_template(
        &mut self,
        function: &'a Function<'a>,
        written: &[Value<'a>],
        arguments: &[Argument<'a>],
    ) -> Vec<Value<'a>> {
        let mut values = Vec::new();
        for (index, &parameter) in function.template_parameters.iter().enumerate() {
            let is_type = parameter.kind.contains("type_parameter");
            let name = if is_type { parameter.parts().next() } else { parameter.declared() };
            let name = name.map_or("", |name| name.text);
            let value = (written.get(index).cloned())
                .or_else(|| deduce(name, function, arguments).map(Value::Type))
                .or_else(|| Some(self.evaluate(parameter.field("default_value")?)))
                .or_else(|| Some(Value::Type(self.base_type(parameter.field("default_type")?))))
                .unwrap_or_else(|| {
                    Value::unknown(format!("the file does not say what `{name}` is"))
                });
            self.declare(name, Type::default(), value.clone());
            values.push(value);
        }
        values
    }

    /// A function that cannot be followed may change whatever it is pointed to.
    pub fn unknown_call(
        &mut self,
        node: &'a Node<'a>,
        arguments: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        let callee = node.field("function")?;
        let name = base_name(callee.field("field").unwrap_or(callee).text);
        self.unfollowed.insert(name.into());
        let namesakes = self.program.functions.iter().filter(|it| base_name(&it.name) == name);
        for (index, Argument { value, bound, .. }) in arguments.iter().enumerate() {
            self.lose_track_of(value, &format!("`{name}`"));
            let mut parameters = namesakes.clone().flat_map(|it| it.parameters.get(index));
            if let Value::Reference(place) = bound
                && parameters.any(|it| is_reference(it) && !it.has_word("const"))
            {
                self.lose_track_of(&Value::Address(place.clone()), &format!("`{name}`"));
            }
        }
        None
    }

    /// Gives up on what a value points to, which `user` may change.
    pub fn lose_track_of(&mut self, value: &Value<'a>, user: &str) {
        match value {
            Value::Address(place) => {
                let reason = format!("`{}` comes from {user}", self.name_of(place));
                self.state.set(place, Value::unknown(reason));
            }
            Value::Memory { allocation, .. } => drop(self.state.contents.remove(allocation)),
            Value::Function(name, _) => drop(self.unfollowed.insert(base_name(name).into())),
            Value::Lambda(..) => drop(self.enter_lambda(value, &[])),
            _ => {}
        }
    }
}

fn is_a_struct(kind: &Type) -> bool {
    !matches!(&*kind.base, "" | "void") && Type::named(&kind.base).bytes().is_none()
}

/// `T`, from what is given for a parameter such as `const T* in`.
fn deduce(name: &str, function: &Function, arguments: &[Argument]) -> Option<Type> {
    function.parameters.iter().zip(arguments).find_map(|(parameter, argument)| {
        parameter
            .field("type")
            .filter(|base| base.text == name && !argument.kind.base.is_empty())?;
        let stars = parameter.declarators().filter(|it| it.kind == "pointer_declarator").count();
        let given = argument.kind.pointers + usize::from(argument.kind.elements.is_some());
        let is_const = argument.kind.is_const && given > 0 && !parameter.has_word("const");
        Some(Type {
            pointers: given.checked_sub(stars)?,
            is_const,
            ..Type::named(&argument.kind.base)
        })
    })
}
