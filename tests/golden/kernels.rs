//! The library of built-in kernels, which `shaderlift-host` carries so that a runtime needs no compiler.

use std::path::Path;

use shaderlift_backend::legalize;
use shaderlift_compiler::{Options, PassMonitor, Target};
use shaderlift_host::library::{ChainId, Key, Library, Part, Stamp};
use shaderlift_host::staged::Kernel;
use shaderlift_host::{Isa, abi};
use shaderlift_ir::Builder;
use shaderlift_passes::{reflect, staged};

use crate::{REFRESH, ROOT};

fn entries(kernel: Kernel, target: Target) -> [(Key, Part, Vec<u8>); 2] {
    let module = staged::kernels::build(kernel).unwrap();
    let backend = target.backend();
    let options = Options::default();
    // A reflection must name an instruction set, though these kernels have none.
    let mut reflection = reflect(&module, Isa::Sm53, &options).unwrap();
    let legal = legalize(backend, &module, &Builder::new(), &options, &mut reflection, &mut PassMonitor::default());
    let code = backend.emitter().emit(&legal.unwrap(), &options, &mut reflection).unwrap().to_vec();
    assert_eq!(backend.validator().unwrap().check(&code), Ok(()), "{kernel:?}");
    let parts = backend.parts();
    [(kernel.key(), parts.code, code), (kernel.key(), parts.reflection, reflection.to_bytes())]
}

#[test]
fn the_built_in_kernels_are_those_of_their_source() {
    let of_kernel = |&kernel: &Kernel| Target::ALL.iter().flat_map(move |&target| entries(kernel, target));
    let made: Vec<_> = Kernel::ALL.iter().flat_map(of_kernel).collect();
    let mut bytes = Kernel::LIBRARY.to_vec();
    if std::env::var_os(REFRESH).is_some() {
        let stamp = Stamp::new(ChainId([0; 6]), abi::VERSION, false);
        bytes =
            shaderlift_corpus::library_of(stamp, made.iter().map(|(key, part, bytes)| (*key, 0, *part, &bytes[..])));
        if bytes != Kernel::LIBRARY {
            std::fs::write(Path::new(ROOT).join("host/kernels.shl"), &bytes).unwrap();
        }
    }

    let library = Library::from_bytes(bytes).unwrap();
    assert_eq!(library.entries().count(), made.len());
    for (key, part, bytes) in made {
        assert!(
            library.get(key, 0, part).unwrap() == Some(bytes),
            "run scripts/golden: {part:?} of kernel {key} changed"
        );
    }
}
