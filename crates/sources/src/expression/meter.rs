//! Makes an expression draw on a budget.
//!
//! The library's interpreter has no hooks, so the syntax tree gets calls of functions that no user can spell:
//!
//! - What makes a new list, object or text is wrapped in [`MADE`], which counts that.
//! - A list is cheap to make from many copies of one large value, and costly to read. So what a function, a comparison
//!   or a flattening is about to read is wrapped in [`READ`], which refuses it if it would not fit when written out.
//!
//! A function whose result can be far larger than its arguments asks for room itself, by [`reserve`].

use std::cell::RefCell;

use jmespath::ast::Ast;
use jmespath::{Context, Rcvar, Runtime, Variable};
use stratigraph_model::{Error, Result, Scratch};

use crate::measure::{OBJECT_BYTES, Tree, VALUE_BYTES};
use crate::strings::{Outcome, failure};

const MADE: &str = "(made)";
const READ: &str = "(read)";
/// A field's name and the pointer to its value.
const FIELD_BYTES: usize = 32;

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
    let tree = Tree::of_value(value, scratch.budget())?;
    scratch.spend(tree.text_bytes + tree.values * size_of::<Rcvar>())
}

/// Without the values within it.
fn own_bytes(value: &Variable) -> usize {
    VALUE_BYTES
        + match value {
            Variable::String(text) | Variable::Expref(Ast::Field { name: text, .. }) => text.len(),
            Variable::Array(items) => size_of_val(items.as_slice()),
            Variable::Object(fields) => {
                OBJECT_BYTES + fields.keys().map(|name| FIELD_BYTES + name.len()).sum::<usize>()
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
        Ast::Function { args, .. } => {
            (reads, makes) = (true, true);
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
        if reads && !matches!(part, Ast::Literal { .. } | Ast::Expref { .. }) {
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
