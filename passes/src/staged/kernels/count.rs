//! The kernel that turns the arguments of an indirect draw into the launches of its steps. It has one thread.

use shaderlift_host::abi::root::staged::{self, kernel};
use shaderlift_ir::{Builder, Space, Type, Value};

use super::{count_overflow, write_launches};
use crate::staged::Counts;
use crate::support::words::{root_address, root_word};

/// Returns the threads of its group.
pub(super) fn count_vertices(b: &Builder) -> u32 {
    let arguments = root_address(b, kernel::ARGUMENTS);
    let argument = |number: Value| b.read(Space::Host, Type::I32, b.iadd(arguments, b.zext(b.shl(number, 2))));
    let [asked_vertices, asked_instances, first_vertex, fourth] = [0, 1, 2, 3].map(|number| argument(b.i32(number)));
    // An indexed draw has its base vertex before its first instance.
    let is_indexed = b.ine(root_word(b, kernel::IS_INDEXED), 0);
    let base_vertex = b.select(is_indexed, fourth, 0);
    let first_instance = argument(b.select(is_indexed, 4, 3));

    let capacity = root_word(b, kernel::CAPACITY);
    let vertices = b.umin(asked_vertices, capacity);
    let fitting_instances = b.udiv(capacity, b.umax(vertices, 1));
    let instances = b.umin(asked_instances, fitting_instances);
    let is_cut = b.or(b.ult(vertices, asked_vertices), b.ult(instances, asked_instances));
    count_overflow(b, b.and(is_cut, b.ine(b.umin(asked_vertices, asked_instances), 0)));

    let corners = root_word(b, staged::CORNERS);
    let later = b.udiv(b.isub(vertices, corners), root_word(b, staged::VERTEX_STEP));
    let primitives = b.select(b.ult(vertices, corners), 0, b.iadd(later, 1));
    // Idle threads divide by these too, so neither may be 0.
    let [of_instance, primitives_of_instance] = [vertices, primitives].map(|count| b.umax(count, 1));
    let counts = Counts {
        items: b.i32(0),
        vertices: of_instance,
        primitives: primitives_of_instance,
        first_vertex,
        first_instance,
        base_vertex,
    };
    write_launches(b, b.imul(vertices, instances), b.imul(primitives, instances), counts);
    1
}
