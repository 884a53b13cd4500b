//! The variables of an integration's expressions, such as `$parent`.
//!
//! The library's grammar has no `$`. So it is parsed as `_`, which leaves every offset as it is, and the fields that
//! began with one are then marked as variables. Binding puts a value in each one's place.

use jmespath::ast::Ast;
use jmespath::{Rcvar, Variable};

const NAMES: [&str; 4] = ["$item", "$parent", "$file", "$inputs"];

/// What an expression can reach besides its item. One without a value is null.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// The item of the entity under which this one was listed.
    pub parent: Option<Rcvar>,
    /// The name of the file that has the item.
    pub file: Option<Rcvar>,
    pub inputs: Option<Rcvar>,
}

/// The text with `_` for each `$` that is not in quotes.
pub fn disguised(text: &str) -> String {
    let mut open_quote = None;
    let mut is_escaped = false;
    let disguise = |letter: char| {
        match (open_quote, letter) {
            (None, '$') => return '_',
            (None, '"' | '\'' | '`') => open_quote = Some(letter),
            (Some(quote), _) if letter == quote && !is_escaped => open_quote = None,
            _ => {}
        }
        is_escaped = letter == '\\' && !is_escaped;
        letter
    };
    text.chars().map(disguise).collect()
}

/// Makes each variable a function without arguments. Gives the offset and the name of one that is unknown.
pub fn mark(ast: &mut Ast, text: &str) -> Result<(), (usize, String)> {
    if let Ast::Field { offset, name } = ast
        && text[*offset..].starts_with('$')
    {
        let name = name.replacen('_', "$", 1);
        if !NAMES.contains(&name.as_str()) {
            return Err((*offset, format!("there is no variable {name}; there are {}", NAMES.join(", "))));
        }
        *ast = Ast::Function { offset: *offset, name, args: Vec::new() };
    }
    parts_of(ast).into_iter().try_for_each(|part| mark(part, text))
}

pub fn bind(ast: &mut Ast, item: &Rcvar, variables: &Variables) {
    if let Ast::Function { offset, name, .. } = ast
        && name.starts_with('$')
    {
        let value = match name.as_str() {
            "$parent" => variables.parent.as_ref(),
            "$file" => variables.file.as_ref(),
            "$inputs" => variables.inputs.as_ref(),
            _ => Some(item),
        };
        *ast = Ast::Literal { offset: *offset, value: value.map_or_else(|| Rcvar::new(Variable::Null), Rcvar::clone) };
    }
    parts_of(ast).into_iter().for_each(|part| bind(part, item, variables));
}

fn parts_of(ast: &mut Ast) -> Vec<&mut Ast> {
    match ast {
        Ast::Function { args: parts, .. } | Ast::MultiList { elements: parts, .. } => parts.iter_mut().collect(),
        Ast::MultiHash { elements, .. } => elements.iter_mut().map(|pair| &mut pair.value).collect(),
        Ast::Comparison { lhs, rhs, .. }
        | Ast::Condition { predicate: lhs, then: rhs, .. }
        | Ast::Projection { lhs, rhs, .. }
        | Ast::And { lhs, rhs, .. }
        | Ast::Or { lhs, rhs, .. }
        | Ast::Subexpr { lhs, rhs, .. } => vec![lhs, rhs],
        Ast::Flatten { node, .. }
        | Ast::Not { node, .. }
        | Ast::ObjectValues { node, .. }
        | Ast::Expref { ast: node, .. } => vec![node],
        Ast::Identity { .. } | Ast::Field { .. } | Ast::Index { .. } | Ast::Literal { .. } | Ast::Slice { .. } => {
            Vec::new()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Variables;
    use crate::expression::{Expression, searchable};

    #[test]
    fn a_variable_is_the_same_at_any_depth_and_text_in_quotes_is_none() {
        let item = searchable(&json!({"name": "b", "$parent": "own", "_file": "field", "all": [1, 2]})).unwrap();
        let parent = searchable(&json!({"parts": [{"name": "a", "n": 1}, {"name": "b", "n": 2}]})).ok();
        let text =
            r#"['é', $parent.parts[?name == $item.name].n, map(&$item.name, all), "$parent", '\'$file', _file, $file]"#;
        let value =
            Expression::with_variables(text).unwrap().evaluate_on(&item, &Variables { parent, ..Variables::default() });
        assert_eq!(value.unwrap().to_string(), r#"["é",[2],["b","b"],"own","'$file","field",null]"#);
    }

    #[test]
    fn an_unknown_variable_has_its_place() {
        let message = Expression::with_variables("a || $parnet").unwrap_err().to_string();
        assert!(
            message.starts_with("at line 1, column 6 of the expression: there is no variable $parnet"),
            "{message}"
        );
    }
}
