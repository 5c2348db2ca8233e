//! Escaping users' text.

use super::*;

#[test]
fn escaping_leaves_one_inert_cell_and_can_be_undone() {
    for name in ["=cmd|calc", "a\tb\r\nc", "\"open", "back\\x41slash", "\u{1b}[2J\u{85}", "森 & <fog>"] {
        let cell = escape(name);
        assert!(!cell.contains(char::is_control) && !cell.starts_with(['=', '"']), "{cell}");
        assert_eq!(unescape(&cell), name);
    }
}
