//! The intermediate representation of shaderlift.
