//! Variables, and their types.

use launch::Role;

use super::number::Number;
use super::value::{Type, Value};
use super::walk::Walk;
use crate::source::syntax::{Node, base_name};

impl<'a> Walk<'a> {
    /// Takes note of all that a declaration declares. `prefix` goes in front of each name.
    pub fn declaration(&mut self, node: &'a Node<'a>, prefix: &str) {
        let name_of = |name: &Node| format!("{prefix}{}", name.text);
        match node.kind {
            "enum_specifier" => self.enumerators(node, prefix),
            "struct_specifier" | "class_specifier" => {
                let Some(name) = node.field("name") else { return };
                for member in node.list("body").into_iter().filter(|it| it.has_word("static")) {
                    self.declaration(member, &format!("{}::", name_of(name)));
                }
            }
            "alias_declaration" => {
                let Some((name, meant)) = node.field("name").zip(node.field("type")) else {
                    return;
                };
                let meant = Value::Type(self.declared_type(meant, meant.field("declarator")));
                self.declare(&name_of(name), Type::default(), meant);
            }
            "declaration" | "field_declaration" | "type_definition" => {
                node.fields("type").for_each(|inner| self.declaration(inner, prefix));
                for declarator in node.fields("declarator") {
                    if let Some(name) = declarator.declared() {
                        self.variable(&name_of(name), node, declarator);
                    }
                }
            }
            _ => {}
        }
    }

    fn enumerators(&mut self, node: &'a Node<'a>, prefix: &str) {
        let scope = node.field("name").map(|it| format!("{}::", it.text)).unwrap_or_default();
        let mut next = Value::Number(0.into());
        for enumerator in node.list("body") {
            let value = enumerator.field("value").map_or(next, |value| self.evaluate(value));
            next = Value::apply("+", &[value.clone(), Value::Number(1.into())]);
            if let Some(name) = enumerator.field("name") {
                let kind = Type { is_const: true, ..Type::named("int") };
                self.declare(&format!("{prefix}{scope}{}", name.text), kind, value);
            }
        }
    }

    fn variable(&mut self, name: &str, declaration: &'a Node<'a>, declarator: &'a Node<'a>) {
        let is_prototype = declarator.declarators().any(|it| {
            it.kind == "function_declarator"
                && it.field("declarator").is_some_and(|it| it.kind != "parenthesized_declarator")
        });
        if is_prototype {
            return;
        }
        let mut kind = self.declared_type(declaration, Some(declarator));
        let given = declarator.field("value").or(declaration.field("default_value"));
        let given = given.or(declaration.field("value"));
        if let Some(given) = given.filter(|_| kind.base == "auto") {
            kind = self.type_of(given);
        }
        if let Some(list) = given.filter(|it| it.kind == "initializer_list")
            && declarator.declarators().any(|it| it.kind == "array_declarator")
        {
            kind.elements.get_or_insert((list.parts().count() as i64).into());
        }
        let value = match given {
            _ if declaration.kind == "type_definition" => Value::Type(std::mem::take(&mut kind)),
            None if declaration.has_word("extern") => {
                Value::unknown(format!("`{name}` is set in another file"))
            }
            _ if declaration.has_word("static") && !kind.is_const && self.globals != usize::MAX => {
                Value::unknown(format!("`{name}` keeps its value from an earlier call"))
            }
            None => Value::Unset,
            Some(given) if is_reference(declarator) => self.bind(given),
            Some(list) if list.text.starts_with(['(', '{']) && list.kind.ends_with("_list") => {
                self.construct(&kind, list, name)
            }
            Some(given) => self.evaluate(given),
        };

        self.declare(name, kind, value);
    }

    /// What a reference to `node` holds.
    pub fn bind(&mut self, node: &'a Node<'a>) -> Value<'a> {
        self.place(node).map_or_else(|| self.evaluate(node), Value::Reference)
    }

    /// `kind(arguments)`, or `kind{arguments}`.
    pub fn construct(&mut self, kind: &Type, list: &'a Node<'a>, name: &str) -> Value<'a> {
        let mut values: Vec<_> = list.parts().map(|part| self.evaluate(part)).collect();
        let is_scalar = kind.pointers > 0 || kind.bytes().is_some() || kind.base.is_empty();
        let is_vector = kind.base.contains("vector<");
        match &values[..] {
            _ if kind.elements.is_some() => Value::record(values.into_iter().enumerate()),
            _ if list.text.starts_with('{') && (is_vector || kind.base.contains("array<")) => {
                Value::record(values.into_iter().enumerate())
            }
            [Value::Record(_) | Value::Unknown(_)] if kind.base == "dim3" => values.remove(0),
            _ if kind.base == "dim3" => Value::dim3(values),
            [] if is_scalar => Value::Number(0.into()),
            [_] if is_scalar => values.remove(0).converted(kind),
            [Value::Number(count), filling @ ..] if is_vector => {
                let element = kind.base.split(['<', '>']).nth(1).unwrap_or_default();
                let bytes = Type { elements: Some(count.clone()), ..Type::named(element) }.bytes();
                let role = if filling.iter().all(Value::is_zero) { Role::Zeros } else { Role::In };
                self.allocate(name, bytes, Some(count.clone()), Some(role))
            }
            _ => {
                values.iter().for_each(|value| self.lose_track_of(value, "a constructor"));
                Value::unknown(format!("`{name}` is made by a constructor"))
            }
        }
    }

    /// The type that a declaration, a parameter or a cast gives to one of its declarators.
    pub fn declared_type(&mut self, node: &'a Node<'a>, declarator: Option<&'a Node<'a>>) -> Type {
        let mut kind = node.field("type").map(|base| self.base_type(base)).unwrap_or_default();
        kind.is_const |= node.has_word("const") || node.has_word("constexpr");
        for layer in declarator.iter().flat_map(|it| it.declarators()) {
            if layer.kind.ends_with("pointer_declarator") {
                kind.pointers += 1;
            } else if let Some(size) = layer.field("size") {
                let count = self.evaluate(size).number().ok();
                let before = kind.elements.unwrap_or(1.into());
                kind.elements = count.and_then(|count| before.with("*", count));
                // An array of unknown length has no known size.
                kind.base.retain(|_| kind.elements.is_some());
            }
        }
        kind
    }

    pub fn base_type(&mut self, node: &'a Node<'a>) -> Type {
        match (self.look_up(&node.spelled()).map(|it| &it.value), node.kind) {
            (Some(Value::Type(meant)), _) => meant.clone(),
            (Some(Value::Unknown(_)), _) => Type::default(),
            (_, "sized_type_specifier") => Type::named(node.text),
            (_, "enum_specifier") => Type::named("int"),
            (_, "struct_specifier") => Type::named(node.field("name").map_or("", |it| it.text)),
            (_, "decltype") => node.parts().next().map(|it| self.type_of(it)).unwrap_or_default(),
            _ => match node.descendants().find(|it| it.kind == "template_argument_list") {
                Some(list) if node.text.ends_with('>') => {
                    let name = node.text[..list.start - node.start].replace(' ', "");
                    let arguments = self.template_arguments(list);
                    Type::named(&instance(&name, &arguments).unwrap_or_default())
                }
                _ => Type::named(&node.spelled()),
            },
        }
    }

    /// The grammar cannot tell a type from a constant, so the names decide.
    pub fn template_arguments(&mut self, list: &'a Node<'a>) -> Vec<Value<'a>> {
        let arguments = list.parts().map(|argument| match self.look_up(&argument.spelled()) {
            Some(variable) => variable.value.clone(),
            None if argument.kind != "type_descriptor" => self.evaluate(argument),
            None => Value::Type(self.declared_type(argument, argument.field("declarator"))),
        });
        arguments.collect()
    }

    /// As far as declarations and casts tell it.
    pub fn type_of(&mut self, node: &'a Node<'a>) -> Type {
        let mut type_of = |role| node.field(role).map(|it| self.type_of(it)).unwrap_or_default();
        match (node.kind, node.field("operator").map(|operator| operator.text)) {
            ("identifier", _) => match self.look_up(node.text) {
                Some(variable) => match &variable.value {
                    Value::Type(meant) => meant.clone(),
                    _ => Type::clone(&variable.kind),
                },
                None => Type::default(),
            },
            ("pointer_expression", Some("&")) => {
                let pointee = type_of("argument");
                Type { pointers: pointee.pointers + 1, elements: None, ..pointee }
            }
            ("pointer_expression" | "subscript_expression", _) => type_of("argument").pointee(),
            ("binary_expression", Some("+")) => {
                Some(type_of("left")).filter(|it| it.pointers > 0).unwrap_or_default()
            }
            ("parenthesized_expression", _) => {
                node.parts().next().map(|it| self.type_of(it)).unwrap_or_default()
            }
            _ => self.type_made_by(node).unwrap_or_default(),
        }
    }

    /// The type that a cast or a constructor names: `(T)x`, `static_cast<T>(x)` or `T(x)`.
    pub fn type_made_by(&mut self, node: &'a Node<'a>) -> Option<Type> {
        if node.kind == "cast_expression" {
            let to = node.field("type")?;
            return Some(self.declared_type(to, to.field("declarator")));
        }
        let mut callee = node.field("function").or(node.field("type"))?;
        while callee.kind == "parenthesized_expression" {
            callee = callee.parts().next()?;
        }
        if callee.kind == "template_function" && base_name(callee.text).ends_with("_cast") {
            let to = *callee.list("arguments").first()?;
            return Some(self.declared_type(to, to.field("declarator")));
        }
        let named = Type::named(&callee.spelled());
        match self.look_up(&named.base).map(|it| &it.value) {
            Some(Value::Type(meant)) => Some(meant.clone()),
            None if named.base == "dim3" || named.bytes().is_some() => Some(named),
            _ => None,
        }
    }

    pub fn size_of(&mut self, node: &'a Node<'a>) -> Option<Number> {
        if let Some(kind) = node.field("type") {
            return self.declared_type(kind, kind.field("declarator")).bytes();
        }
        let value = node.field("value")?;
        let built_in = || Type::named(value.spelled().trim_matches(['(', ')'])).bytes();
        self.type_of(value).bytes().or_else(built_in)
    }
}

pub fn is_reference(declarator: &Node) -> bool {
    declarator.declarators().any(|layer| layer.kind == "reference_declarator")
}

/// `flip<float, 32>`, if every argument is known.
pub fn instance(template: &str, arguments: &[Value]) -> Option<String> {
    let spelled = arguments.iter().map(|argument| match argument {
        Value::Type(kind) => kind.spelled(),
        Value::Function(name, arguments) if arguments.is_empty() => Some(name.clone()),
        value => Some(value.number().ok()?.only_value()?.whole().to_string()),
    });
    let spelled = spelled.collect::<Option<Vec<_>>>()?.join(", ");
    // A template can pass itself a type that doubles each time.
    (spelled.len() < 1000).then(|| format!("{template}<{spelled}>"))
}
