#![no_main]

shaderlift_fuzz::guest_target!(shaderlift_host::Isa::Sm86);
