//! The guest's listing as the module's source, so that a debugger shows it beside each instruction.

use rspirv::spirv::{Op as S, SourceLanguage};
use shaderlift_ir::Listing;

use crate::function::Lowering;
use crate::writer::{Id, Writer};

/// The most text in one instruction, which holds fewer than 65,536 words.
const MAX_TEXT_BYTES: usize = 200_000;

/// Declares the source, and returns the id of its name. This must come before all other names.
pub(crate) fn declare_source(w: &mut Writer, listing: &Listing) -> Id {
    let file = w.id();
    w.names.with_text(S::String, &[file], &format!("{}.txt", listing.name), &[]);
    let (first, mut rest) = listing.text.split_at(listing.text.floor_char_boundary(MAX_TEXT_BYTES));
    w.names.with_text(S::Source, &[SourceLanguage::Unknown as u32, 0, file], first, &[]);
    while !rest.is_empty() {
        let (piece, later) = rest.split_at(rest.floor_char_boundary(MAX_TEXT_BYTES));
        rest = later;
        w.names.with_text(S::SourceContinued, &[], piece, &[]);
    }
    file
}

impl Lowering<'_> {
    /// Says where the instruction at this position comes from, unless the one before it in its block said the same.
    #[cold]
    pub fn mark_line(&mut self, listing: &Listing, position: usize) {
        let inst = |position: usize| &self.function[self.function.body()[position]];
        let before = position
            .checked_sub(1)
            .map(inst)
            .filter(|before| !before.op.is_control() && before.op != shaderlift_ir::Op::Phi);
        if before.is_none_or(|before| before.offset != inst(position).offset)
            && let Some((line, _)) = listing.line(inst(position).offset)
        {
            self.w.code.op(S::Line, [self.state.source, line, 0]);
        }
    }
}
