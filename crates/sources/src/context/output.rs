//! Writes an expression's result as JSON, without ever holding its attributes as trees.
//!
//! As a tree an attribute takes over a kilobyte, ten times its text. So where the result of
//! `attribute(…)` can only go to the output, the call is replaced by one that gives the finished text.
//!
//! The library has no value for finished text, so it travels disguised as an expression reference, which data never is.
//! That is a trick, and it stays because it pays: a context's memory grows with the number of its attributes, and
//! the `files` benchmark shows it.
//!
//! In `{attributes: [attribute('os', os)]}` the call is replaced. In `[attribute('os', os)][?value]` it is not, as the
//! filter looks into its result.

use jmespath::ast::Ast;
use jmespath::{Rcvar, Variable};
use serde::Serialize;
use stratigraph_model::{Error, Result, Scratch};

/// The replacement's name, which no expression can spell.
pub const FINISHED: &str = "attribute ";
/// Finished text is the name of a field at this position of the expression, where no real field can be.
const MARK: usize = usize::MAX;
/// About what a value takes in JSON besides its text.
const PUNCTUATION_BYTES: usize = 8;

/// Replaces the calls within `ast`, whose own result nothing looks into.
pub fn finish_early(ast: &mut Ast) {
    match ast {
        Ast::Function { name, .. } if name == "attribute" => *name = FINISHED.to_owned(),
        Ast::MultiList { elements, .. } => elements.iter_mut().for_each(finish_early),
        Ast::MultiHash { elements, .. } => elements.iter_mut().for_each(|pair| finish_early(&mut pair.value)),
        Ast::Flatten { node, .. } | Ast::Condition { then: node, .. } => finish_early(node),
        // The left side is tested for truth, so it is looked into.
        Ast::And { rhs, .. } | Ast::Or { rhs, .. } => finish_early(rhs),
        Ast::Projection { lhs, rhs, .. } | Ast::Subexpr { lhs, rhs, .. } => {
            // The right side looks into the left's result, unless it passes the items on as they are.
            finish_early(if only_flattens(rhs) { lhs } else { rhs });
        }
        _ => {}
    }
}

fn only_flattens(ast: &Ast) -> bool {
    match ast {
        Ast::Identity { .. } => true,
        Ast::Flatten { node, .. } => only_flattens(node),
        Ast::Projection { lhs, rhs, .. } | Ast::Subexpr { lhs, rhs, .. } => only_flattens(lhs) && only_flattens(rhs),
        _ => false,
    }
}

/// The value as JSON text, which [`write`] copies as it is.
pub fn finished(value: &impl Serialize) -> Result<Rcvar, String> {
    let mut name = serde_json::to_string(value).map_err(|error| error.to_string())?;
    name.shrink_to_fit();
    Ok(Rcvar::new(Variable::Expref(Ast::Field { offset: MARK, name })))
}

/// Appends `value` to `json`.
pub fn write(json: &mut Vec<u8>, value: &Variable, scratch: &Scratch) -> Result<()> {
    let text_bytes = match value {
        Variable::String(text) | Variable::Expref(Ast::Field { name: text, .. }) => text.len(),
        Variable::Object(members) => members.keys().map(String::len).sum(),
        _ => 0,
    };
    scratch.spend(text_bytes + PUNCTUATION_BYTES)?;
    match value {
        Variable::Expref(Ast::Field { offset: MARK, name }) => json.extend(name.as_bytes()),
        Variable::Array(items) => {
            json.push(b'[');
            for (position, item) in items.iter().enumerate() {
                json.extend((position > 0).then_some(b','));
                write(json, item, scratch)?;
            }
            json.push(b']');
        }
        Variable::Object(members) => {
            json.push(b'{');
            for (position, (name, member)) in members.iter().enumerate() {
                json.extend((position > 0).then_some(b','));
                serde_json::to_writer(&mut *json, name).map_err(Error::internal)?;
                json.push(b':');
                write(json, member, scratch)?;
            }
            json.push(b'}');
        }
        scalar => serde_json::to_writer(json, scalar).map_err(Error::internal)?,
    }
    Ok(())
}
