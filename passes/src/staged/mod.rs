//! What the shaders of a staged draw have in common, on any target. `shaderlift_host::staged` plans such draws.

mod culling;
pub mod kernels;
mod meshes;
mod records;

use shaderlift_host::abi::root::staged::{launch, point};
use shaderlift_host::abi::root::{self, staged};
use shaderlift_ir::{Builder, Domain, Space, System, Type, Value};

pub use self::meshes::store_meshes;
pub use self::records::Layout;
use crate::support::words::{element_address, root_address, root_word};

/// The counts of a step's draw. They lie in the root block, unless only the device knows them.
#[derive(Clone, Copy)]
pub struct Counts {
    /// The step's items, in the whole draw.
    pub items: Value,
    /// The vertices of one instance.
    pub vertices: Value,
    /// The primitives or patches of one instance.
    pub primitives: Value,
    /// The draw's first vertex, or first index.
    pub first_vertex: Value,
    /// The draw's first instance.
    pub first_instance: Value,
    /// What is added to each index.
    pub base_vertex: Value,
}

impl Counts {
    /// Each count's offset in the root block and in a launch, in the order of the fields.
    const OFFSETS: [(u32, u32); 6] = [
        (staged::ITEMS, launch::ITEMS),
        (root::VERTICES, launch::VERTICES),
        (staged::PRIMITIVES, launch::PRIMITIVES),
        (staged::FIRST_VERTEX, launch::FIRST_VERTEX),
        (staged::FIRST_INSTANCE, launch::FIRST_INSTANCE),
        (root::BASE_VERTEX, launch::BASE_VERTEX),
    ];

    /// Reads them all. Those that go unused cost nothing.
    pub fn read(b: &Builder) -> Self {
        let launch = root_address(b, staged::LAUNCH);
        let counts = b.variables(Self::OFFSETS.len());
        b.begin_if(b.ine(launch, 0));
        for (index, (_, offset)) in Self::OFFSETS.into_iter().enumerate() {
            b.set(counts.nth(index), b.read(Space::Host, Type::I32, b.iadd(launch, offset)));
        }
        b.begin_else();
        for (index, (offset, _)) in Self::OFFSETS.into_iter().enumerate() {
            b.set(counts.nth(index), root_word(b, offset));
        }
        b.end_if();

        let [items, vertices, primitives, first_vertex, first_instance, base_vertex] =
            std::array::from_fn(|index| b.get(counts.nth(index), Type::I32));
        b.release(counts);
        Self { items, vertices, primitives, first_vertex, first_instance, base_vertex }
    }

    /// Stores them in the launch at this address.
    fn write(self, b: &Builder, launch: Value) {
        let counts =
            [self.items, self.vertices, self.primitives, self.first_vertex, self.first_instance, self.base_vertex];
        for ((_, offset), count) in Self::OFFSETS.into_iter().zip(counts) {
            b.store(Space::Host, b.iadd(launch, offset), count);
        }
    }
}

/// The number in the draw of this group's first item.
pub fn first_item_of_group(b: &Builder, items_per_group: Value) -> Value {
    b.iadd(root_word(b, staged::FIRST_ITEM), b.imul(b.system(System::GroupId(0)), items_per_group))
}

/// Which vertex of a primitive stands at one of its corners, counted from its first.
///
/// Every other triangle of a strip is turned, so that all face the same way. `id` is its number in the strip.
pub fn vertex_at_corner(b: &Builder, corner: Value, corners: Value, id: Value) -> Value {
    let is_strip_of_triangles = b.and(b.ieq(corners, 3), b.ieq(root_word(b, staged::VERTEX_STEP), 1));
    let is_turned = b.and(is_strip_of_triangles, b.ine(b.and(id, 1), 0));
    b.select(b.and(is_turned, b.ine(corner, 0)), b.isub(3, corner), corner)
}

/// A vertex that the tessellator has made.
#[derive(Clone, Copy)]
pub struct Point {
    /// Its u and its v, as `f32`.
    pub place: [Value; 2],
    /// Its patch's number in the whole draw.
    pub patch: Value,
    /// That patch's number in its instance.
    pub patch_id: Value,
}

impl Point {
    /// Reads the point of this number.
    pub fn read(b: &Builder, number: Value) -> Self {
        Self::at(b, Self::address(b, number))
    }

    /// Reads the point at a device address.
    pub fn at(b: &Builder, address: Value) -> Self {
        let words = b.read(Space::Host, Type::I32x4, address);
        Self {
            place: [0, 1].map(|axis| b.cast(b.element(words, point::U + axis), Type::F32)),
            patch: b.element(words, point::PATCH),
            patch_id: b.element(words, point::PATCH_ID),
        }
    }

    /// Its u, its v or its w.
    pub fn coordinate(self, b: &Builder, domain: Domain, axis: u8) -> Value {
        let [u, v] = self.place;
        match (axis, domain) {
            (0, _) => u,
            (1, _) => v,
            (_, Domain::Triangles) => b.fsub(b.fsub(1.0, u), v),
            _ => b.float(Type::F32, 0.0),
        }
    }

    fn write(self, b: &Builder, number: Value) {
        let mut words = [self.patch; 4];
        words[point::U..][..2].copy_from_slice(&self.place.map(|it| b.cast(it, Type::I32)));
        words[point::PATCH_ID] = self.patch_id;
        b.store(Space::Host, Self::address(b, number), b.vector(&words));
    }

    fn address(b: &Builder, number: Value) -> Value {
        element_address(b, root_address(b, staged::POINTS), number, b.i32(point::BYTES))
    }
}
