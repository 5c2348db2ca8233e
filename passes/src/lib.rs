//! The IR-to-IR passes of shaderlift.
