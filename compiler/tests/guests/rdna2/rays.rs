//! Rays are traced through trees that the test builds, and compared with a search of every triangle.

use half::f16;

use super::*;

type Point = [f32; 3];

const LANES: u32 = 32;
/// Each lane's ray is eight words from this one on. The nodes follow, in units of 16 words.
const RAYS: usize = 1024;
const NODES: usize = 2048;
const NO_NODE: u32 = u32::MAX;
/// The vertices of each type of triangle node.
const TRIANGLES: [[usize; 3]; 4] = [[0, 1, 2], [1, 3, 2], [2, 3, 4], [2, 4, 0]];

struct Random(u64);

impl Random {
    /// A multiple of 1/128 from -1 to 1, which a half holds exactly.
    fn number(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((self.0 >> 57) as f32 - 63.5) / 64.0
    }

    fn point(&mut self, centre: Point, radius: f32) -> Point {
        centre.map(|own| own + radius * self.number())
    }
}

/// A node's pointer, and its least and greatest corner.
type Child = (u32, [Point; 2]);

#[derive(Default)]
struct Tree {
    words: Vec<u32>,
    /// Each triangle, with the pointer that names it.
    triangles: Vec<(u32, [Point; 3])>,
}

fn bounds(points: impl Iterator<Item = Point> + Clone) -> [Point; 2] {
    [f32::min, f32::max].map(|pick| [0, 1, 2].map(|axis| points.clone().map(|it| it[axis]).reduce(pick).unwrap()))
}

impl Tree {
    /// Returns the node's pointer, without a type.
    fn add(&mut self, words: impl IntoIterator<Item = u32>) -> u32 {
        let pointer = (self.words.len() as u32 / 16) << 3;
        self.words.extend(words);
        self.words.resize(self.words.len().next_multiple_of(16), 0);
        pointer
    }

    fn add_box(&mut self, children: [Child; 4], is_half: bool) -> Child {
        let sides: Vec<f32> = children.iter().flat_map(|(_, corners)| corners.as_flattened().to_vec()).collect();
        let half = |side: f32| u32::from(f16::from_f32(side).to_bits());
        let sides: Vec<u32> = match is_half {
            true => sides.chunks(2).map(|pair| half(pair[0]) | half(pair[1]) << 16).collect(),
            false => sides.into_iter().map(f32::to_bits).collect(),
        };
        let pointer = self.add(children.map(|(pointer, _)| pointer).into_iter().chain(sides));
        (pointer | if is_half { 4 } else { 5 }, bounds(children.iter().flat_map(|(_, corners)| *corners)))
    }

    /// Boxes of halves and of singles alternate. The lowest ones hold the four triangles of one node.
    fn grow(&mut self, random: &mut Random, depth: u32) -> Child {
        if depth > 0 {
            let children = [(); 4].map(|()| self.grow(random, depth - 1));
            return self.add_box(children, depth % 2 == 1);
        }
        let centre = random.point([0.0; 3], 2.0);
        let vertices = [(); 5].map(|()| random.point(centre, 1.0));
        // For each type, the weights are those of the second and the third vertex.
        let node = self.add(vertices.as_flattened().iter().map(|it| it.to_bits()).chain([0x0909_0909]));
        let children = [0, 1, 2, 3].map(|kind| {
            let corners = TRIANGLES[kind as usize].map(|index| vertices[index]);
            self.triangles.push((node | kind, corners));
            (node | kind, bounds(corners.into_iter()))
        });
        self.add_box(children, random.number() > 0.0)
    }

    /// The nearest hit by Möller and Trumbore's test: its pointer, its distance, and the weights of two vertices.
    fn search(&self, [origin, direction]: [Point; 2]) -> Option<(u32, [f64; 3])> {
        let from = |a: Point, b: Point| [0, 1, 2].map(|axis| f64::from(b[axis]) - f64::from(a[axis]));
        let volume = |a: [f64; 3], b: [f64; 3], c: [f64; 3]| -> f64 {
            (0..3).map(|i| a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3])).sum()
        };
        let hit = |&(pointer, [p, q, r]): &(u32, [Point; 3])| {
            let (back, first, second, offset) = (from(direction, [0.0; 3]), from(p, q), from(p, r), from(p, origin));
            let fractions = [volume(offset, first, second), volume(back, offset, second), volume(back, first, offset)];
            let [t, u, v] = fractions.map(|it| it / volume(back, first, second));
            (t >= 0.0 && u >= 0.0 && v >= 0.0 && u + v <= 1.0).then_some((pointer, [t, u, v]))
        };
        self.triangles.iter().filter_map(hit).min_by(|a, b| a.1[0].total_cmp(&b.1[0]))
    }
}

/// A kernel that tests each lane's ray against a node, and stores the four results. The ray's last two words are the node's
/// pointer and the extent.
fn node_test(is_wide: bool, has_halves: bool, sorts: bool) -> Module {
    let directions = match has_halves {
        true => {
            "v_cvt_pkrtz_f16_f32 v24, v13, v14; v_cvt_pkrtz_f16_f32 v25, v15, v20; v_cvt_pkrtz_f16_f32 v26, v21, v22"
        }
        false => "",
    };
    let instruction = format!(
        "image_bvh{}_intersect_ray v[4:7], [v16, {} v17, v10, v11, v12, {}], s[8:11] {}",
        if is_wide { "64" } else { "" },
        if is_wide { "v18," } else { "" },
        if has_halves { "v24, v25, v26" } else { "v13, v14, v15, v20, v21, v22" },
        if has_halves { "a16" } else { "" },
    );
    let source = format!(
        "s_mov_b32 s4, 0; s_mov_b32 s5, 1; v_lshlrev_b32 v1, 5, v0; v_add_nc_u32 v1, {rays}, v1
        global_load_dwordx4 v[10:13], v1, s[4:5]; global_load_dwordx4 v[14:17], v1, s[4:5] offset:16
        v_rcp_f32 v20, v13; v_rcp_f32 v21, v14; v_rcp_f32 v22, v15; v_mov_b32 v18, 0; {directions}
        s_mov_b32 s8, {base}; s_mov_b32 s9, {flags}; s_mov_b32 s10, 0xffff; s_mov_b32 s11, 0x81000000; {instruction}
        v_lshlrev_b32 v1, 4, v0; global_store_dwordx4 v1, v[4:7], s[4:5] offset:{results}; s_endpgm",
        rays = 4 * RAYS,
        base = (BASE + 4 * NODES as u64) >> 8,
        flags = u32::from(sorts) << 31 | 6 << 23,
        results = 4 * RESULTS,
    );
    lift(&compute(LANES, LANES, RSRC1, assemble(&source, LANES)), LANES).unwrap()
}

/// Runs the kernel, with a node for each ray.
fn test_nodes(module: &Module, tree: &Tree, rays: &[[Point; 2]], nodes: &[u32], extent: f32) -> Vec<[u32; 4]> {
    let mut words = vec![0; RAYS];
    for (ray, &node) in rays.iter().zip(nodes) {
        words.extend(ray.as_flattened().iter().map(|it| it.to_bits()).chain([node, extent.to_bits()]));
    }
    words.resize(NODES, 0);
    let mut machine = Machine::new();
    machine.bytes = words.iter().chain(&tree.words).flat_map(|word| word.to_le_bytes()).collect();
    machine.run(module).as_chunks().0[..rays.len()].to_vec()
}

#[test]
fn a_walk_of_a_tree_finds_the_triangle_that_a_search_of_all_does() {
    let mut hit_types = [0; 4];
    for (seed, is_wide, has_halves) in [(1, false, false), (2, true, false), (3, false, true), (4, true, true)] {
        let mut random = Random(seed);
        let mut tree = Tree::default();
        let (root, _) = tree.grow(&mut random, 2);
        let rays: Vec<_> = (0..LANES).map(|_| [random.point([0.0; 3], 1.5), random.point([0.0; 3], 1.0)]).collect();
        let module = node_test(is_wide, has_halves, seed % 2 == 0);

        let mut stacks = vec![vec![root]; rays.len()];
        let mut nearest: Vec<Option<(u32, [f32; 3])>> = vec![None; rays.len()];
        while stacks.iter().any(|stack| !stack.is_empty()) {
            let nodes: Vec<u32> = stacks.iter_mut().map(|stack| stack.pop().unwrap_or(NO_NODE)).collect();
            for (lane, results) in test_nodes(&module, &tree, &rays, &nodes, f32::MAX).into_iter().enumerate() {
                if nodes[lane] & 7 >= 4 {
                    stacks[lane].extend(results.into_iter().filter(|&child| child != NO_NODE));
                    continue;
                }
                let [distance, denominator, u, v] = results.map(f32::from_bits);
                let fractions = [distance, u, v].map(|it| it / denominator);
                if fractions[0] < nearest[lane].map_or(f32::INFINITY, |(_, known)| known[0]) {
                    nearest[lane] = Some((nodes[lane], fractions));
                }
            }
        }

        for (&ray, found) in rays.iter().zip(nearest) {
            let expected = tree.search(ray);
            assert_eq!(found.map(|it| it.0), expected.map(|it| it.0), "{ray:?} with the seed {seed}");
            if let (Some((pointer, ours)), Some((_, theirs))) = (found, expected) {
                assert!(ours.iter().zip(theirs).all(|(&a, b)| (f64::from(a) - b).abs() < 1e-4), "{ours:?} {theirs:?}");
                hit_types[pointer as usize & 7] += 1;
            }
        }
    }
    assert!(hit_types.iter().all(|&hits| hits >= 5), "{hit_types:?}");
}

#[test]
fn boxes_within_the_extent_come_nearest_first_and_other_nodes_have_no_children() {
    let mut tree = Tree::default();
    let slab = |pointer: u32, x: f32| (pointer, [[x, -9.0, -9.0], [x + 0.5, 9.0, 9.0]]);
    let (node, _) = tree.add_box([slab(10, 3.0), slab(11, -2.0), slab(12, 1.0), slab(13, 2.0)], false);
    let ray = [[0.0; 3], [1.0, 0.25, 0.25]];
    let test = |sorts, node, extent| test_nodes(&node_test(false, false, sorts), &tree, &[ray], &[node], extent)[0];
    assert_eq!(test(true, node, 9.0), [12, 13, 10, NO_NODE]);
    assert_eq!(test(false, node, 2.5), [NO_NODE, NO_NODE, 12, 13]);
    for other in [6, 7, 0x1_0000 << 3 | 5] {
        assert_eq!(test(true, other, 9.0), [NO_NODE; 4]);
    }
}
