//! The functions that a program defines, kernels among them.

use super::items::Item;
use super::tree::Node;

/// A function with a body, or an instance of a template that the program asks for by name.
pub struct Function<'a> {
    /// With its namespaces, and without a template's arguments.
    pub name: String,
    pub item: &'a Item<'a>,
    /// The whole definition.
    pub node: &'a Node<'a>,
    /// Empty unless it is a template.
    pub template_parameters: Vec<&'a Node<'a>>,
    pub parameters: Vec<&'a Node<'a>>,
    /// Whether it is one instance of a template: `template <> ...`, or `template void f(...);`.
    pub is_instance: bool,
}

impl Function<'_> {
    /// Its name without its namespaces.
    pub fn base_name(&self) -> &str {
        base_name(&self.name)
    }

    /// The name of each parameter that has one.
    pub fn parameter_names(&self) -> Vec<Option<String>> {
        self.parameters.iter().map(|it| Some(it.declared()?.text.into())).collect()
    }

    /// C++ for its address, if it is no template. The cast chooses among overloads.
    pub fn address(&self) -> Option<String> {
        let without_default = |it: &&Node| it.text.split(" = ").next().unwrap_or("").to_string();
        let parameters: Vec<_> = self.parameters.iter().map(without_default).collect();
        let name = self.node.declared().filter(|_| self.template_parameters.is_empty())?;
        Some(format!("(void (*)({}))&{}{}", parameters.join(", "), self.item.namespace, name.text))
    }
}

/// `flip` for `tools::flip<float>`.
pub fn base_name(name: &str) -> &str {
    let name = name.split('<').next().unwrap_or_default();
    name.rsplit("::").next().unwrap_or_default().trim()
}

/// The members of a struct are among them.
pub fn functions<'a>(items: &'a [Item<'a>]) -> Vec<Function<'a>> {
    let mut found = Vec::new();
    for item in items {
        gather(item, &item.tree, None, &mut found);
    }
    found
}

/// `template` is the `template <...>` that `node` follows.
fn gather<'a>(
    item: &'a Item<'a>,
    node: &'a Node<'a>,
    template: Option<&'a Node<'a>>,
    found: &mut Vec<Function<'a>>,
) {
    if !matches!(node.kind, "function_definition" | "template_instantiation") {
        let template = Some(node).filter(|_| node.kind == "template_declaration");
        return node.parts().for_each(|part| gather(item, part, template, found));
    }
    let declarator = node.declarators().find(|it| it.kind == "function_declarator");
    let Some((declarator, name)) = declarator.zip(node.declared()) else { return };
    let template_parameters = template.map(|it| it.list("parameters")).unwrap_or_default();
    found.push(Function {
        name: item.namespace.clone() + name.spelled().split('<').next().unwrap_or_default(),
        item,
        node,
        is_instance: node.kind == "template_instantiation"
            || template.is_some() && template_parameters.is_empty(),
        template_parameters,
        parameters: declarator
            .list("parameters")
            .into_iter()
            .filter(|it| it.text != "void")
            .collect(),
    });
}
