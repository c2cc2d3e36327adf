//! Functions that build and read `additional_experiments`, on the resource's own parser.

mod build;
mod parse;

use crate::pipeline::values::problem::Problem;
use crate::plugin::Function;
use crate::plugin::schema::{Description, Parameter, Type};
use crate::plugin::value::{Dynamic, Known, Value};

pub fn all() -> Vec<Function> {
    vec![build::stop_and_replace(), build::parallel_replace(), parse::function()]
}

fn parameter(name: &str, param_type: Type, description: &str) -> Parameter {
    Parameter {
        name: name.to_owned(),
        param_type,
        description: Description::markdown(description),
        ..Parameter::default()
    }
}

fn strings() -> Type {
    Type::List(Type::String.into())
}

fn text(value: &Dynamic) -> Option<&str> {
    if let Value::Value(Known::Text(text)) = value { Some(text) } else { None }
}

fn list(items: impl IntoIterator<Item = String>) -> Dynamic {
    Value::Value(Known::List(items.into_iter().map(|item| Value::Value(item.into())).collect()))
}

fn in_one_line(problem: &Problem) -> String {
    format!("{} {}", problem.cause, problem.fix)
}
