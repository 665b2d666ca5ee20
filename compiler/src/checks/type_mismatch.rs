//! Reports a value whose type does not fit where it is used.

use planc_grammar::Signature;
use planc_vm::Value;

use super::analysis::declarations::find_declaration;
use super::analysis::path_errors::{PathError, PathErrors};
use super::context::CheckContext;
use crate::analysis::reads::{Content, Form, Purpose, Read};
use crate::analysis::scope::{Point, Resolution};
use crate::analysis::types::{AccessError, Kinds, Lookup, Type};
use crate::diagnostics::report::Sink;
use crate::diagnostics::work_budget::WorkBudget;
use crate::display::phrase::{Written, counted, listed, quoted};
use crate::ir::{Access, Braces, Data, Expr, ExprKind, Function, Operator, Part, Span, StepId, StepKind, Use};
use crate::{Code, Finding, nearest};

pub(super) fn check(cx: &CheckContext<'_>, paths: &PathErrors, sink: &mut Sink<'_>) {
    let budget = &WorkBudget::default();
    sink.extend(paths.errors.iter().filter_map(|error| invalid_access(cx, error)));
    sink.extend(cx.reads.iter().filter_map(not_a_step));
    for site in cx.sites {
        let Content::Expr(expr, purpose) = site.content else { continue };
        let operands = OperandChecker { cx, budget, point: site.moment.point(), element: None };
        operands.check(expr, sink);
        sink.extend(match purpose {
            Purpose::Items => operands.items(expr),
            Purpose::ItemId => operands.require_kinds(expr, Kinds::TEXT | Kinds::NUMBER, "id"),
            Purpose::Dependencies => operands.require_kinds(expr, Kinds::LIST, "after"),
            Purpose::TagList => operands.require_kinds(expr, Kinds::LIST, "for"),
            Purpose::TagTest => operands.list_as_test(expr, None),
            Purpose::Argument if site.placeholder.is_some_and(|found| found.spreads) => {
                operands.require_kinds(expr, Kinds::LIST, "...")
            }
            Purpose::Choice | Purpose::Exit(_) | Purpose::Assertion | Purpose::Argument | Purpose::Value => None,
        });
    }
    for (read, access, element) in paths.filters() {
        let read = &cx.reads[read];
        if let Access::Filter(test) = &read.path[access].value {
            OperandChecker { cx, budget, point: read.point(), element: Some(element) }.check(test, sink);
        }
    }
    for (id, step) in cx.plan.all() {
        match &step.kind {
            StepKind::Use(used) => check_arguments(cx, id, used, budget, sink),
            StepKind::Pick(pick) => {
                sink.extend(pick.ranking.as_ref().and_then(|ranking| invalid_ranking(cx, id, ranking)))
            }
            // The settings of these kinds need no particular type, or are checked by their `Purpose` above.
            StepKind::Call(_)
            | StepKind::Command(_)
            | StepKind::Ask(_)
            | StepKind::Value(_)
            | StepKind::Break(_)
            | StepKind::Stop(_)
            | StepKind::Wait(_)
            | StepKind::Write(_)
            | StepKind::Sequence(_)
            | StepKind::Parallel(_)
            | StepKind::Each(_)
            | StepKind::Loop(_)
            | StepKind::Conditional(_)
            | StepKind::UntilQuiet(_)
            | StepKind::Hole(_) => {}
        }
    }
}

fn mismatch(span: Span, message: String) -> Finding {
    Finding::error(Code::TypeMismatch, span, message)
}

fn not_a_step(read: &Read<'_>) -> Option<Finding> {
    let Form::StepName(function) = read.form else { return None };
    let name = &read.name.value;
    let message = match read.resolution? {
        Resolution::Step(_) | Resolution::Previous(_) => return None,
        _ => format!("`{function}` takes the name of a step, but `{name}` does not name a step here"),
    };
    Some(mismatch(read.name.span, message).label("this is not a step"))
}

fn invalid_access(cx: &CheckContext<'_>, error: &PathError) -> Option<Finding> {
    let (read, index) = (&cx.reads[error.read], error.access?);
    let (access, base) = (&read.path[index], || error.base(cx));
    let span = read.name.span.to(access.span);
    match (&error.error, &access.value) {
        (AccessError::FieldOfList(list), Access::Field(field)) => {
            let base = base();
            let finding = mismatch(span, format!("`{base}` is a list, which has no field `{field}`"))
                .label("this reads a field of a list");
            let end = index.checked_sub(1).map_or(read.name.span, |before| read.path[before].span).end;
            Some(match list.elements().unwrap_or_default().field(field) {
                Lookup::Required(_) | Lookup::Optional(_) | Lookup::Open(_)
                    if !matches!(&**field, "length" | "len") =>
                {
                    let finding = finding.help(format!(
                        "write `{base}[*].{field}` for the field of every element, or `{base}[0].{field}` for the first"
                    ));
                    finding.suggestion(Span::new(end, end), "[*]")
                }
                _ if matches!(&**field, "length" | "len" | "size" | "count") => {
                    let finding = finding.help(format!("for its length, write `len({base})` in an expression"));
                    let is_last = index + 1 == read.path.len() && cx.plan.rules.braces == Braces::Extended;
                    let is_projected =
                        read.path.iter().any(|one| matches!(one.value, Access::Every | Access::Filter(_)));
                    match cx.sources.text(Span::new(span.start, end)).filter(|_| is_last && !is_projected) {
                        Some(list) => finding.fix(span, format!("len({list})")),
                        None => finding,
                    }
                }
                _ => finding.note(format!("it is a {list}")),
            })
        }
        (AccessError::NotAList(found), _) => {
            let finding = mismatch(span, format!("`{}` is {}, not a list", base(), found.kinds().present()));
            Some(suggest_list_fields(
                finding.label(format!("`{}` needs a list", Written(&access.value))),
                &base(),
                found,
            ))
        }
        (AccessError::PastTheEnd(list), Access::Index(index) | Access::FromEnd(index)) => {
            let length = (0..i64::from(*index)).take_while(|&index| list.element(Some(index)).is_some()).count();
            let finding = mismatch(
                span,
                format!(
                    "`{}` has {}, so there is no `{}`",
                    base(),
                    counted(length as u64, "element"),
                    Written(&access.value)
                ),
            );
            Some(finding.label("this index is past the end").help("the first element is `[0]`"))
        }
        _ => None,
    }
}

/// Suggests the fields of a value that are lists.
fn suggest_list_fields(finding: Finding, base: &str, found: &Type) -> Finding {
    let lists = found.fields().into_iter().filter(|field| field.value.kinds().present() == Kinds::LIST);
    match listed(lists.map(|field| format!("{base}.{}", field.name)), "or") {
        lists if !lists.is_empty() => finding.help(format!("did you mean {lists}?")),
        _ if found.kinds().present() == Kinds::TEXT => finding
            .help("text is not split automatically; use a `schema` that asks for an array, or a command's `lines`"),
        _ => finding,
    }
}

/// Checks the operands of the expressions at one point of a plan.
struct OperandChecker<'a, 's> {
    cx: &'a CheckContext<'s>,
    budget: &'a WorkBudget,
    point: Point,
    /// The type of the filtered elements, if the expression is in a filter.
    element: Option<&'a Type>,
}

impl OperandChecker<'_, '_> {
    fn type_of(&self, expr: &Expr) -> Type {
        self.cx.types.expr(self.cx.id, expr, self.point, self.element)
    }

    fn check(&self, expr: &Expr, sink: &mut Sink<'_>) {
        expr.operands().for_each(|operand| self.check(operand, sink));
        let finding = match &expr.kind {
            ExprKind::Apply(function, arguments) => self
                .mismatched_argument(function.signature(), arguments.iter())
                .or_else(|| self.function(*function, arguments)),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right),
            _ => None,
        };
        let Some(finding) = finding else { return };
        let suggested = finding.fix.as_ref().map(|fix| fix.text.trim_matches('\''));
        let declaration = suggested.and_then(|value| find_declaration(self.cx, value, self.budget));
        sink.add(finding.also_at(declaration.as_slice(), "this value is similar"));
    }

    fn require_kinds(&self, operand: &Expr, wanted: Kinds, operation: &str) -> Option<Finding> {
        let found = self.type_of(operand);
        (!found.kinds().present().overlap(wanted)).then(|| {
            let (text, kinds) = (Written(operand).to_string(), found.kinds().present());
            let finding = mismatch(operand.span, format!("`{operation}` needs {wanted}, but `{text}` is {kinds}"))
                .label(format!("this is {kinds}"));
            if wanted.overlap(Kinds::LIST) { suggest_list_fields(finding, &text, &found) } else { finding }
        })
    }

    fn items(&self, list: &Expr) -> Option<Finding> {
        let wanted = if self.cx.plan.rules.each_accepts_count { Kinds::LIST | Kinds::NUMBER } else { Kinds::LIST };
        self.require_kinds(list, wanted, "each")
    }

    /// An empty list is false in Jinja and true in planc. `negation` is the span of a `!` with this as its operand.
    fn list_as_test(&self, test: &Expr, negation: Option<Span>) -> Option<Finding> {
        match &test.kind {
            ExprKind::Not(inner) => self.list_as_test(inner, Some(test.span).filter(|_| negation.is_none())),
            ExprKind::Binary(Operator::And | Operator::Or, ..) => {
                test.operands().find_map(|side| self.list_as_test(side, None))
            }
            _ if self.type_of(test).kinds().present() != Kinds::LIST => None,
            _ => {
                let comparison = if negation.is_some() { "== 0" } else { "> 0" };
                let finding = mismatch(test.span, format!("the list `{}` cannot be the test of a tag", Written(test)))
                    .label("a list is true even when it is empty")
                    .help(format!("write `len({}) {comparison}`", Written(test)));
                let (span, list) = (negation.unwrap_or(test.span), self.cx.sources.text(test.span)?);
                // After a second `!`, the comparison would need parentheses.
                let is_safe = self.cx.sources.text(Span::new(span.start - 1, span.start)) != Some("!");
                Some(finding.edit(span, format!("len({list}) {comparison}"), is_safe))
            }
        }
    }

    /// Returns a finding for the first argument that cannot have a kind that its parameter accepts.
    fn mismatched_argument<'e>(
        &self,
        signature: &Signature,
        arguments: impl Iterator<Item = &'e Expr>,
    ) -> Option<Finding> {
        let mut typed =
            signature.parameters.iter().zip(arguments).filter(|(parameter, _)| parameter.kinds != Kinds::ANY);
        typed.find_map(|(parameter, argument)| {
            let finding = self.require_kinds(argument, parameter.kinds, signature.name)?;
            let needs_length =
                parameter.kinds.overlap(Kinds::NUMBER) && self.type_of(argument).kinds().present() == Kinds::LIST;
            Some(if needs_length {
                finding.help(format!("for its length, write `len({})`", Written(argument)))
            } else {
                finding
            })
        })
    }

    /// Checks what a function's signature cannot express.
    fn function(&self, function: Function, arguments: &[Expr]) -> Option<Finding> {
        let require_count = |count: &Expr, least: f64| {
            let ExprKind::Literal(json) = &count.kind else { return None };
            json.as_f64().is_none_or(|count| count.fract() != 0.0 || count < least).then(|| {
                mismatch(count.span, format!("`{function}` needs a whole number of at least {least}"))
                    .label("the run would fail here")
            })
        };
        match (function, arguments) {
            (Function::Chunk, [_, size]) => require_count(size, 1.0),
            (Function::Tail, [_, lines]) => require_count(lines, 0.0),
            (Function::Split | Function::Join, [_, separator]) => match &**literal(separator)?.as_text()? {
                "" if function == Function::Split => {
                    Some(mismatch(separator.span, "`split` needs a separator that is not empty".into()))
                }
                "\\n" => Some(
                    Finding::warning(Code::TypeMismatch, separator.span, "this separator is not a line break")
                        .label("single quotes have no escapes, so this is a backslash and an `n`")
                        .help("write `\"\\n\"`"),
                ),
                _ => None,
            },
            (Function::Sum, [list]) => {
                let kinds = self.type_of(list).elements()?.kinds().present();
                let message = format!("`sum` needs numbers, but each element of `{}` is {kinds}", Written(list));
                (!kinds.overlap(Kinds::NUMBER)).then(|| mismatch(list.span, message))
            }
            _ => None,
        }
    }

    fn require_addable(&self, left: &Expr, right: &Expr) -> Option<Finding> {
        let [one, two] = [left, right].map(|side| self.type_of(side).kinds().present());
        (!one.common(two).overlap(Operator::Add.signature().result)).then(|| {
            let finding = mismatch(left.span, format!("cannot add {one} and {two}"));
            let finding = finding.label(format!("this is {one}")).related(right.span, format!("this is {two}"));
            finding.help("`+` takes two numbers, two texts or two lists; to put a value into a text, use a template")
        })
    }

    /// Checks the operands against the operator's signature, and then against each other.
    fn binary(&self, operator: Operator, left: &Expr, right: &Expr) -> Option<Finding> {
        if let Some(finding) = self.mismatched_argument(operator.signature(), [left, right].into_iter()) {
            return Some(finding);
        }
        match operator {
            Operator::And | Operator::Or | Operator::Matches | Operator::Default => None,
            Operator::Subtract | Operator::Multiply => None,
            Operator::Add => self.require_addable(left, right),
            Operator::Divide | Operator::Remainder => {
                let is_zero = matches!(&right.kind, ExprKind::Literal(divisor) if divisor.as_f64() == Some(0.0));
                is_zero.then(|| mismatch(right.span, "cannot divide by zero".into()).label("the run would fail here"))
            }
            Operator::Equal | Operator::NotEqual => self
                .require_comparable(left, right)
                .or_else(|| impossible_literal(self.budget, &Written(left).to_string(), &self.type_of(left), right))
                .or_else(|| impossible_literal(self.budget, &Written(right).to_string(), &self.type_of(right), left)),
            Operator::Contains => {
                let whole = self.type_of(left);
                let elements = whole.elements().filter(|_| whole.kinds().present() == Kinds::LIST)?;
                let base = format!("{}[*]", Written(left).to_string().trim_end_matches("[*]"));
                self.require_comparable_with(&base, left.span, right, &elements)
                    .or_else(|| impossible_literal(self.budget, &base, &elements, right))
            }
            Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual => {
                self.require_comparable(left, right)
            }
        }
    }

    fn require_comparable(&self, left: &Expr, right: &Expr) -> Option<Finding> {
        self.require_comparable_with(&Written(left).to_string(), left.span, right, &self.type_of(left))
    }

    fn require_comparable_with(&self, left: &str, span: Span, right: &Expr, of_left: &Type) -> Option<Finding> {
        let (one, two) = (of_left.kinds().present(), self.type_of(right).kinds().present());
        (!one.overlap(two)).then(|| {
            let finding = mismatch(span, format!("`{left}` is {one}, and is compared with {two}"));
            let finding = finding.label(format!("this is {one}")).related(right.span, format!("this is {two}"));
            let unquoted = literal(right).and_then(|text| serde_json::from_str::<Value>(text.as_text()?).ok());
            match unquoted.filter(|value| Type::of_value(value).kinds().overlap(one)) {
                Some(value) => finding.help(format!("write `{}` without quotes", value.json())),
                None if one == Kinds::LIST => {
                    finding.help(format!("to look for an element, write `{left} contains …`"))
                }
                None => finding,
            }
        })
    }
}

fn literal(expr: &Expr) -> Option<Value> {
    if let ExprKind::Literal(json) = &expr.kind { Some(json.into()) } else { None }
}

/// Checks for a literal that is none of the values which the other operand can have.
fn impossible_literal(budget: &WorkBudget, base: &str, of: &Type, other: &Expr) -> Option<Finding> {
    let finding = impossible_value(budget, base, of, &literal(other)?, other.span)?;
    Some(match finding.fix.clone() {
        Some(fix) => finding.edit(fix.span, quoted(&fix.text), fix.is_safe),
        None => finding,
    })
}

fn impossible_value(budget: &WorkBudget, base: &str, of: &Type, value: &Value, span: Span) -> Option<Finding> {
    if value.is_null() || of.kinds() == Kinds::NULL || !of.excludes(value) {
        return None;
    }
    let finding =
        mismatch(span, format!("`{base}` is never `{value}`")).label("this is not one of its possible values");
    let values = budget.spend(WorkBudget::MESSAGE).then(|| of.values()).flatten();
    let Some(values) = values.filter(|values| budget.spend(values.len())) else { return Some(finding) };
    let near = value
        .as_text()
        .and_then(|text| nearest(text, values.iter().filter_map(|known| known.as_text().map(|text| &**text))));
    Some(finding.note(format!("it can be {}", listed(&values, "or"))).suggest(near))
}

fn invalid_ranking(cx: &CheckContext<'_>, pick: StepId, ranking: &Expr) -> Option<Finding> {
    let order = cx.types.expr(cx.id, ranking, Point::Before(pick), None).field("order");
    order.value().is_none().then(|| {
        mismatch(ranking.span, format!("`{}` is not a ranking, because it has no `order`", Written(ranking)))
            .help("name a step with `schema = \"ranking\"`")
    })
}

fn check_arguments(cx: &CheckContext<'_>, id: StepId, used: &Use, budget: &WorkBudget, sink: &mut Sink<'_>) {
    let Some(declared) = used.plan.and_then(|plan| cx.plans[plan.index()].args.as_ref()) else { return };
    for (name, data) in &used.args {
        let Some(argument) = declared.iter().find(|argument| argument.name.value == name.value) else { continue };
        let wanted = Type::of_schema(&argument.schema.json);
        let (kinds, given) =
            (wanted.kinds().present(), cx.types.data(cx.id, data, Point::Before(id)).kinds().present());
        let finding = match data {
            _ if !kinds.overlap(given) => {
                let message =
                    format!("`{}` takes {kinds} as `{}`, but is given {given}", used.target.value, name.value);
                Some(mismatch(name.span, message).label(format!("this is {given}")))
            }
            Data::Template(template) => match &template.parts[..] {
                [Part::Text(text)] => {
                    impossible_value(budget, &name.value, &wanted, &text.value.clone().into(), text.span)
                }
                _ => None,
            },
            _ => None,
        };
        sink.extend(finding.map(|finding| finding.related(argument.name.span, "declared here")));
    }
}
