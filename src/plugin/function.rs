//! Provider-defined functions.

use std::panic::catch_unwind;

use tf_provider::schema::FunctionSchema;

use super::diagnostics::panic_message;
use super::encode::Shape;
use super::value::Dynamic;
use super::{decode, proto};

pub struct Function {
    pub name: &'static str,
    pub schema: FunctionSchema,
    /// Takes one value for each parameter, and then one for each variadic argument.
    pub call: fn(Vec<Dynamic>) -> Result<Dynamic, FunctionError>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionError {
    pub text: String,
    /// The position, from zero, of the argument at fault.
    pub argument: Option<usize>,
}

impl Function {
    pub(super) fn answer(&self, arguments: &[proto::DynamicValue]) -> proto::CallFunctionResponse {
        match self.evaluate(arguments) {
            Ok(result) => proto::CallFunctionResponse {
                result: Some(Shape::of_type(&self.schema.return_type).encode(&result)),
                error: None,
            },
            Err(FunctionError { text, argument }) => proto::CallFunctionResponse {
                result: None,
                error: Some(proto::FunctionError {
                    text,
                    function_argument: argument.and_then(|position| position.try_into().ok()),
                }),
            },
        }
    }

    fn evaluate(&self, arguments: &[proto::DynamicValue]) -> Result<Dynamic, FunctionError> {
        let decoded = arguments.iter().enumerate().map(|(position, argument)| {
            decode::value(argument).map_err(|text| FunctionError { text, argument: Some(position) })
        });
        let (call, arguments) = (self.call, decoded.collect::<Result<_, _>>()?);
        catch_unwind(|| call(arguments)).unwrap_or_else(|panic| {
            let text = format!("the provider crashed, which is a bug: {}", panic_message(&*panic));
            Err(FunctionError { text, argument: None })
        })
    }
}
