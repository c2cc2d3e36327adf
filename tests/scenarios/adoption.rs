//! What state claims after an import or a move, and what stays secret.
