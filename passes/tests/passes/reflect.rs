//! What reflection refuses of a module that somebody wrote.

use shaderlift_host::Isa;
use shaderlift_host::abi::root;
use shaderlift_ir::Module;
use shaderlift_passes::{Options, reflect};

#[test]
fn a_read_of_the_root_block_lies_inside_it() {
    let is_accepted = |offset: u32| {
        let text = format!("entry {{\n%0: i32 = read<Root> {offset}\noutput<Generic(0)> %0\nreturn\n}}");
        reflect(&text.parse::<Module>().unwrap(), Isa::Sm53, &Options::default()).is_ok()
    };
    assert_eq!([root::BYTES - 4, root::BYTES, u32::MAX].map(is_accepted), [true, false, false]);
}
