//! The result types of the operators and functions whose signature does not say all that is known.

use planc_grammar::Kinds;

use super::model::Type;
use crate::ir::{Expr, ExprKind, Function, Operator};

/// `type_of` gives the type of an argument.
pub(super) fn of_function(function: Function, arguments: &[Expr], type_of: impl Fn(&Expr) -> Type) -> Type {
    match (function, arguments) {
        (Function::Split, _) => Type::list(Type::Text),
        (Function::Errors, _) => {
            Type::list(Type::record([("step", Type::Text), ("item", Type::Unknown), ("message", Type::Text)]))
        }
        (Function::Unique, [list]) => {
            let list = type_of(list);
            Type::list(list.elements().unwrap_or_default()).at_most(list.upper_bound())
        }
        (Function::Chunk, [list, size]) => {
            let list = type_of(list);
            let size =
                if let ExprKind::Literal(size) = &size.kind { size.as_u64().filter(|&size| size > 0) } else { None };
            let chunk = Type::list(list.elements().unwrap_or_default()).at_most(size.or(list.upper_bound()));
            Type::list(chunk).at_most(list.upper_bound().map(|length| length.div_ceil(size.unwrap_or(1))))
        }
        _ => Type::of_kinds(function.signature().result),
    }
}

/// `operands` gives the types of the two operands.
pub(super) fn of_operator(operator: Operator, operands: impl FnOnce() -> [Type; 2]) -> Type {
    match operator {
        Operator::Default => match operands() {
            [value, default] if is_empty_list(&default) && value.kinds().present() == Kinds::LIST => value,
            both => Type::union(both),
        },
        Operator::Add => {
            let [left, right] = operands();
            match left.kinds().present().common(right.kinds().present()).common(operator.signature().result) {
                Kinds::LIST => {
                    let lists = [&left, &right].into_iter().filter(|list| !is_empty_list(list));
                    let length = left.upper_bound().and_then(|length| length.checked_add(right.upper_bound()?));
                    Type::list(Type::union(lists.filter_map(Type::elements))).at_most(length)
                }
                kinds => Type::of_kinds(kinds),
            }
        }
        _ => Type::of_kinds(operator.signature().result),
    }
}

fn is_empty_list(found: &Type) -> bool {
    found.kinds() == Kinds::LIST && found.upper_bound() == Some(0)
}
