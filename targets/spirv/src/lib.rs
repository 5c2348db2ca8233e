//! The SPIR-V emitter of shaderlift.
