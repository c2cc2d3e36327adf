//! The types that declare a provider's blocks, attributes and functions.

pub use tf_provider::schema::{
    Attribute, AttributeConstraint, AttributeType, Block, Description, FunctionSchema, NestedBlock, Parameter, Schema,
    Type,
};
