//! The functions and binary operators of the expression language, each declared once.
//!
//! The lexer, the parser, type inference, the type check, the printer, the editor and the manual all read this table.
//! To add a function, add a row here. rustc then points at the one `match` in code generation that must map it to
//! the machine's functions. If it needs a new one, add that at the end of `planc_vm::Function`, and rustc points at
//! the evaluator.

use std::fmt;

use crate::Kinds;

/// The name, types and documentation of a function or an operator.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// The name of the function, or the symbol of the operator.
    pub name: &'static str,
    /// Spellings from other languages. They are errors, and the suggested fix is `name`.
    pub foreign_names: &'static [&'static str],
    /// The parameters, all of which are required.
    pub parameters: &'static [Parameter],
    pub result: Kinds,
    /// A sentence of Markdown for the manual and the editor.
    pub doc: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: &'static str,
    /// The kinds of value that it accepts. Null is always accepted, because any step may be skipped.
    pub kinds: Kinds,
    pub form: ArgumentForm,
}

/// How an argument must be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentForm {
    Expression,
    /// A selector, which is null and not an error if its value is missing.
    Selector,
    /// The bare name of a step. The function is about the step, and does not read its value.
    StepName,
}

/// How tightly an operator binds, from loosest to tightest. `!` binds more tightly than all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Or,
    And,
    /// Comparisons cannot be chained.
    Comparison,
    Default,
    Sum,
    Product,
}

/// Declares an enum with one signature for each variant, so that `ALL` cannot miss one.
macro_rules! builtins {
    ($(#[$meta:meta])* $enum:ident { $(
        $(#[doc = $doc:literal])+
        $variant:ident: $name:literal $(or $foreign:literal)* ($($parameter:expr),+) -> $result:expr;
    )+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $enum {
            $($(#[doc = $doc])+ $variant,)+
        }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn signature(self) -> &'static Signature {
                match self {
                    $(Self::$variant => const {
                        &Signature {
                            name: $name,
                            foreign_names: &[$($foreign),*],
                            parameters: &[$($parameter),+],
                            result: $result,
                            doc: concat!($($doc),+).trim_ascii_start(),
                        }
                    },)+
                }
            }
        }

        /// Writes the name or symbol as it appears in an expression.
        impl fmt::Display for $enum {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(self.signature().name)
            }
        }
    };
}

const fn value(name: &'static str, kinds: Kinds) -> Parameter {
    Parameter { name, kinds, form: ArgumentForm::Expression }
}

const SELECTOR: Parameter = Parameter { name: "selector", kinds: Kinds::ANY, form: ArgumentForm::Selector };
const STEP: Parameter = Parameter { name: "step", kinds: Kinds::ANY, form: ArgumentForm::StepName };
const ADDABLE: Kinds = Kinds::NUMBER.or(Kinds::TEXT).or(Kinds::LIST);
const CONTAINER: Kinds = Kinds::LIST.or(Kinds::TEXT).or(Kinds::RECORD);
const ORDERED: Kinds = Kinds::NUMBER.or(Kinds::TEXT);

builtins! {
    /// A function that an expression can call.
    Function {
        /// The number of elements in a list, characters in a text, or fields in a record.
        Len: "len" or "length" or "count" or "size" (value("x", CONTAINER)) -> Kinds::NUMBER;
        /// Whether every element is true. It is true for an empty list, and false for null.
        All: "all" (value("list", Kinds::LIST)) -> Kinds::BOOL;
        /// Whether at least one element is true.
        Any: "any" (value("list", Kinds::LIST)) -> Kinds::BOOL;
        /// Whether the selector has a value other than null. A missing value is not an error here.
        Has: "has" (SELECTOR) -> Kinds::BOOL;
        /// The elements as text, with the separator between them. Nulls are left out.
        Join: "join" (value("list", Kinds::LIST), value("separator", Kinds::TEXT)) -> Kinds::TEXT;
        /// The parts of the text between the separators. Empty text has no parts.
        Split: "split" (value("text", Kinds::TEXT), value("separator", Kinds::TEXT)) -> Kinds::LIST;
        /// The elements in lists of `size`. The last list may be shorter.
        Chunk: "chunk" or "batch" (value("list", Kinds::LIST), value("size", Kinds::NUMBER)) -> Kinds::LIST;
        /// The list without the elements that repeat an earlier one.
        Unique: "unique" or "uniq" or "distinct" (value("list", Kinds::LIST)) -> Kinds::LIST;
        /// The sum of a list of numbers. Nulls are left out.
        Sum: "sum" (value("list", Kinds::LIST)) -> Kinds::NUMBER;
        /// The nearest whole number. A half is rounded away from zero.
        Round: "round" (value("x", Kinds::NUMBER)) -> Kinds::NUMBER;
        /// The text without the white space at its start and end.
        Trim: "trim" or "strip" (value("text", Kinds::TEXT)) -> Kinds::TEXT;
        /// The text in lower case.
        Lower: "lower" or "downcase" or "lowercase" (value("text", Kinds::TEXT)) -> Kinds::TEXT;
        /// The last lines of the text.
        Tail: "tail" (value("text", Kinds::TEXT), value("lines", Kinds::NUMBER)) -> Kinds::TEXT;
        /// The failures that were absorbed in the latest visit of the step, as a list of `{step, item, message}`.
        Errors: "errors" (STEP) -> Kinds::LIST;
        /// Whether the step has run, and no step of the plan can have edited its tree since.
        Fresh: "fresh" (STEP) -> Kinds::BOOL;
    }
}

builtins! {
    /// An operator that stands between two operands.
    Operator {
        /// Whether the two values are equal. Lists and records are compared by their contents.
        Equal: "==" or "===" or "=" (value("x", Kinds::ANY), value("y", Kinds::ANY)) -> Kinds::BOOL;
        /// Whether the two values differ.
        NotEqual: "!=" or "!==" or "<>" (value("x", Kinds::ANY), value("y", Kinds::ANY)) -> Kinds::BOOL;
        /// Whether `x` is less than `y`. It is false if either is null.
        Less: "<" (value("x", ORDERED), value("y", ORDERED)) -> Kinds::BOOL;
        /// Whether `x` is less than or equal to `y`. It is false if either is null.
        LessOrEqual: "<=" (value("x", ORDERED), value("y", ORDERED)) -> Kinds::BOOL;
        /// Whether `x` is greater than `y`. It is false if either is null.
        Greater: ">" (value("x", ORDERED), value("y", ORDERED)) -> Kinds::BOOL;
        /// Whether `x` is greater than or equal to `y`. It is false if either is null.
        GreaterOrEqual: ">=" (value("x", ORDERED), value("y", ORDERED)) -> Kinds::BOOL;
        /// Whether `y` is part of a text, an element of a list, or the name of a field in a record.
        Contains: "contains" (value("x", CONTAINER), value("y", Kinds::ANY)) -> Kinds::BOOL;
        /// Whether the regular expression matches anywhere in the text of `x`.
        Matches: "matches" or "=~" (value("x", Kinds::ANY), value("pattern", Kinds::TEXT)) -> Kinds::BOOL;
        /// Whether both are true. `y` is evaluated only if `x` is true.
        And: "&&" or "&" or "and" (value("x", Kinds::ANY), value("y", Kinds::ANY)) -> Kinds::BOOL;
        /// Whether either is true. `y` is evaluated only if `x` is false.
        Or: "||" or "|" or "or" (value("x", Kinds::ANY), value("y", Kinds::ANY)) -> Kinds::BOOL;
        /// `x`, unless it is null, missing or unavailable, and then `y`.
        Default: "??" or "?:" (value("x", Kinds::ANY), value("y", Kinds::ANY)) -> Kinds::ANY;
        /// The sum of two numbers, or two texts or two lists joined.
        Add: "+" or "~" (value("x", ADDABLE), value("y", ADDABLE)) -> ADDABLE;
        /// The difference. Write spaces around it, because a name can contain `-`.
        Subtract: "-" (value("x", Kinds::NUMBER), value("y", Kinds::NUMBER)) -> Kinds::NUMBER;
        /// The product.
        Multiply: "*" (value("x", Kinds::NUMBER), value("y", Kinds::NUMBER)) -> Kinds::NUMBER;
        /// The quotient, which can have a fraction.
        Divide: "/" (value("x", Kinds::NUMBER), value("y", Kinds::NUMBER)) -> Kinds::NUMBER;
        /// The remainder of the division, with the sign of `y`.
        Remainder: "%" (value("x", Kinds::NUMBER), value("y", Kinds::NUMBER)) -> Kinds::NUMBER;
    }
}

impl Function {
    /// Returns a call with the parameter names as its arguments, such as `all(list)`.
    pub fn usage(self) -> String {
        let names: Vec<_> = self.signature().parameters.iter().map(|parameter| parameter.name).collect();
        format!("{self}({})", names.join(", "))
    }
}

impl Operator {
    /// Returns the operator between its parameter names, such as `x matches pattern`.
    pub fn usage(self) -> String {
        let names: Vec<_> = self.signature().parameters.iter().map(|parameter| parameter.name).collect();
        names.join(&format!(" {self} "))
    }

    pub fn precedence(self) -> Precedence {
        match self {
            Self::Or => Precedence::Or,
            Self::And => Precedence::And,
            Self::Equal
            | Self::NotEqual
            | Self::Less
            | Self::LessOrEqual
            | Self::Greater
            | Self::GreaterOrEqual
            | Self::Contains
            | Self::Matches => Precedence::Comparison,
            Self::Default => Precedence::Default,
            Self::Add | Self::Subtract => Precedence::Sum,
            Self::Multiply | Self::Divide | Self::Remainder => Precedence::Product,
        }
    }
}

/// Returns the manual's table of operators and functions, in Markdown.
pub fn builtins_reference() -> String {
    let operators = Operator::ALL.iter().map(|operator| (operator.usage(), operator.signature()));
    let functions = Function::ALL.iter().map(|function| (function.usage(), function.signature()));
    let mut table = String::from("| Form | Result | Operand types |\n|---|---|---|\n");
    for (usage, signature) in operators.chain(functions) {
        let typed = signature.parameters.iter().filter(|parameter| parameter.kinds != Kinds::ANY);
        let types: Vec<_> = typed.map(|parameter| format!("`{}`: {}", parameter.name, parameter.kinds)).collect();
        let types = if types.is_empty() { "any".into() } else { types.join("; ") };
        table += &format!("| `{}` | {} | {types} |\n", usage.replace('|', "\\|"), signature.doc);
    }
    table
}
