//! The table in which a job keeps its place in a Spanner change stream.
//!
//! An update in place has to name the old job's table, and any other launch has to let the job make a new one.
//! Otherwise the job runs, and reads nothing.

/// The parameter of Google's templates that names it.
pub const PARAMETER: &str = "spannerMetadataTableName";
/// The option that Beam's connector sets to the table in use, whether it was named or made up.
pub const OPTION: &str = "metadataTable";

/// Such a parameter differs from job to job of one configuration, so it is no setting to compare.
pub fn is_named_by(parameter: &str) -> bool {
    [PARAMETER, OPTION].contains(&parameter)
}
