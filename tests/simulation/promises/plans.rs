//! A plan changes nothing.

use crate::Verdict;
use crate::mishap::Request;
use crate::wire::Write;

pub fn nothing_was_written(writes: &[Write]) -> Verdict {
    let write = writes.iter().find(|write| write.request != Request::Validate);
    require!(write.is_none(), "a plan wrote: {write:?}");
    Ok(())
}
