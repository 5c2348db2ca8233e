//! Building blocks for passes, the guests' and the targets' included.

pub mod epilogue;
pub mod helpers;
pub mod words;
