//! A tessellator for triangles and quads. Where the APIs leave a choice, as in how two rings are joined, it makes its own.

use shaderlift_host::reflection::Spacing;

/// A place in the domain: u and v.
pub(crate) type Point = [f32; 2];

const MAX_LEVEL: f32 = 64.0;

/// `levels` has those of the three or four edges, and then the one or two of the inside. Triangles that are
/// `clockwise` are so with v growing downwards.
pub(crate) fn tessellate(levels: &[f32], spacing: Spacing, clockwise: bool) -> Vec<[Point; 3]> {
    let (outer, inner) = levels.split_at(levels.len() / 2 + 1);
    if !outer.iter().all(|level| *level > 0.0) {
        return Vec::new();
    }
    let edges: Vec<Vec<f32>> = outer.iter().map(|&level| divide(level, spacing)).collect();
    let is_whole = levels.iter().all(|&level| divide(level, spacing).len() == 2);
    let inside: Vec<Vec<f32>> = inner.iter().map(|&level| divide(level.max(1.0001), spacing)).collect();
    let mut triangles = match &inside[..] {
        [_] if is_whole => vec![[[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]],
        [_, _] if is_whole => cell([0.0, 1.0], [0.0, 1.0]).into(),
        [us, vs] => quad(&edges, &us[1..us.len() - 1], &vs[1..vs.len() - 1]),
        _ => triangle(&edges, &inside[0]),
    };
    for triangle in triangles.iter_mut().filter(|triangle| (area(triangle) > 0.0) != clockwise) {
        triangle.swap(1, 2);
    }
    triangles
}

fn area([a, b, c]: &[Point; 3]) -> f32 {
    (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
}

/// The places from 0 to 1 at which an edge is cut. The two short segments of a fractional level lie at its ends.
fn divide(level: f32, spacing: Spacing) -> Vec<f32> {
    let bounded = |least: f32, most: f32| level.max(least).min(most);
    let (level, count) = match spacing {
        Spacing::FractionalOdd => {
            let level = bounded(1.0, MAX_LEVEL - 1.0);
            (level, level.ceil() as u32 | 1)
        }
        Spacing::FractionalEven => {
            let level = bounded(2.0, MAX_LEVEL);
            (level, (level.ceil() as u32).next_multiple_of(2))
        }
        _ => {
            let level = bounded(1.0, MAX_LEVEL).ceil();
            (level, level as u32)
        }
    };
    let cut = |index: u32| (index as f32 - (count as f32 - level) / 2.0) / level;
    [0.0].into_iter().chain((1..count).map(cut)).chain([1.0]).collect()
}

fn cell([left, right]: [f32; 2], [top, bottom]: [f32; 2]) -> [[Point; 3]; 2] {
    [[[left, top], [right, top], [right, bottom]], [[left, top], [right, bottom], [left, bottom]]]
}

fn quad(edges: &[Vec<f32>], us: &[f32], vs: &[f32]) -> Vec<[Point; 3]> {
    let cells = us.array_windows().flat_map(|across| vs.array_windows().flat_map(|down| cell(*across, *down)));
    let mut triangles: Vec<[Point; 3]> = cells.collect();
    // The edges are u = 0, v = 0, u = 1 and v = 1.
    for (index, edge) in edges.iter().enumerate() {
        let (across, along) = if index % 2 == 0 { (us, vs) } else { (vs, us) };
        let (outer, inner) = if index < 2 { (0.0, across[0]) } else { (1.0, across[across.len() - 1]) };
        let line = |fixed: f32, cuts: &[f32]| -> Vec<Point> {
            cuts.iter().map(|&cut| if index % 2 == 0 { [fixed, cut] } else { [cut, fixed] }).collect()
        };
        join(&line(outer, edge), &line(inner, along), &mut triangles);
    }
    triangles
}

fn triangle(edges: &[Vec<f32>], inside: &[f32]) -> Vec<[Point; 3]> {
    // The side of a ring that runs beside the edge where coordinate `edge` is 0.
    let side = |edge: usize, inset: f32, cuts: &[f32]| -> Vec<Point> {
        let place = |&cut: &f32| {
            let mut weights = [1.0 - cut - inset / 3.0; 3];
            weights[edge] = 2.0 * inset / 3.0;
            weights[(edge + 1) % 3] = cut - inset / 3.0;
            [weights[0], weights[1]]
        };
        cuts.iter().map(place).collect()
    };
    let mut triangles = Vec::new();
    let mut outer = [0, 1, 2].map(|edge| side(edge, 0.0, &edges[edge]));
    for ring in 1..inside.len().div_ceil(2) {
        let inner = [0, 1, 2].map(|edge| side(edge, inside[ring], &inside[ring..inside.len() - ring]));
        for (outer, inner) in outer.iter().zip(&inner) {
            join(outer, inner, &mut triangles);
        }
        outer = inner;
    }
    if outer[0].len() == 2 {
        triangles.push(outer.map(|side| side[0]));
    }
    triangles
}

/// Fills the strip between two lines of points that run the same way.
fn join(outer: &[Point], inner: &[Point], triangles: &mut Vec<[Point; 3]>) {
    let mut i = 0;
    let mut j = 0;
    while i + 1 < outer.len() || j + 1 < inner.len() {
        let follows_outer = j + 1 == inner.len() || (i + 1 < outer.len() && i * inner.len() <= j * outer.len());
        triangles.push([outer[i], inner[j], if follows_outer { outer[i + 1] } else { inner[j + 1] }]);
        if follows_outer { i += 1 } else { j += 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triangles_cover_the_domain_once_and_all_face_one_way() {
        let mut random = fastrand::Rng::with_seed(9);
        for round in 0..300 {
            let levels: Vec<f32> = (0..[4, 6][round % 2]).map(|_| 0.5 + 7.0 * random.f32().powi(3)).collect();
            let triangles = tessellate(&levels, Spacing::ALL[round % 3], true);
            assert!(triangles.iter().all(|triangle| area(triangle) >= 0.0), "{levels:?}");
            let covered: f32 = triangles.iter().map(area).sum();
            assert!((covered - [1.0, 2.0][round % 2]).abs() < 1e-4, "{levels:?}: {covered}");
        }
        assert_eq!(tessellate(&[3.0; 4], Spacing::Equal, true).len(), 13);
        assert_eq!(tessellate(&[3.0; 6], Spacing::Equal, true).len(), 18);
        assert_eq!(tessellate(&[3.0, 0.0, 3.0, 3.0], Spacing::Equal, true).len(), 0);
    }
}
