//! Makes an expression draw on a budget.
//!
//! The library's interpreter has no hooks, so the syntax tree gets calls of functions that no user can spell:
//!
//! - What makes a new list, object or text is wrapped in [`MADE`], which counts that.
//! - A list is cheap to make from many copies of one large value, and costly to read. So what a comparison
//!   or a flattening is about to read is wrapped in [`READ`], which refuses it if it would not fit when written out.
//! - A function is called through [`CALL`], which does both.
//!
//! A function whose result can be far larger than its arguments asks for room itself, by [`reserve`].

use std::cell::RefCell;

use jmespath::ast::Ast;
use jmespath::{Context, JmespathError, Rcvar, Runtime, Variable};
use stratigraph_model::{Error, Result, Scratch};

use crate::measure::{OBJECT_BYTES, Tree, VALUE_BYTES, is_tiny};
use crate::strings::{Outcome, failure, string};

const MADE: &str = "(made)";
const READ: &str = "(read)";
/// Its first argument is the name of the function to call.
const CALL: &str = "(call)";
/// A field's name, without its text.
const FIELD_BYTES: usize = size_of::<String>();

/// The evaluation that runs on this thread.
struct Meter {
    scratch: Scratch,
    /// The library passes on only the text of an error.
    refusal: Option<Error>,
}

thread_local! {
    static METER: RefCell<Option<Meter>> = const { RefCell::new(None) };
}

pub fn register(runtime: &mut Runtime) {
    let made = |arguments: &[Rcvar], context: &mut Context| {
        let counted = reserve(own_bytes(&arguments[0]));
        counted.map(|()| Rcvar::clone(&arguments[0])).map_err(|cause| failure(MADE, &cause, context))
    };
    let read = |arguments: &[Rcvar], context: &mut Context| {
        let measured = with_scratch(|scratch| weigh(&arguments[0], scratch));
        measured.map(|()| Rcvar::clone(&arguments[0])).map_err(|cause| failure(READ, &cause, context))
    };
    runtime.register_function(MADE, Box::new(made));
    runtime.register_function(READ, Box::new(read));
    runtime.register_function(CALL, Box::new(call));
}

fn call(arguments: &[Rcvar], context: &mut Context) -> Result<Rcvar, JmespathError> {
    let runtime = context.runtime;
    let function = arguments[0].as_string().and_then(|name| runtime.get_function(name));
    let function = function.ok_or_else(|| failure(CALL, "the function is unknown", context))?;
    let arguments = &arguments[1..];
    let measured = with_scratch(|scratch| arguments.iter().try_for_each(|argument| weigh(argument, scratch)));
    measured.map_err(|cause| failure(CALL, &cause, context))?;
    let result = function.evaluate(arguments, context)?;
    reserve(own_bytes(&result)).map_err(|cause| failure(CALL, &cause, context))?;
    Ok(result)
}

/// Runs an evaluation of an [`instrumented`] tree, and leaves in `scratch` what it has made.
pub fn run(scratch: &mut Scratch, evaluate: impl FnOnce() -> Result<Rcvar>) -> Result<Rcvar> {
    let stand_in = scratch.budget().scratch();
    METER.set(Some(Meter { scratch: std::mem::replace(scratch, stand_in), refusal: None }));
    let outcome = evaluate();
    let Some(meter) = METER.take() else { return outcome };
    *scratch = meter.scratch;
    meter.refusal.map_or(outcome, Err)
}

/// Counts memory that the running evaluation is about to take.
pub fn reserve(bytes: usize) -> Outcome<()> {
    with_scratch(|scratch| scratch.spend(bytes))
}

fn with_scratch(draw: impl FnOnce(&Scratch) -> Result<()>) -> Outcome<()> {
    METER.with_borrow_mut(|meter| {
        let Some(meter) = meter else { return Ok(()) };
        draw(&meter.scratch).map_err(|refusal| meter.refusal.insert(refusal).to_string())
    })
}

/// A function can have thousands of arguments, and may copy the text of them all, so that stays counted.
fn weigh(value: &Variable, scratch: &Scratch) -> Result<()> {
    if is_tiny(value) {
        return Ok(());
    }
    let tree = Tree::of_value(value, scratch.budget())?;
    scratch.spend(tree.text_bytes + tree.values * size_of::<Rcvar>())
}

/// Without the values within it, but for the scalars that nothing else has, such as the null for a missing field.
fn own_bytes(value: &Variable) -> usize {
    let member_bytes = |member: &Rcvar| {
        let is_new = Rcvar::strong_count(member) == 1 && (member.is_null() || member.is_boolean());
        size_of::<Rcvar>() + if is_new { VALUE_BYTES } else { 0 }
    };
    VALUE_BYTES
        + match value {
            Variable::String(text) | Variable::Expref(Ast::Field { name: text, .. }) => text.len(),
            Variable::Array(items) => items.iter().map(member_bytes).sum(),
            Variable::Object(fields) => {
                OBJECT_BYTES
                    + fields.iter().map(|(name, field)| FIELD_BYTES + name.len() + member_bytes(field)).sum::<usize>()
            }
            _ => 0,
        }
}

pub fn instrumented(ast: &Ast) -> Ast {
    let mut ast = ast.clone();
    instrument(&mut ast);
    ast
}

fn instrument(ast: &mut Ast) {
    let mut inner: Vec<&mut Ast> = Vec::new();
    let mut reads = false;
    let mut makes = false;
    match ast {
        Ast::Function { name, args, .. } => {
            let name = std::mem::replace(name, CALL.to_owned());
            args.insert(0, Ast::Literal { offset: 0, value: string(name) });
            inner.extend(args);
        }
        Ast::Flatten { node, .. } => {
            (reads, makes) = (true, true);
            inner.push(node);
        }
        Ast::Comparison { lhs, rhs, .. } => {
            // A comparison ends with its smaller side.
            reads = !matches!(**lhs, Ast::Literal { .. }) && !matches!(**rhs, Ast::Literal { .. });
            inner.extend([&mut **lhs, rhs]);
        }
        Ast::MultiList { elements, .. } => {
            makes = true;
            inner.extend(elements);
        }
        Ast::MultiHash { elements, .. } => {
            makes = true;
            inner.extend(elements.iter_mut().map(|pair| &mut pair.value));
        }
        Ast::Projection { lhs, rhs, .. } => {
            makes = true;
            inner.extend([&mut **lhs, rhs]);
        }
        Ast::ObjectValues { node, .. } => {
            makes = true;
            inner.push(node);
        }
        Ast::Slice { .. } => makes = true,
        Ast::Condition { predicate: lhs, then: rhs, .. }
        | Ast::And { lhs, rhs, .. }
        | Ast::Or { lhs, rhs, .. }
        | Ast::Subexpr { lhs, rhs, .. } => inner.extend([&mut **lhs, rhs]),
        Ast::Expref { ast: node, .. } | Ast::Not { node, .. } => inner.push(node),
        Ast::Identity { .. } | Ast::Field { .. } | Ast::Index { .. } | Ast::Literal { .. } => {}
    }
    for part in inner {
        instrument(part);
        if reads && !matches!(part, Ast::Literal { .. }) {
            wrap(part, READ);
        }
    }
    if makes {
        wrap(ast, MADE);
    }
}

fn wrap(ast: &mut Ast, function: &str) {
    let inner = std::mem::replace(ast, Ast::Identity { offset: 0 });
    *ast = Ast::Function { offset: 0, name: function.to_owned(), args: vec![inner] };
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use stratigraph_model::{Budget, Code};

    use crate::expression::{Expression, searchable};

    #[test]
    fn no_way_to_multiply_gets_past_the_budget() {
        let data = searchable(&json!({"id": "a", "text": "x".repeat(5000), "list": vec![""; 5000]})).unwrap();
        let copies = "|[@,@,@,@,@,@,@,@,@,@]".repeat(12);
        let json_of_objects = r#"replace(text, 'x', '{"a":1},')"#;
        let expressions = [
            format!("id{}", "|join('',[@,@,@,@,@,@,@,@,@,@])".repeat(12)),
            format!("id{}", "|[@,@,@,@,@,@,@,@,@,@][]".repeat(12)),
            format!("id{}", "|{a:@,b:@,c:@,d:@}|to_string(@)".repeat(20)),
            format!("id{}", "|[@,@,@,@][*]|[@,@][*][*]".repeat(8)) + "|to_string(@)",
            format!("id{copies}|to_string(@)"),
            format!("id{copies}|[0] == [1]"),
            format!("id{copies}|contains(@, [0])"),
            format!("map(&'{}', list)|join('', @)", "x".repeat(5000)),
            "list[*].[x, x, !x, x == x]".to_owned(),
            "join(text, list)".to_owned(),
            "replace(text, 'x', text)".to_owned(),
            "split(replace(text, 'x', 'xxxxxxxxxx'), 'x')".to_owned(),
            format!("from_json(join('', ['[', {json_of_objects}, '1]']))"),
            format!("regexMatch('{}', text)", "(?=(.*))".repeat(400)),
        ];
        for text in expressions {
            let budget = Budget::of(1 << 20);
            let outcome = Expression::new(&text).unwrap().evaluate_within(&data, &mut budget.scratch());
            assert_eq!(outcome.err().map(|error| error.code), Some(Code::LimitExceeded), "{text:.80}");
            assert_eq!(budget.left(), 1 << 20);
        }
    }

    #[test]
    fn a_reference_cannot_be_copied_into_a_result() {
        for text in ["[*].[&a]", "not_null(&a)", "to_array(&a)", "map(&[&a], @)"] {
            assert!(Expression::new(text).unwrap_err().to_string().contains("only as an argument of map"), "{text}");
        }
    }

    #[test]
    fn a_result_is_the_same_with_a_budget() {
        let data = searchable(&json!({"a": [{"n": 2, "t": ["x"]}, {"n": 1, "t": ["y", "z"]}], "o": {"k": 1}})).unwrap();
        for text in
            ["sort_by(a, &n)[].t[]", "a[?n == n && !t[1]].{m: [n, `1`]}", "join('-', a[::-1].t[0])", "o.*", "abs(a)"]
        {
            let expression = Expression::new(text).unwrap();
            assert_eq!(
                expression.evaluate_within(&data, &mut Budget::of(1 << 20).scratch()),
                expression.evaluate(&data)
            );
        }
    }
}
