//! The guest decoders and pass pipeline of shaderlift.
