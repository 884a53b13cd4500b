//! JMESPath expressions that are safe to parse and to run.

mod lists;
pub(crate) mod meter;
mod variables;

use std::sync::LazyLock;

use jmespath::ast::Ast;
use jmespath::functions::{AbsFn, AvgFn, CeilFn, FloorFn, Function, JoinFn, SumFn};
use jmespath::{Context, ErrorReason, JmespathError, Rcvar, Runtime, Variable};
use serde_json::Value;
use stratigraph_model::{Code, Error, Result, Scratch, quoted, with_whole_numbers};

pub use self::variables::Variables;
use super::measure::{Tree, is_tiny};
use super::strings;

const MAX_BYTES: usize = 64 << 10;
/// Brackets and chained operators both count: the library recurses on each.
const MAX_DEPTH: usize = 128;
const TAKERS_OF_REFERENCES: [&str; 4] = ["map", "sort_by", "min_by", "max_by"];

static STANDARD: LazyLock<Runtime> = LazyLock::new(standard_runtime);

#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    ast: Ast,
    /// The same, drawing on a budget.
    metered: Ast,
    has_variables: bool,
}

/// The functions of the JMESPath specification, and ours for text and lists.
pub fn standard_runtime() -> Runtime {
    let mut runtime = Runtime::new();
    runtime.register_builtin_functions();
    strings::register(&mut runtime);
    lists::register(&mut runtime);
    meter::register(&mut runtime);
    runtime.register_function("join", Box::new(join));
    // The library computes in doubles, and would write the sum of 2 and 2 as 4.0.
    let arithmetic: [(&str, Box<dyn Function>); 5] = [
        ("sum", Box::new(SumFn::new())),
        ("avg", Box::new(AvgFn::new())),
        ("abs", Box::new(AbsFn::new())),
        ("ceil", Box::new(CeilFn::new())),
        ("floor", Box::new(FloorFn::new())),
    ];
    for (name, function) in arithmetic {
        let call = move |arguments: &[Rcvar], context: &mut Context| {
            let result = function.evaluate(arguments, context)?;
            let Variable::Number(number) = &*result else { return Ok(result) };
            Variable::try_from(&*with_whole_numbers(&number.clone().into())).map(Rcvar::new)
        };
        runtime.register_function(name, Box::new(call));
    }
    runtime
}

/// The separator stands once for each item.
fn join(arguments: &[Rcvar], context: &mut Context) -> Result<Rcvar, JmespathError> {
    static JOIN: LazyLock<JoinFn> = LazyLock::new(JoinFn::new);
    if let [separator, items] = arguments {
        let bytes = separator.as_string().map_or(0, String::len).saturating_mul(items.as_array().map_or(0, Vec::len));
        meter::reserve(bytes).map_err(|cause| strings::failure("join", &cause, context))?;
    }
    JOIN.evaluate(arguments, context)
}

pub fn searchable(value: &Value) -> Result<Rcvar> {
    Variable::try_from(value).map(Rcvar::new).map_err(Error::invalid)
}

pub fn plain(value: &Rcvar) -> Result<Value> {
    serde_json::to_value(value).map_err(Error::invalid)
}

pub fn plain_within(value: &Rcvar, scratch: &Scratch) -> Result<Value> {
    if !is_tiny(value) {
        scratch.spend(Tree::of_value(value, scratch.budget())?.plain_bytes())?;
    }
    plain(value)
}

/// A string or a number as text, or `None` for null and the empty string. A list of one is its item, as XML has no
/// other way to give a child.
pub fn scalar_text(value: &Variable) -> Result<Option<String>> {
    match value {
        Variable::Null => Ok(None),
        Variable::String(text) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
        Variable::Number(number) => Ok(Some(number.to_string())),
        Variable::Array(items) if items.len() == 1 => scalar_text(&items[0]),
        other => Err(Error::invalid(format_args!("gives {}, not a string or a number", other.get_type()))),
    }
}

impl Expression {
    /// An expression, or a field's name that JMESPath would want in quotes, such as `Serial No.` or `os-name`.
    pub fn field(text: &str) -> Result<Self> {
        let is_name = text.chars().all(|letter| !"[]()|&{}'\"`".contains(letter));
        let as_name = || Self::of(text, Ast::Field { offset: 0, name: text.to_owned() });
        Self::new(text).or_else(|error| if is_name && text.len() <= MAX_BYTES { Ok(as_name()) } else { Err(error) })
    }

    fn of(text: &str, ast: Ast) -> Self {
        Self { text: text.to_owned(), metered: meter::instrumented(&ast), ast, has_variables: false }
    }

    /// The field that it is, if it is nothing else.
    pub fn only_field(&self) -> Option<&str> {
        if let Ast::Field { name, .. } = &self.ast { Some(name) } else { None }
    }

    /// The fields that it takes from the top of its data: `a` and `c` for `join('-', [a.b, lower(c)])`.
    pub fn top_fields(&self) -> Vec<&str> {
        let mut fields = Vec::new();
        add_top_fields(&self.ast, &mut fields);
        fields
    }

    pub fn new(text: &str) -> Result<Self> {
        Self::for_runtime(text, &STANDARD)
    }

    /// One that may use `$parent` and the other [`Variables`].
    pub fn with_variables(text: &str) -> Result<Self> {
        let disguised = variables::disguised(text);
        let mut ast = Self::new(&disguised)?.ast;
        variables::mark(&mut ast, text).map_err(|(offset, cause)| fault_at(text, offset, &cause))?;
        Ok(Self { has_variables: disguised != text, ..Self::of(text, ast) })
    }

    /// Also refuses a function that `runtime` lacks.
    pub fn for_runtime(text: &str, runtime: &Runtime) -> Result<Self> {
        check_size(text)?;
        let ast = jmespath::parse(text).map_err(|error| describe(text, &error))?;
        match find_fault(&ast, runtime) {
            Some((cause, offset)) => Err(fault_at(text, offset, &cause)),
            None => Ok(Self::of(text, ast)),
        }
    }

    /// Lets `rewrite` change the syntax tree.
    pub fn rewritten(mut self, rewrite: fn(&mut Ast)) -> Self {
        rewrite(&mut self.ast);
        Self::of(&self.text, self.ast)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the fields with which it starts lead to a null or an empty list that is really there, and not to a
    /// missing field. For `lower(data.hosts[?up].name)` those are `data` and `hosts`.
    pub fn meets_null(&self, data: &Variable) -> bool {
        let mut fields = Vec::new();
        add_leading_fields(&self.ast, &mut fields);
        let mut node = data;
        for name in fields {
            match node.as_object().and_then(|fields| fields.get(name)) {
                Some(inner) => node = inner,
                None => break,
            }
        }
        node.is_null() || node.as_array().is_some_and(Vec::is_empty)
    }

    /// Whether the data has the list to which it leads, if only as null or without items.
    pub fn finds_its_list(&self, data: &Variable) -> bool {
        has_way(data, &self.fields_on_the_way())
    }

    /// The fields through which it leads, also within lists: `a`, `b` and `c` for `sort_by(a[].b.c[], &id)`.
    pub fn fields_on_the_way(&self) -> Vec<&str> {
        let mut fields = Vec::new();
        add_fields_on_the_way(&self.ast, &mut fields);
        fields
    }

    /// For an expression of the server's own files, which no caller can choose.
    pub fn evaluate(&self, data: &Rcvar) -> Result<Rcvar> {
        self.evaluate_on(data, &Variables::default())
    }

    /// As [`Self::evaluate`], with values for its variables.
    pub fn evaluate_on(&self, item: &Rcvar, variables: &Variables) -> Result<Rcvar> {
        if !self.has_variables {
            return self.interpret(&self.ast, item, &STANDARD);
        }
        let mut bound = self.ast.clone();
        variables::bind(&mut bound, item, variables);
        self.interpret(&bound, item, &STANDARD)
    }

    /// What it makes stays counted in `scratch`. The result may still be too large to read: see [`plain_within`].
    pub fn evaluate_within(&self, data: &Rcvar, scratch: &mut Scratch) -> Result<Rcvar> {
        self.evaluate_with(data, &STANDARD, scratch)
    }

    pub fn evaluate_with(&self, data: &Rcvar, runtime: &Runtime, scratch: &mut Scratch) -> Result<Rcvar> {
        match self.only_field() {
            Some(name) => Ok(data.get_field(name)),
            None => meter::run(scratch, || self.interpret(&self.metered, data, runtime)),
        }
    }

    fn interpret(&self, ast: &Ast, data: &Rcvar, runtime: &Runtime) -> Result<Rcvar> {
        let result = jmespath::interpret(data, ast, &mut Context::new(&self.text, runtime));
        result.map_err(|error| describe(&self.text, &error))
    }
}

fn has_way(node: &Variable, way: &[&str]) -> bool {
    match (node, way.split_first()) {
        (Variable::Null, _) | (_, None) => true,
        (Variable::Array(items), _) => items.is_empty() || items.iter().any(|item| has_way(item, way)),
        (Variable::Object(fields), Some((name, rest))) => fields.get(*name).is_some_and(|inner| has_way(inner, rest)),
        _ => false,
    }
}

fn add_top_fields<'a>(ast: &'a Ast, fields: &mut Vec<&'a str>) {
    match ast {
        Ast::Field { name, .. } => fields.push(name),
        Ast::Subexpr { lhs: first, .. } | Ast::Projection { lhs: first, .. } => add_top_fields(first, fields),
        Ast::Flatten { node, .. } | Ast::Not { node, .. } | Ast::ObjectValues { node, .. } => {
            add_top_fields(node, fields)
        }
        Ast::Or { lhs, rhs, .. } | Ast::And { lhs, rhs, .. } | Ast::Comparison { lhs, rhs, .. } => {
            add_top_fields(lhs, fields);
            add_top_fields(rhs, fields);
        }
        Ast::Function { args: parts, .. } | Ast::MultiList { elements: parts, .. } => {
            parts.iter().for_each(|part| add_top_fields(part, fields))
        }
        Ast::MultiHash { elements, .. } => elements.iter().for_each(|pair| add_top_fields(&pair.value, fields)),
        _ => {}
    }
}

fn add_fields_on_the_way<'a>(ast: &'a Ast, fields: &mut Vec<&'a str>) {
    match ast {
        Ast::Field { name, .. } => fields.push(name),
        Ast::Subexpr { lhs, rhs, .. } | Ast::Projection { lhs, rhs, .. } => {
            add_fields_on_the_way(lhs, fields);
            add_fields_on_the_way(rhs, fields);
        }
        Ast::Flatten { node: inner, .. } | Ast::Or { lhs: inner, .. } | Ast::ObjectValues { node: inner, .. } => {
            add_fields_on_the_way(inner, fields)
        }
        Ast::Condition { then, .. } => add_fields_on_the_way(then, fields),
        Ast::Function { args, .. } => {
            let data = args.iter().find(|argument| !matches!(argument, Ast::Expref { .. }));
            data.inspect(|data| add_fields_on_the_way(data, fields));
        }
        _ => {}
    }
}

/// Tells whether `ast` is nothing but such fields.
fn add_leading_fields<'a>(ast: &'a Ast, fields: &mut Vec<&'a str>) -> bool {
    match ast {
        Ast::Identity { .. } => true,
        Ast::Field { name, .. } => {
            fields.push(name);
            true
        }
        Ast::Subexpr { lhs, rhs, .. } => add_leading_fields(lhs, fields) && add_leading_fields(rhs, fields),
        Ast::Projection { lhs: first, .. } | Ast::Flatten { node: first, .. } | Ast::Or { lhs: first, .. } => {
            add_leading_fields(first, fields);
            false
        }
        Ast::Function { args, .. } => {
            let data = args.iter().find(|argument| !matches!(argument, Ast::Expref { .. } | Ast::Literal { .. }));
            data.inspect(|data| _ = add_leading_fields(data, fields));
            false
        }
        _ => false,
    }
}

fn check_size(text: &str) -> Result<()> {
    if text.len() > MAX_BYTES {
        return Err(Error::new(Code::LimitExceeded, "the expression is longer than 64 KiB"));
    }
    let mut bytes = text.bytes();
    let mut outer = Vec::new();
    let mut depth = 0;
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' | b'\'' | b'`' => {
                while let Some(inner) = bytes.next().filter(|inner| *inner != byte) {
                    if inner == b'\\' {
                        bytes.next();
                    }
                }
            }
            b'(' | b'[' | b'{' => {
                depth += 1;
                outer.push(depth);
            }
            b')' | b']' | b'}' => depth = outer.pop().unwrap_or(depth),
            b',' => depth = outer.last().copied().unwrap_or(depth),
            b'.' | b'|' | b'&' | b'!' | b'*' | b'<' | b'>' | b'=' => depth += 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            let message = format!("the expression nests or chains more than {MAX_DEPTH} brackets and operators");
            return Err(Error::new(Code::LimitExceeded, message));
        }
    }
    Ok(())
}

/// Finds an unknown function, a misplaced `&`, or a step by which the library's index would overflow.
fn find_fault(ast: &Ast, runtime: &Runtime) -> Option<(String, usize)> {
    let inner: Vec<&Ast> = match ast {
        Ast::Function { name, offset, .. } if runtime.get_function(name).is_none() => {
            return Some((format!("there is no function {}", quoted(name)), *offset));
        }
        Ast::Slice { step, offset, .. } if step.unsigned_abs() > 1 << 20 => {
            return Some(("the step is too large".to_owned(), *offset));
        }
        Ast::Function { name, args, .. } if TAKERS_OF_REFERENCES.contains(&name.as_str()) => {
            args.iter().map(|argument| if let Ast::Expref { ast, .. } = argument { ast } else { argument }).collect()
        }
        // The library copies its syntax tree each time, which no result has a use for.
        Ast::Expref { offset, .. } => {
            return Some((format!("& stands only as an argument of {}", TAKERS_OF_REFERENCES.join(", ")), *offset));
        }
        Ast::Function { args: inner, .. } | Ast::MultiList { elements: inner, .. } => inner.iter().collect(),
        Ast::MultiHash { elements, .. } => elements.iter().map(|pair| &pair.value).collect(),
        Ast::Comparison { lhs, rhs, .. }
        | Ast::Condition { predicate: lhs, then: rhs, .. }
        | Ast::Projection { lhs, rhs, .. }
        | Ast::And { lhs, rhs, .. }
        | Ast::Or { lhs, rhs, .. }
        | Ast::Subexpr { lhs, rhs, .. } => vec![lhs, rhs],
        Ast::Flatten { node, .. } | Ast::Not { node, .. } | Ast::ObjectValues { node, .. } => vec![node],
        Ast::Identity { .. } | Ast::Field { .. } | Ast::Index { .. } | Ast::Literal { .. } | Ast::Slice { .. } => {
            vec![]
        }
    };
    inner.into_iter().find_map(|each| find_fault(each, runtime))
}

fn describe(text: &str, error: &JmespathError) -> Error {
    match &error.reason {
        ErrorReason::Parse(_) if text.get(error.offset..).is_some_and(starts_with_foreign_letter) => {
            fault_at(text, error.offset, "a name with letters beyond A to Z needs double quotes, as in \"größe\"")
        }
        ErrorReason::Parse(cause) => fault_at(text, error.offset, cause),
        ErrorReason::Runtime(cause) => fault_at(text, error.offset, &cause.to_string()),
    }
}

fn starts_with_foreign_letter(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_alphabetic() && !letter.is_ascii())
}

fn fault_at(text: &str, offset: usize, cause: &str) -> Error {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
    Error::invalid(format_args!("at line {line}, column {column} of the expression: {cause:.300}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_makes_the_library_recurse_is_bounded() {
        // A test's own thread has a smaller stack than the program's.
        std::thread::Builder::new().stack_size(8 << 20).spawn(try_deep_expressions).unwrap().join().unwrap();
    }

    fn try_deep_expressions() {
        for (before, after) in
            [("(", ")"), ("[", "]"), ("!", ""), ("map(&", ", [@])"), ("", ".a"), ("", "[]"), ("", ".*"), ("a|", "")]
        {
            let nested = |n: usize| Expression::new(&format!("{}a{}", before.repeat(n), after.repeat(n)));
            assert_eq!(nested(5000).unwrap_err().code, Code::LimitExceeded, "{before}{after}");
            let deepest = (1..=MAX_DEPTH).rev().find_map(|n| nested(n).ok()).unwrap();
            let mut scratch = stratigraph_model::Budget::default().scratch();
            deepest.evaluate_within(&Rcvar::new(Variable::Bool(true)), &mut scratch).unwrap();
        }
        Expression::new(&format!("[{}'[[.']", "a.b.c, ".repeat(2000))).unwrap();
    }

    #[test]
    fn text_functions_keep_null_and_take_a_list_of_one() {
        let data = searchable(&serde_json::json!({"a": " Ab,c ", "one": ["X"], "json": "{\"n\": [1]}"})).unwrap();
        for (text, expected) in [
            ("[lower(a), upper(trim(a)), lower(one), lower(none)]", r#"[" ab,c ","AB,C","x",null]"#),
            ("[split(trim(a), ','), split('', ','), replace(a, ' ', '')]", r#"[["Ab","c"],[],"Ab,c"]"#),
            (r"[from_json(json).n, regexMatch('(\w),', a)[1], regexIsMatch('^x', a)]", r#"[[1],"b",false]"#),
        ] {
            assert_eq!(Expression::new(text).unwrap().evaluate(&data).unwrap().to_string(), expected);
        }
        let error = Expression::new("from_json(a)").unwrap().evaluate(&data).unwrap_err();
        assert!(error.to_string().contains(r#"from_json: " Ab,c " is no JSON"#), "{error}");
    }

    #[test]
    fn a_fault_has_its_position() {
        let message = |text| Expression::new(text).unwrap_err().to_string();
        assert_eq!(
            message("{a: 'é',\r\n b: lenght(@)}"),
            r#"at line 2, column 11 of the expression: there is no function "lenght""#
        );
        assert!(message("a[1::2147483647]").ends_with("the step is too large"));
        assert!(message("a.\n.b").starts_with("at line 2, column 1 of the expression"));
    }
}
